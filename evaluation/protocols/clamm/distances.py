"""The distance matrix: the rules that it must meet, and its metrics."""

from functools import cached_property

import numpy as np

from evaluation.arrays import Bools, Floats, ratio, sums_by
from evaluation.findings import Findings
from evaluation.formats.distance_matrices import Distances
from evaluation.protocols.clamm.classes import ClammTruth
from evaluation.protocols.clamm.guesses import TOLERANCE
from evaluation.retrieval import mean_over_queries, tally_queries
from evaluation.tallies import SplitTallies, Totals

PILING_IMAGES = 100
MOST_TABLE_CLASSES = 50
# Tiles of this side fit the processor's cache.
TILE = 128


def repair(values: Floats, file: str, strict: bool, findings: Findings) -> None:
    """Average the matrix with its transpose and zero its diagonal, in place. Scaling could merge close values."""
    with np.errstate(over="ignore"):
        given_total = float(values.sum())
    if given_total > 1e300:
        findings.refuse(file, "", "its distances are too large to add up; expected a total of 1")
    lopsided = _symmetrize(values)
    diagonal = float(values.trace())
    np.fill_diagonal(values, 0)
    total = float(values.sum())
    if total == 0:
        findings.refuse(file, "", "has nothing off the diagonal; expected distances between different images")
    if len(values) >= PILING_IMAGES and (sign := _piling(values, total)):
        findings.refuse(file, "", f"piles its total on a few pairs: {sign}; expected distances that are more even")
    steps = (
        (lopsided / given_total, "is not symmetric", "a symmetric matrix", "It was averaged with its transpose"),
        (diagonal / given_total, f"has {diagonal:.6g} on its diagonal", "0", "The diagonal was set to 0"),
        (abs(total - 1), f"its distances sum to {total:.6g}", "1", "They were scaled to a total of 1"),
    )
    for departure, found, expected, remedy in steps:
        if departure > TOLERANCE and strict:
            findings.problem(file, "", f"{found}; expected {expected}")
        elif departure > TOLERANCE:
            findings.warn(f"{file}: {found}. {remedy}.")


class SplitDistances:
    """The matrix cut to some samples. All that follows, scaling included, sees these samples alone."""

    def __init__(self, distances: Distances, truth: ClammTruth, chosen: Bools) -> None:
        kept = chosen[distances.samples]
        self._values = distances.values if kept.all() else distances.values[np.ix_(kept, kept)]
        if not self._values.any():
            # All its mass lies elsewhere. Equal distances say as little, and do not win with an average of 0.
            self._values = 1 - np.eye(len(self._values))
        self._chosen, self._samples = chosen, distances.samples[kept]
        self._classes = truth.classes
        self._first, self._second = truth.codes[self._samples], truth.second_codes[self._samples]

    def tallies(self) -> SplitTallies:
        """For each image: how it does as a query, and its distances to its classmates and to all."""
        found = tally_queries(self._chosen, self._samples, [(self._values, self._classmates)])
        sums = {
            "classmates": np.count_nonzero(self._classmates, axis=1),
            "classmate_distance": np.einsum("ij,ij->i", self._values, self._classmates),
            "distance": self._values.sum(axis=1),
        }
        for name, values in sums.items():
            # The matrices are symmetric, so an image adds as much to the others' rows as it has in its own.
            found.columns[name] = found.effects[name] = sums_by(self._samples, values, len(self._chosen))
        found.columns["images"] = self._chosen.astype(np.float64)
        return found

    def class_table(self) -> dict[str, float]:
        """Mean distances between different images, keyed `one class ↔ another`. Many classes give no table."""
        present = np.union1d(self._first, self._second)
        if not 0 < len(present) <= MOST_TABLE_CLASSES:
            return {}
        members = (present[:, None] == self._first) | (present[:, None] == self._second)
        sizes = members.sum(axis=1)
        pairs = np.outer(sizes, sizes) - members.astype(np.int64) @ members.T
        from_class = [self._values[inside].sum(axis=0) for inside in members]
        sums = [[row[inside].sum() for inside in members] for row in from_class]
        means = ratio(ratio(sums, self._values.sum()), pairs)
        names = [self._classes[code] for code in present]
        cells = zip(*np.nonzero(np.triu(pairs)), strict=True)
        return {f"{names[row]} ↔ {names[column]}": float(means[row, column]) for row, column in cells}

    @cached_property
    def _classmates(self) -> Bools:
        first, second = self._first, self._second
        shared: Bools = first[:, None] == first
        if (first != second).any():
            shared |= (first[:, None] == second) | (second[:, None] == first) | (second[:, None] == second)
        np.fill_diagonal(shared, False)
        return shared


def distance_metrics(totals: Totals, per_image: bool) -> dict[str, Floats]:
    """The intraclass distance is a mean over images, or else over pairs."""
    share = ratio(totals["classmate_distance"], totals["distance"])
    return {
        "intraclass_distance": np.maximum(ratio(share, totals["images" if per_image else "classmates"]), 0),
        "retrieval_map": mean_over_queries(totals, "average_precision"),
    }


def _symmetrize(values: Floats) -> float:
    """Returns how much the entries changed in all."""
    changed = 0.0
    for top in range(0, len(values), TILE):
        for left in range(top, len(values), TILE):
            upper, lower = values[top : top + TILE, left : left + TILE], values[left : left + TILE, top : top + TILE].T
            if not np.array_equal(upper, lower):
                changed += float(abs(upper - lower).sum()) / (2 if top == left else 1)
                upper[:] = lower[:] = (upper + lower) / 2
    return changed


def _piling(values: Floats, total: float) -> str:
    """What shows that a few pairs hold most of the total, or "".

    Partitioning is slow, so a quick test comes before each.
    """
    count = values.size // 100
    if values.max() * count > total / 2 and np.partition(values, -count, axis=None)[-count:].sum() > total / 2:
        return "its largest 1% of entries hold over half of it"
    pairs = values.size - len(values)
    mean = total / pairs
    if np.count_nonzero(values >= mean / 2) > pairs / 2:
        return ""
    median = np.median(values[np.tri(len(values), k=-1, dtype=bool)])
    return f"its median distance is {median / mean:.3g} of the mean, which is under half" if median < mean / 2 else ""
