"""Per-sample results, and their totals under a weight for each sample. Metrics are functions of the totals."""

from collections.abc import Collection

import numpy as np
from msgspec import Struct, structs

from evaluation.arrays import Bools, Floats, Ints, sums_by
from evaluation.curves import Curves, RankedPredictions


class Grouping(Struct):
    """Puts each row in one named group, such as its true class."""

    names: list[str]
    codes: Ints


class SplitTallies(Struct):
    """Columns that hold within one split alone, such as a query's precision among the split's other samples.

    Each has a row for every sample, which is 0 unless it is chosen. `effects` gives, by column, how much each sample
    adds to the rows of the others. It changes no score, but lets a resample vary as a new test set would.
    `details` has arrays for result pages alone.
    """

    chosen: Bools
    columns: dict[str, Floats]
    effects: dict[str, Floats] = {}
    details: dict[str, Ints] = {}


class Tallies(Struct):
    """Columns of equal length. Row i belongs to sample i, unless `samples` names each row's sample.

    `ranked` holds predictions for `Totals.curves`. The pipeline fills `splits`, from `Protocol.score_split`.
    """

    columns: dict[str, Floats]
    groupings: dict[str, Grouping] = {}
    samples: Ints | None = None
    ranked: dict[str, RankedPredictions] = {}
    splits: list[SplitTallies] = []

    def row_samples(self) -> Ints:
        if self.samples is not None:
            return self.samples
        return np.arange(max(map(len, self.columns.values()), default=0))

    def widest_total(self) -> int:
        """How many numbers `Totals` may hold at once for each resample."""
        groups = [len(grouping.names) for grouping in self.groupings.values()]
        return max([0, *groups, *(predictions.longest_curve() for predictions in self.ranked.values())])

    def within(self, chosen: Bools, *, with_effects: bool = False) -> "Tallies":
        """The chosen samples' rows alone, with the columns of their split."""
        columns = dict(self.columns)
        for split in self.splits:
            if np.array_equal(split.chosen, chosen):
                columns |= split.columns
                for name, effect in split.effects.items() if with_effects else ():
                    columns[name] = columns[name] + effect - effect[chosen].mean()
        whole = structs.replace(self, columns=columns, splits=[])
        return whole if chosen.all() else whole.renumbered(np.where(chosen, np.arange(len(chosen)), -1))

    def renumbered(self, numbers: Ints) -> "Tallies":
        """Gives the rows of sample i to `numbers[i]`, or drops them if that is negative."""
        samples = numbers[self.row_samples()]
        rows = np.flatnonzero(samples >= 0)
        return Tallies(
            {name: column[rows] for name, column in self.columns.items()},
            {name: Grouping(groups.names, groups.codes[rows]) for name, groups in self.groupings.items()},
            samples[rows],
            {name: predictions.renumbered(numbers) for name, predictions in self.ranked.items()},
        )


class Totals:
    """Tallies summed under a weight for each sample.

    Weights of shape (samples,) give one sum, as for a split. Weights of shape (resamples, samples) give one sum
    for each resample, so a formula written with NumPy serves scores and intervals alike.
    """

    def __init__(self, tallies: Tallies, weights: Floats, wanted: Collection[str] | None = None) -> None:
        self._tallies = tallies
        self._weights = weights
        self._wanted = wanted

    def wants(self, metric: str) -> bool:
        """Whether the caller will use this metric. `compute` may leave out a slow one that it will not."""
        return self._wanted is None or metric in self._wanted

    def __contains__(self, name: str) -> bool:
        return name in self._tallies.columns or name in self._tallies.ranked

    def __getitem__(self, column: str) -> Floats:
        values = self._tallies.columns[column]
        if self._tallies.samples is not None:
            values = sums_by(self._tallies.samples, values, self._weights.shape[-1])
        # Not `@`: BLAS starts threads, which spin against the other workers on a busy machine.
        return np.asarray(np.einsum("...i,i->...", self._weights, values), dtype=np.float64)

    def by(self, grouping: str, column: str) -> Floats:
        """A column's sum in each group; the last axis runs over `names(grouping)`."""
        groups = self._tallies.groupings[grouping]
        values = self._tallies.columns[column]
        samples = self._tallies.row_samples()
        if self._weights.ndim == 1:
            return sums_by(groups.codes, self._weights[samples] * values, len(groups.names))
        from scipy.sparse import csr_array  # Slow to import, and only resampling needs it.

        shape = (self._weights.shape[-1], len(groups.names))
        by_sample = csr_array((values.astype(np.float64), (samples, groups.codes)), shape)
        return np.asarray(self._weights @ by_sample)

    def names(self, grouping: str) -> list[str]:
        return self._tallies.groupings[grouping].names

    def curves(self, ranked: str) -> Curves:
        return Curves(self._tallies.ranked[ranked], self._weights)


class SampleTotals(Totals):
    """A sum for each sample alone, of tallies that have only columns. Those need no matrix of weights."""

    def __init__(self, tallies: Tallies, count: int) -> None:
        super().__init__(tallies, np.ones(count))

    def __getitem__(self, column: str) -> Floats:
        sums = sums_by(self._tallies.row_samples(), self._tallies.columns[column], len(self._weights))
        return np.asarray(sums, dtype=np.float64)
