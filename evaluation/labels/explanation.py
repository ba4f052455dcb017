"""Result pages of the protocols that give each sample a label."""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from evaluation.arrays import Floats, Ints, sums_by
from evaluation.geometry.runs import groups
from evaluation.labels.labelling import (
    ACCURACY,
    NOT_A_CLASS,
    OTHER_LABEL,
    ClassificationScored,
    LabelScoredT,
    LabelTruth,
)
from evaluation.reports.explanation import Explanation
from evaluation.reports.summaries import MOST_TABLE_ROWS, confusions
from evaluation.reports.views import Cell, LabelPair, Look, Selection, Table, Verdict, View
from evaluation.votes import Votes


class LabelExplanation(Explanation[LabelTruth, LabelScoredT]):
    """It counts rows of the tallies, of which a sample may have several."""

    class_noun: ClassVar[str] = "class"
    loss_note = "By the labels that they gave."
    solved_loss = 0

    def summary(self) -> list[View]:
        return [self.accuracy_table(self.class_noun, "class"), self.confusions()]

    def losses(self) -> Floats:
        return sums_by(self._samples, self.true != self.answered, len(self.chosen))

    def votes(self) -> Votes:
        is_wrong = self.true != self.answered
        rows = np.flatnonzero(is_wrong & (self.scored.answered >= 0))
        wrong, first = np.unique(self._samples[rows], return_index=True)
        right = sums_by(self._samples, is_wrong, len(self.chosen)) == 0
        classes = np.array(self.truth.classes, dtype=object)
        return Votes(self.true_labels(), right, wrong, classes[self.scored.answered[rows[first]]].tolist())

    def true_labels(self) -> list[str]:
        return list(np.array(self.truth.classes, dtype=object)[self.truth.codes])

    def selections(self) -> list[Selection]:
        losses = self.losses()
        return [self.where("Wrong answers", losses > 0), self.where("Right answers", losses == 0)]

    def verdict(self, sample: int) -> Verdict:
        rows = self.rows_of(sample)
        wrong = np.count_nonzero(self.true[rows] != self.answered[rows])
        if not wrong:
            return Verdict("Right", Look.RIGHT)
        if wrong == len(rows):
            return Verdict("Wrong", Look.WRONG)
        return Verdict(f"Wrong in {wrong} of {len(rows)} answers", Look.FLAWED)

    def preview(self, sample: int) -> LabelPair:
        answers = self.answered[self.rows_of(sample)]
        true = int(self.truth.codes[sample])
        return LabelPair(self.name(true), self.names(*answers.tolist()), bool((answers == true).all()))

    @property
    def true(self) -> Ints:
        return self.scored.tallies.groupings["class"].codes

    @cached_property
    def answered(self) -> Ints:
        return self.scored.answered

    def name(self, code: int) -> str:
        return NOT_A_CLASS.get(code) or self.truth.classes[code]

    def names(self, *codes: int) -> str:
        return ", ".join(map(self.name, dict.fromkeys(codes)))

    def accuracy_table(self, noun: str, grouping: str) -> Table:
        grouped = self.scored.tallies.groupings[grouping]
        names, codes = grouped.names, grouped.codes
        kept = np.flatnonzero(self.chosen[self._samples])
        members = [kept[group] for group in groups(codes[kept])]
        listed = [(float(np.mean(self.true[rows] == self.answered[rows])), rows) for rows in members]
        note = ""
        if len(listed) > MOST_TABLE_ROWS:
            listed = sorted(listed, key=lambda entry: entry[0])[:MOST_TABLE_ROWS]
            note = f"The {MOST_TABLE_ROWS} lowest of {len(members):,}."
        table = []
        for accuracy, rows in listed:
            name = names[codes[rows[0]]]
            heading = Cell(name, selection=Selection(f"{noun.capitalize()}: {name}", self._samples[rows]))
            table.append((heading, Cell(f"{len(rows):,}"), Cell(ACCURACY.formatted(100 * accuracy), accuracy)))
        return Table(f"Accuracy by {noun}", (noun.capitalize(), "Answers", ACCURACY.label), table, note)

    def confusions(self) -> View:
        return confusions(self.true, self.answered, self._samples, self.chosen, self.name)

    @cached_property
    def _samples(self) -> Ints:
        return self.scored.tallies.row_samples()


class ClassificationExplanation(LabelExplanation[ClassificationScored]):
    def votes(self) -> Votes:
        """Methods may also agree on a label that the truth has nowhere."""
        votes, others = super().votes(), self.scored.other_labels
        wrong = np.append(votes.wrong, np.fromiter(others, np.int64))
        return replace(votes, wrong=wrong, answers=[*votes.answers, *others.values()])

    @cached_property
    def answered(self) -> Ints:
        """Unless the classes are public, naming one that no chosen sample has would tell of the other samples."""
        answered = self.scored.answered
        if self.protocol.options.classes:
            return answered
        return np.where((answered < 0) | np.isin(answered, self.truth.codes[self.chosen]), answered, OTHER_LABEL)


class ScriptExplanation(LabelExplanation[LabelScoredT]):
    noun = "image"
    class_noun = "script"
