"""What a protocol tells of one result. The defaults need only its tallies; override any of them."""

from functools import cached_property
from typing import ClassVar, Generic

import numpy as np

from evaluation.arrays import Bools, Floats, Ints
from evaluation.pipeline import Measures
from evaluation.protocol import AnyProtocol, Metric, ScoredT, TruthT
from evaluation.reports import charts
from evaluation.reports.views import Cell, Figure, Selection, Table, Verdict, View
from evaluation.tallies import Totals

SAMPLES_A_BLOCK = 256
HISTOGRAM_BINS = 10
MOST_TABLE_ROWS = 50


class Explanation(Generic[TruthT, ScoredT]):
    """A `sample` is an index into the truth. Nothing that is shown may depend on a sample that is not `chosen`."""

    noun: ClassVar[str] = "sample"
    page_size: ClassVar[int] = 48

    def __init__(
        self, protocol: AnyProtocol, truth: TruthT, scored: ScoredT, chosen: Bools, measures: Measures
    ) -> None:
        self.protocol = protocol
        self.truth = truth
        self.scored = scored
        self.chosen = chosen
        self.measures = measures

    def summary(self) -> list[View]:
        """Views of all chosen samples together. It is called once."""
        return [*self._histogram(), *(_breakdown(name, row) for name, row in self.measures.breakdowns.items())]

    def losses(self) -> Floats:
        """What each sample costs the method, or NaN if it is not scored. The gallery and comparisons go by this."""
        if not self._own_metrics:
            return np.zeros(len(self.chosen))
        metric, values = next(iter(self._own_metrics.items()))
        return -values if metric.higher_is_better else values

    def orders(self) -> dict[str, Floats]:
        """Further orders for the gallery, by label: a key for each sample, lowest first."""
        return {}

    def selections(self) -> list[Selection]:
        """The gallery's filters, besides those that the summary links to."""
        return []

    def verdict(self, sample: int) -> Verdict | None:
        for metric, values in self._own_metrics.items():
            return Verdict(f"{metric.full_label} {metric.formatted(values[sample])}")
        return None

    def preview(self, sample: int) -> View | None:
        """A small overlay, text difference or label pair for the gallery."""
        return None

    def details(self, sample: int) -> list[View]:
        """The sample's own page."""
        if preview := self.preview(sample):
            return [preview]
        rows = self.rows_of(sample)
        sums = {name: float(column[rows].sum()) for name, column in self.scored.tallies.columns.items()}
        scores = [
            (Cell(metric.full_label), Cell(metric.formatted(values[sample])))
            for metric, values in self._own_metrics.items()
        ]
        return [Table(f"On this {self.noun} alone", ("Metric", "Value"), scores), _breakdown("tallies", sums)]

    def rows_of(self, sample: int) -> Ints:
        """Its rows of the tallies."""
        return self._rows_between(sample, sample + 1)

    def where(self, label: str, marked: Bools) -> Selection:
        return Selection(label, np.flatnonzero(marked & self.chosen))

    @cached_property
    def _rows_by_sample(self) -> tuple[Ints, Ints]:
        samples = self.scored.tallies.row_samples()
        rows = np.argsort(samples, kind="stable")
        return rows, samples[rows]

    def _rows_between(self, start: int, stop: int) -> Ints:
        rows, samples = self._rows_by_sample
        return rows[slice(*np.searchsorted(samples, (start, stop)))]

    @cached_property
    def _own_metrics(self) -> dict[Metric, Floats]:
        """Each metric on each sample alone, ranked metrics first."""
        count = len(self.chosen)
        blocks = [
            self._block_metrics(start, min(start + SAMPLES_A_BLOCK, count))
            for start in range(0, count, SAMPLES_A_BLOCK)
        ]
        declared = {metric.key: metric for metric in self.protocol.metrics}
        keys = [*(ranking.metric for ranking in self.protocol.rankings), *declared]
        found = [key for key in keys if blocks and key in blocks[0]]
        return {declared[key]: np.hstack([block[key] for block in blocks]).astype(np.float64) for key in found}

    def _block_metrics(self, start: int, stop: int) -> dict[str, Floats]:
        """Each row of an identity matrix is a resample of just one sample."""
        tallies, rows = self.scored.tallies, self._rows_between(start, stop)
        block = tallies.taken(rows, (rows if tallies.samples is None else tallies.samples[rows]) - start)
        with np.errstate(all="ignore"):
            return self.protocol.compute(Totals(block, np.eye(stop - start)))

    def _histogram(self) -> list[View]:
        for metric, values in self._own_metrics.items():
            shown = values[self.chosen & np.isfinite(values)]
            if np.allclose(shown, shown[:1], rtol=1e-9, atol=0):
                # NumPy refuses to cut a range that is only rounding noise.
                shown[:] = shown[:1]
            counts, edges = np.histogram(shown, HISTOGRAM_BINS)
            plural = f"{self.noun}s".capitalize()
            chart = charts.bars(
                f"{metric.full_label} by {self.noun}",
                [f"{edge:.3g}" for edge in edges[:-1]],
                {plural: counts.tolist()},
                x=f"{metric.label}, from",
                y=charts.Axis(plural, is_whole=True),
            )
            return [Figure(chart)]
        return []


def _breakdown(name: str, entries: dict[str, float]) -> Table:
    shown = list(entries.items())[:MOST_TABLE_ROWS]
    rows = [(Cell(key), Cell(f"{value:,.4f}".rstrip("0").rstrip("."))) for key, value in shown]
    note = f"The first {len(shown)} of {len(entries):,}." if len(shown) < len(entries) else ""
    return Table(name.replace("_", " ").capitalize(), ("Entry", "Value"), rows, note)
