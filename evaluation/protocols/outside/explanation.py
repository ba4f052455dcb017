"""Result pages from the rows that a scorer gives for each sample."""

from functools import cached_property

import numpy as np

from evaluation.arrays import Floats
from evaluation.metrics import sample_values
from evaluation.protocol import Metric
from evaluation.protocols.outside.files import ScorerTruth
from evaluation.protocols.outside.output import Scalar, as_number
from evaluation.protocols.outside.scorer import ScoredRows
from evaluation.reports.explanation import Explanation
from evaluation.reports.views import Cell, Table, View


class RowExplanation(Explanation[ScorerTruth, ScoredRows]):
    @cached_property
    def sample_metrics(self) -> dict[Metric, Floats]:
        """A row's own value under a column's key, or else the column's formula on that row alone."""
        rows = [row if is_chosen else None for row, is_chosen in zip(self.scored.rows, self.chosen, strict=True)]
        has_row = np.array([row is not None for row in rows], dtype=bool)
        derived = sample_values(self.protocol, self.scored.tallies, self.chosen)
        found = {}
        for metric in self.protocol.metrics:
            own = np.array([as_number(row and row.get(metric.key)) for row in rows])
            if np.isfinite(own).any():
                found[metric] = own
            elif metric in derived:
                found[metric] = np.where(has_row, derived[metric], np.nan)
        return found

    def details(self, sample: int) -> list[View]:
        row = self.scored.rows[sample]
        scores = {metric.key: float(values[sample]) for metric, values in self.sample_metrics.items()}
        labels = {metric.key: metric.label for metric in self.protocol.metrics}
        fields = {} if row is None else scores | row
        cells = [(Cell(labels.get(key, key)), Cell(_text(value))) for key, value in fields.items()]
        note = "The scorer gave no row for this sample." if row is None else ""
        return [Table("What the scorer reports", ("Field", "Value"), cells, note)]


def _text(value: Scalar) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return value
    return "undefined" if np.isnan(value) else f"{value:,.0f}" if value.is_integer() else f"{value:,.5g}"
