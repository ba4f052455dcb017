"""Per-sample counts, and their weighted sums. Every additive metric is a function of the sums."""

import numpy as np
from msgspec import Struct

from evaluation.arrays import Bools, Floats, Ints, sums_by


class Grouping(Struct):
    """Puts each row in one named group, such as its true class."""

    names: list[str]
    codes: Ints


class Tallies(Struct):
    """Columns of equal length. Row i belongs to sample i, unless `samples` names each row's sample."""

    columns: dict[str, Floats]
    groupings: dict[str, Grouping] = {}
    samples: Ints | None = None

    def row_samples(self) -> Ints:
        if self.samples is not None:
            return self.samples
        return np.arange(max(map(len, self.columns.values()), default=0))

    def taken(self, rows: Ints | Bools, samples: Ints) -> "Tallies":
        """These rows alone, given to these samples."""
        return Tallies(
            {name: column[rows] for name, column in self.columns.items()},
            {name: Grouping(groups.names, groups.codes[rows]) for name, groups in self.groupings.items()},
            samples,
        )


class Totals:
    """Tallies summed under a weight for each sample.

    Weights of shape (samples,) give one sum, as for a split. Weights of shape (resamples, samples) give one sum
    for each resample, so a formula written with NumPy serves scores and intervals alike.
    """

    def __init__(self, tallies: Tallies, weights: Floats) -> None:
        self._tallies = tallies
        self._weights = weights

    def __contains__(self, column: str) -> bool:
        return column in self._tallies.columns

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
