"""What a protocol shows on the pages of one result. The defaults need only its tallies; override any of them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Generic

import numpy as np

from evaluation.arrays import Bools, Floats, Ints
from evaluation.findings import counted
from evaluation.metrics import sample_values
from evaluation.pipeline import Measures
from evaluation.protocol import AnyProtocol, Metric, ScoredT, TruthT
from evaluation.reports import charts
from evaluation.reports.pictures import Crop
from evaluation.reports.summaries import MOST_TABLE_ROWS
from evaluation.reports.views import Cell, Figure, Selection, Table, Verdict, View
from evaluation.tallies import SplitTallies
from evaluation.votes import Votes

MOST_BINS = 16


@dataclass(eq=False, repr=False)
class Explanation(Generic[TruthT, ScoredT]):
    """A `sample` is an index into the truth. Nothing that is shown may depend on a sample that is not `chosen`."""

    noun: ClassVar[str] = "sample"
    page_size: ClassVar[int] = 48
    # Says what `losses` goes by, under a comparison of two entries. They are compared only if their notes agree.
    loss_note = ""
    # The highest of `losses` at which an audit calls a sample solved. None where an answer is never simply right.
    solved_loss: ClassVar[float | None] = None

    protocol: AnyProtocol
    truth: TruthT
    scored: ScoredT
    chosen: Bools
    measures: Measures

    def summary(self) -> list[View]:
        """Views of all chosen samples together. It is called once."""
        return [*self._histogram(), *(_breakdown(name, row) for name, row in self.measures.breakdowns.items())]

    def losses(self) -> Floats:
        """What each sample costs the method, or NaN if it is not scored. The gallery and comparisons go by this."""
        ranked = [ranking.metric for ranking in self.protocol.rankings]
        for metric, values in self.sample_metrics.items():
            # Another metric cannot stand in for a ranked one that only the whole set has.
            if not ranked or metric.key == ranked[0]:
                return -values if metric.higher_is_better else values
        return np.full(len(self.chosen), np.nan)

    def votes(self) -> Votes | None:
        """For an audit of the truth, which gives no suspects without them. Only organizers see these."""
        return None

    def orders(self) -> dict[str, Floats]:
        """Further orders for the gallery, by label: a key for each sample, lowest first."""
        return {}

    def selections(self) -> list[Selection]:
        """The gallery's filters, besides those that the summary links to."""
        return []

    def verdict(self, sample: int) -> Verdict | None:
        for metric, values in self.sample_metrics.items():
            return Verdict(f"{metric.full_label} {_formatted(metric, values[sample])}")
        return None

    def preview(self, sample: int) -> View | None:
        """A small view for the gallery."""
        return None

    def details(self, sample: int) -> list[View]:
        """The sample's own page."""
        if preview := self.preview(sample):
            return [preview]
        rows, metrics = self.rows_of(sample), self.sample_metrics.items()
        sums = {name: float(column[rows].sum()) for name, column in self.scored.tallies.columns.items()}
        scores = [(Cell(metric.full_label), Cell(_formatted(metric, values[sample]))) for metric, values in metrics]
        tables = Table(f"On this {self.noun} alone", ("Metric", "Value"), scores), _breakdown("tallies", sums)
        return [table for table in tables if table.rows]

    def crop(self, sample: int) -> Crop | None:
        """The part of its picture to show, where samples share a page."""
        return None

    def views(self, sample: int, *, small: bool) -> list[View]:
        return list(filter(None, [self.preview(sample)])) if small else self.details(sample)

    @cached_property
    def columns(self) -> dict[str, Floats]:
        """Those of the tallies, and those that `score_split` gave for the chosen samples."""
        return self.scored.tallies.columns | self.split.columns

    @cached_property
    def split(self) -> SplitTallies:
        """What `score_split` gave for the chosen samples."""
        own = (split for split in self.scored.tallies.splits if np.array_equal(split.chosen, self.chosen))
        return next(own, SplitTallies(self.chosen, {}))

    @cached_property
    def sample_metrics(self) -> dict[Metric, Floats]:
        """Each metric on each sample alone, ranked metrics first. It is NaN where it is undefined."""
        places = {ranking.metric: place for place, ranking in enumerate(self.protocol.rankings)}
        found = sample_values(self.protocol, self.scored.tallies, self.chosen)
        return dict(sorted(found.items(), key=lambda entry: places.get(entry[0].key, len(places))))

    def rows_of(self, sample: int) -> Ints:
        """Its rows of the tallies."""
        rows, samples = self._rows_by_sample
        return rows[slice(*np.searchsorted(samples, (sample, sample + 1)))]

    def where(self, label: str, marked: Bools) -> Selection:
        return Selection(label, np.flatnonzero(marked & self.chosen))

    @cached_property
    def _rows_by_sample(self) -> tuple[Ints, Ints]:
        samples = self.scored.tallies.row_samples()
        rows = np.argsort(samples, kind="stable")
        return rows, samples[rows]

    def _histogram(self) -> list[View]:
        for metric, values in self.sample_metrics.items():
            shown = values[np.isfinite(values)]
            title, (starts, counts) = f"{metric.full_label} by {self.noun}", _round_bins(shown)
            axis = charts.Axis(f"{self.noun}s".capitalize(), is_whole=True)
            chart = charts.bars(title, starts, {axis.label: counts}, x=f"{metric.label}, from", y=axis)
            undefined = int(self.chosen.sum()) - len(shown)
            return [Figure(chart, f"It is undefined on {counted(undefined, self.noun)}." if undefined else "")]
        return []


def _round_bins(values: Floats) -> tuple[list[str], list[int]]:
    """Where each bin starts, and its count. The last one holds its upper end too."""
    if np.allclose(values, values[:1], rtol=1e-9, atol=0):
        return [f"{value:.3g}" for value in values[:1]], [len(values)][: len(values)]
    step = charts.round_step(float(np.ptp(values)) / MOST_BINS)
    # Rounding keeps 0.3 / 0.1, which is just under 3, in the bin that starts at 0.3.
    steps = (values / step).round(6)
    first, last = math.floor(steps.min()), math.ceil(steps.max()) - 1
    counts = np.bincount((np.minimum(np.floor(steps), last) - first).astype(np.int64))
    return [f"{(first + place) * step:,.12g}" for place in range(len(counts))], counts.tolist()


def _formatted(metric: Metric, value: float) -> str:
    return "undefined" if np.isnan(value) else metric.formatted(value)


def _breakdown(name: str, entries: dict[str, float]) -> Table:
    shown = list(entries.items())[:MOST_TABLE_ROWS]
    rows = [(Cell(key), Cell(f"{value:,.4f}".rstrip("0").rstrip("."))) for key, value in shown]
    note = f"The first {len(shown)} of {len(entries):,}." if len(shown) < len(entries) else ""
    return Table(name.replace("_", " ").capitalize(), ("Entry", "Value"), rows, note)
