"""A document's true and given fields, side by side."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np
from rapidfuzz import process
from scipy.optimize import linear_sum_assignment

from evaluation.arrays import Floats, sums_by
from evaluation.bases.values import ValueTruth
from evaluation.geometry.runs import groups
from evaluation.matching.words import shortened
from evaluation.protocols.key_information.protocol import KeyInformation, ScoredFields
from evaluation.protocols.key_information.reading import Fields
from evaluation.reports.explanation import Explanation
from evaluation.reports.summaries import MOST_TABLE_ROWS, Count, count_table
from evaluation.reports.views import Cell, Grid, LabelPair, Look, Selection, Table, Verdict, View
from evaluation.votes import FieldNames, Votes

MOST_SHOWN_VALUES = 500
LONGEST_SHOWN = 2_000
NONE = "(none)"
# An audit looks for so many of the commonest fields in the documents whose truth lacks them.
MOST_EXPECTED_FIELDS = 30
# A field, its true value, the given one, and the outcome.
Row = tuple[str, str, str, Look]


class FieldExplanation(Explanation[ValueTruth[Fields], ScoredFields]):
    noun = "document"
    solved_loss = 0
    loss_note = "By the number of values that were missed or wrongly given."
    protocol: KeyInformation

    def summary(self) -> list[View]:
        true, given, correct = self._counts
        counts = [
            Count("Right", correct, Look.RIGHT, "With a right value"),
            Count("True, but not given", true - correct, Look.MISSED, "With a missed value"),
            Count("Given, but not true", given - correct, Look.WRONG, "With a wrong value"),
        ]
        note = "A misread value counts in both of the last two rows."
        return [self._by_field(), count_table("Values", ("Outcome", "Values"), counts, self.chosen, note)]

    def losses(self) -> Floats:
        true, given, correct = self._counts
        return true + given - 2 * correct

    def votes(self) -> Votes:
        """A field with several values has one on each line."""
        documents, comparable = self.truth.values, self.protocol.comparable
        expected = dict(Counter(field for fields in documents for field in fields).most_common(MOST_EXPECTED_FIELDS))
        items = [(sample, field) for sample, fields in enumerate(documents) for field in fields | expected]
        true = [documents[sample].get(field, []) for sample, field in items]
        given = [sorted(comparable(self.scored.answers[sample].get(field, []))) for sample, field in items]
        right = np.array([sorted(comparable(one)) == other for one, other in zip(true, given, strict=True)])
        votes = Votes.of_texts(list(map("\n".join, true)), list(map("\n".join, given)), right, ~right)
        samples, names = zip(*items, strict=True)
        return replace(votes, fields=FieldNames(np.array(samples), names))

    def selections(self) -> list[Selection]:
        return [self.where("Wholly right", self.losses() == 0)]

    def verdict(self, sample: int) -> Verdict:
        true, given, correct = (int(column[sample]) for column in self._counts)
        text = f"{correct:,} of {true:,} found" + f", {given - correct:,} wrong" * (given > correct)
        return Verdict(text, Look.RIGHT if true == given == correct else Look.FLAWED if correct else Look.WRONG)

    def preview(self, sample: int) -> LabelPair | None:
        """The first error."""
        for field, true, given, look in self._rows(sample):
            if look is not Look.RIGHT:
                return LabelPair(shortened(true), shortened(given), is_right=False, subject=field)
        return None

    def details(self, sample: int) -> list[View]:
        rows = list(islice(self._rows(sample), MOST_SHOWN_VALUES + 1))
        cells = [
            (Cell(field), Cell(shortened(true, LONGEST_SHOWN)), Cell(shortened(given, LONGEST_SHOWN), look=look))
            for field, true, given, look in rows[:MOST_SHOWN_VALUES]
        ]
        note = f"Only the first {len(cells)} rows are shown." * (len(cells) < len(rows))
        return [Grid("Fields", ("Field", "Truth", "Answer"), cells, note if rows else "Neither has any value.")]

    @cached_property
    def _counts(self) -> list[Floats]:
        """Of each document."""
        samples = self.scored.tallies.row_samples()
        return [sums_by(samples, self.columns[name], len(self.chosen)) for name in ("true", "given", "correct")]

    def _rows(self, sample: int) -> Iterator[Row]:
        true_fields, given_fields = self.truth.values[sample], self.scored.answers[sample]
        for field in true_fields | given_fields:
            true, given = true_fields.get(field, []), given_fields.get(field, [])
            (found, missed), (right, wrong) = self._parted(true, given), self._parted(given, true)
            for pair in zip(sorted(found, key=str.casefold), sorted(right, key=str.casefold), strict=True):
                yield field, *pair, Look.RIGHT
            # Each missed value is shown beside the wrong one that is most like it.
            partners = _most_alike(missed[:MOST_SHOWN_VALUES], wrong[:MOST_SHOWN_VALUES])
            for row, text in enumerate(missed):
                yield field, text, *((wrong[partners[row]], Look.WRONG) if row in partners else (NONE, Look.MISSED))
            taken = set(partners.values())
            yield from ((field, NONE, text, Look.WRONG) for column, text in enumerate(wrong) if column not in taken)

    def _parted(self, values: list[str], others: list[str]) -> tuple[list[str], list[str]]:
        """The values that have a partner among the others, and the rest."""
        free = Counter(self.protocol.comparable(others))
        shared: list[str] = []
        rest: list[str] = []
        for value, key in zip(values, self.protocol.comparable(values), strict=True):
            (shared if free[key] > 0 else rest).append(value)
            free[key] -= 1
        return shared, rest

    def _by_field(self) -> Table:
        fields, samples = self.scored.tallies.groupings["field"], self.scored.tallies.row_samples()
        kept = np.flatnonzero(self.chosen[samples])
        true, given, correct = (self.columns[name] for name in ("true", "given", "correct"))
        # A field that only hidden documents have must look like one that none has.
        codes = np.where(np.isin(fields.codes, fields.codes[kept][true[kept] > 0]), fields.codes, len(fields.names) - 1)
        members = sorted((kept[group] for group in groups(codes[kept])), key=lambda rows: -true[rows].sum())
        table = []
        for rows in members[:MOST_TABLE_ROWS]:
            name, values = fields.names[codes[rows[0]]], true[rows] + given[rows]
            errors = Selection(f"Errors in {name}", samples[rows[values > 2 * correct[rows]]])
            score = 2 * correct[rows].sum() / values.sum()
            counts = (Cell(f"{int(column[rows].sum()):,}") for column in (true, given, correct))
            table.append([Cell(name, selection=errors), *counts, Cell(f"{score:.4f}", score)])
        note = f" These are the {MOST_TABLE_ROWS} commonest of {len(members):,}." * (len(members) > MOST_TABLE_ROWS)
        headings = ("Field", "True", "Given", "Right", "F1")
        return Table("F1 by field", headings, table, "Choose a field to see its errors." + note)


def _most_alike(missed: list[str], wrong: list[str]) -> dict[int, int]:
    rows, columns = linear_sum_assignment(process.cdist(missed, wrong, processor=shortened), maximize=True)
    return dict(zip(rows.tolist(), columns.tolist(), strict=True))
