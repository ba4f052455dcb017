"""Per-sample counts, and their weighted sums. Every additive metric is a function of the sums."""

import numpy as np
from msgspec import Struct

from evaluation.arrays import Floats, Ints


class Grouping(Struct):
    """Puts each row in one named group, such as its true class."""

    names: list[str]
    codes: Ints


class Tallies(Struct):
    """Columns of equal length. Row i belongs to sample i, unless `samples` names each row's sample."""

    columns: dict[str, Floats]
    groupings: dict[str, Grouping] = {}
    samples: Ints | None = None


class Totals:
    """Tallies summed under a weight for each sample.

    Weights of shape (samples,) give one sum, as for a split. Weights of shape (resamples, samples) give one sum
    for each resample, so a formula written with NumPy serves scores and intervals alike.
    """

    def __init__(self, tallies: Tallies, weights: Floats) -> None:
        self._tallies = tallies
        self._weights = weights if tallies.samples is None else weights[..., tallies.samples]

    def __contains__(self, column: str) -> bool:
        return column in self._tallies.columns

    def __getitem__(self, column: str) -> Floats:
        return np.asarray(self._weights @ self._tallies.columns[column], dtype=np.float64)

    def by(self, grouping: str, column: str) -> Floats:
        """A column's sum in each group; the last axis runs over `names(grouping)`."""
        groups = self._tallies.groupings[grouping]
        weighted = np.atleast_2d(self._weights * self._tallies.columns[column])
        sums = [np.bincount(groups.codes, row, len(groups.names)) for row in weighted]
        return np.reshape(sums, (*self._weights.shape[:-1], len(groups.names)))

    def names(self, grouping: str) -> list[str]:
        return self._tallies.groupings[grouping].names
