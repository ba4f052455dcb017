"""Result pages of the two Out-of-Vocabulary tasks."""

from collections import defaultdict
from functools import cached_property

import numpy as np
from rapidfuzz.distance import Levenshtein

from evaluation.arrays import Bools, Floats, Ints
from evaluation.findings import counted
from evaluation.matching.explanation import SpottingExplanation
from evaluation.matching.words import SHOWN_CHARACTERS, shortened
from evaluation.protocols.oov.cropped_words import CroppedScored, CroppedTruth
from evaluation.protocols.oov.subsets import SUBSETS, members
from evaluation.reports import charts
from evaluation.reports.explanation import Explanation
from evaluation.reports.views import Cell, Figure, Look, Selection, Table, TextDifference, Verdict, View

# Longer words share one bar.
LONG_WORD = 15
LISTED_CONFUSIONS = 10


class EndToEndExplanation(SpottingExplanation):
    @cached_property
    def subsets(self) -> dict[str, Bools]:
        return _named_subsets(self.truth.dont_care, self.truth.oov)


class CroppedExplanation(Explanation[CroppedTruth, CroppedScored]):
    noun = "word"

    def summary(self) -> list[View]:
        return [self._kinds_table(), self._errors_by_length(), *self._confused_characters()]

    def losses(self) -> Floats:
        return np.where(self.truth.dont_care, np.nan, self.scored.distances)

    def selections(self) -> list[Selection]:
        return [
            self.where("Misread", self._wrong),
            *(self.where(f"Misread {name} words", self._wrong & each) for name, each in self._subsets.items()),
            *(self.where(label, marked) for label, marked in self._kinds.items()),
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

    def _errors(self) -> list[tuple[int, str, str]]:
        texts, answers = self.truth.texts, self.scored.answers
        return [(sample, texts[sample], answers[sample]) for sample in np.flatnonzero(self._wrong).tolist()]

    @cached_property
    def _case_only(self) -> Bools:
        marked = np.zeros_like(self.chosen)
        marked[self._wrong] = [text.lower() == answer.lower() for _, text, answer in self._errors()]
        return marked

    @cached_property
    def _kinds(self) -> dict[str, Bools]:
        """Each scored word is of one kind."""
        unanswered = self._wrong & (_lengths(self.scored.answers) == 0)
        others = self._wrong & ~self._case_only & ~unanswered
        return {
            "Correct": self.chosen & ~self.truth.dont_care & ~self._wrong,
            "Wrong case only": self._case_only,
            "One edit off": others & (self.scored.distances == 1),
            "More edits off": others & (self.scored.distances > 1),
            "No answer": unanswered,
        }

    def _kinds_table(self) -> Table:
        total = max(sum(map(np.count_nonzero, self._kinds.values())), 1)
        looks = (Look.RIGHT, Look.FLAWED, Look.WRONG, Look.WRONG, Look.MISSED)
        rows = [
            (
                Cell(label, selection=self.where(label, marked)),
                Cell(f"{marked.sum():,}", marked.sum() / total, look=look),
                *(Cell(f"{(marked & each).sum():,}") for each in self._subsets.values()),
            )
            for (label, marked), look in zip(self._kinds.items(), looks, strict=True)
        ]
        note = "An edit adds, drops or changes one character. Letter case counts."
        return Table("How the words were read", ("Reading", "All", *self._subsets), rows, note)

    def _errors_by_length(self) -> Figure:
        lengths = np.minimum(_lengths(self.truth.texts), LONG_WORD)
        present = np.unique(lengths[self.chosen & ~self.truth.dont_care]).tolist()
        rates = {
            name: [round(100 * _share(self._wrong, each & (lengths == length)), 2) for length in present]
            for name, each in self._subsets.items()
            if each.any()
        }
        names = [f"{length}+" if length == LONG_WORD else str(length) for length in present]
        axis = charts.Axis("Misread (%)")
        return Figure(charts.bars("Errors by word length", names, dict(rates), x="Characters in the word", y=axis))

    def _confused_characters(self) -> list[View]:
        confusions = defaultdict(list)
        for sample, text, answer in self._errors():
            # By stretches, so that a long answer is one insertion and not a step for each character.
            for tag, start, stop, answer_start, answer_stop in Levenshtein.opcodes(text, answer).as_list():
                if tag == "replace":
                    for pair in zip(text[start:stop], answer[answer_start:answer_stop], strict=True):
                        confusions[pair].append(sample)
        commonest = sorted(confusions, key=lambda pair: (-len(confusions[pair]), pair))[:LISTED_CONFUSIONS]
        rows = []
        for pair in commonest:
            label, samples = " → ".join(map(_visible, pair)), confusions[pair]
            heading = Cell(label, selection=Selection(f"Reads {label}", np.array(samples)))
            share = len(samples) / len(confusions[commonest[0]])
            rows.append((heading, Cell(f"{len(samples):,}", share, look=Look.WRONG)))
        return [Table("The most confused characters", ("Truth → answer", "Times"), rows)] if rows else []


def _named_subsets(dont_care: Bools, oov: Bools) -> dict[str, Bools]:
    return {SUBSETS[subset]: marked for subset, marked in members(dont_care, oov).items()}


def _lengths(texts: list[str]) -> Ints:
    return np.fromiter(map(len, texts), np.int64, len(texts))


def _share(marked: Bools, among: Bools) -> float:
    return int(np.count_nonzero(marked & among)) / max(int(np.count_nonzero(among)), 1)


def _visible(character: str) -> str:
    return character if character.isprintable() and character != " " else f"U+{ord(character):04X}"
