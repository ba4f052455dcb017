"""Result pages of the two Out-of-Vocabulary tasks."""

from functools import cached_property

import numpy as np

from evaluation.arrays import Bools, Floats, Ints, ratio, sums_by
from evaluation.findings import counted
from evaluation.matching.explanation import SpottingExplanation
from evaluation.matching.words import SHOWN_CHARACTERS, shortened
from evaluation.protocols.oov.cropped_words import CroppedScored, CroppedTruth
from evaluation.protocols.oov.end_to_end import EndToEndTruth
from evaluation.protocols.oov.subsets import SUBSETS, members
from evaluation.reports import charts
from evaluation.reports.explanation import Explanation
from evaluation.reports.summaries import Count, confused_characters, count_table
from evaluation.reports.views import Figure, Look, Selection, TextDifference, Verdict, View
from evaluation.votes import Votes

# Longer words share one bar.
LONG_WORD = 15


class EndToEndExplanation(SpottingExplanation):
    truth: EndToEndTruth

    @cached_property
    def subsets(self) -> dict[str, Bools]:
        return _named_subsets(self.truth.dont_care, self.truth.oov)


class CroppedExplanation(Explanation[CroppedTruth, CroppedScored]):
    noun = "word"
    solved_loss = 0

    def summary(self) -> list[View]:
        note = "An edit adds, drops or changes one character. Letter case counts."
        kinds = count_table("How the words were read", ("Kind", "All", *self._subsets), self._kinds, self.chosen, note)
        confused = confused_characters(self.truth.texts, self.scored.answers, self._wrong)
        return [kinds, self._errors_by_length(), *confused]

    def losses(self) -> Floats:
        return np.where(self.truth.dont_care, np.nan, self.scored.distances)

    def votes(self) -> Votes:
        return Votes.of_texts(self.truth.texts, self.scored.answers, self.losses() == 0, self._wrong)

    def selections(self) -> list[Selection]:
        return [
            self.where("Misread", self._wrong),
            *(self.where(f"Misread {name} words", self._wrong & each) for name, each in self._subsets.items()),
            *(kind.selection(self.chosen) for kind in self._kinds),
            *(self.where(f"{name} words", each) for name, each in self._subsets.items()),
        ]

    def verdict(self, sample: int) -> Verdict:
        if self.truth.dont_care[sample]:
            return Verdict("Don't-care", Look.IGNORED)
        subset = SUBSETS["oov" if self.truth.oov[sample] else "iv"]
        if not self.scored.distances[sample]:
            return Verdict(f"Correct · {subset}", Look.RIGHT)
        edits = counted(int(self.scored.distances[sample]), "edit")
        if self._case_only[sample]:
            return Verdict(f"{edits}, case only · {subset}", Look.FLAWED)
        return Verdict(f"{edits} · {subset}", Look.WRONG)

    def preview(self, sample: int) -> TextDifference:
        text = self.truth.texts[sample]
        return TextDifference(text, shortened(self.scored.answers[sample], len(text) + SHOWN_CHARACTERS))

    @cached_property
    def _subsets(self) -> dict[str, Bools]:
        return {name: each & self.chosen for name, each in _named_subsets(self.truth.dont_care, self.truth.oov).items()}

    @cached_property
    def _wrong(self) -> Bools:
        return self.chosen & ~self.truth.dont_care & (self.scored.distances > 0)

    @cached_property
    def _case_only(self) -> Bools:
        marked = np.zeros_like(self.chosen)
        texts, answers, rows = self.truth.texts, self.scored.answers, np.flatnonzero(self._wrong)
        marked[rows] = [texts[row].lower() == answers[row].lower() for row in rows.tolist()]
        return marked

    @cached_property
    def _kinds(self) -> list[Count]:
        """Each scored word is of one kind."""
        unanswered = self._wrong & (_lengths(self.scored.answers) == 0)
        others = self._wrong & ~self._case_only & ~unanswered
        kinds = [
            ("Correct", ~self.truth.dont_care & ~self._wrong, Look.RIGHT),
            ("Wrong case only", self._case_only, Look.FLAWED),
            ("One edit off", others & (self.scored.distances == 1), Look.WRONG),
            ("More edits off", others & (self.scored.distances > 1), Look.WRONG),
            ("No answer", unanswered, Look.MISSED),
        ]
        subsets = self._subsets.values()
        return [Count(label, words, look, subsets=[words & each for each in subsets]) for label, words, look in kinds]

    def _errors_by_length(self) -> Figure:
        lengths = np.minimum(_lengths(self.truth.texts), LONG_WORD)
        present = np.unique(lengths[self.chosen & ~self.truth.dont_care]).tolist()
        rates = {}
        for name, each in self._subsets.items():
            if each.any():
                wrong, words = (sums_by(lengths, marked, 0)[present] for marked in (each & self._wrong, each))
                rates[name] = (100 * ratio(wrong, words)).round(2).tolist()
        names = [f"{length}+" if length == LONG_WORD else str(length) for length in present]
        axis = charts.Axis("Misread (%)")
        return Figure(charts.bars("Errors by word length", names, rates, x="Characters in the word", y=axis))


def _named_subsets(dont_care: Bools, oov: Bools) -> dict[str, Bools]:
    return {SUBSETS[subset]: marked for subset, marked in members(dont_care, oov).items()}


def _lengths(texts: list[str]) -> Ints:
    return np.fromiter(map(len, texts), np.int64, len(texts))
