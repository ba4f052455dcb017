"""The distance matrix: the rules that it must meet, and its metrics."""

from dataclasses import dataclass

import numpy as np

from evaluation.arrays import Bools, Floats, Ints, ratio
from evaluation.findings import Findings
from evaluation.protocols.clamm.classes import ClammTruth
from evaluation.protocols.clamm.guesses import TOLERANCE

PILING_IMAGES = 100
MOST_TABLE_CLASSES = 50
# Work goes by blocks that fit the processor's cache.
TILE = 128
BLOCK_CELLS = 2**17


@dataclass(frozen=True)
class Distances:
    """Symmetric and with a zero diagonal, but not scaled, which could merge close values. Row i is `samples[i]`."""

    values: Floats
    samples: Ints


def repair(values: Floats, file: str, strict: bool, findings: Findings) -> None:
    """Average the matrix with its transpose and zero its diagonal, in place."""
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


class Subset:
    """The matrix cut to some samples. All that follows, scaling included, sees these samples alone."""

    def __init__(self, distances: Distances, truth: ClammTruth, chosen: Bools) -> None:
        kept = chosen[distances.samples]
        self._values = distances.values if kept.all() else distances.values[np.ix_(kept, kept)]
        if not self._values.any():
            # All its mass lies elsewhere. Equal distances say as little, and do not win with an average of 0.
            self._values = 1 - np.eye(len(self._values))
        self._total = self._values.sum()
        self._classes = truth.classes
        self._first = truth.codes[distances.samples[kept]]
        self._second = truth.second_codes[distances.samples[kept]]

    def metrics(self, *, per_image: bool) -> dict[str, float]:
        """The intraclass distance is a mean over images, or else over pairs."""
        count = len(self._values)
        summed = pairs = queries = precisions = 0.0
        step = max(BLOCK_CELLS // max(count, 1), 1)
        for start in range(0, count, step):
            rows = np.arange(start, min(start + step, count))
            block, classmates = self._values[start : start + step], self._classmates(rows)
            summed += np.einsum("ij,ij->", block, classmates)
            found = np.count_nonzero(classmates, axis=1)
            pairs += found.sum()
            queries += np.count_nonzero(found)
            precisions += _summed_average_precision(block, classmates, rows, found)
        return {
            "intraclass_distance": float(ratio(ratio(summed, self._total), count if per_image else pairs)),
            "retrieval_map": float(ratio(precisions, queries)),
        }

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
        means = ratio(ratio(sums, self._total), pairs)
        names = [self._classes[code] for code in present]
        cells = zip(*np.nonzero(np.triu(pairs)), strict=True)
        return {f"{names[row]} ↔ {names[column]}": float(means[row, column]) for row, column in cells}

    def _classmates(self, rows: Ints) -> Bools:
        first, second = self._first, self._second
        shared: Bools = first[rows, None] == first
        if (first != second).any():
            shared |= (first[rows, None] == second) | (second[rows, None] == first) | (second[rows, None] == second)
        shared[np.arange(len(rows)), rows] = False
        return shared


def _summed_average_precision(block: Floats, classmates: Bools, rows: Ints, found: Ints) -> float:
    # Floats that are not negative sort as their bits do. A last bit puts classmates after others at the same distance.
    keys = block.view(np.uint64) << np.uint64(1)
    keys |= classmates
    keys[np.arange(len(rows)), rows] = 0
    keys.sort(axis=1)
    # The query itself is in place 0, so a place is a rank.
    query, rank = np.divmod(np.flatnonzero((keys & np.uint64(1)).astype(bool)), block.shape[1])
    hits = np.arange(1, len(query) + 1) - (np.cumsum(found) - found)[query]
    return float((hits / rank / found[query]).sum())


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
    """The sign that a few pairs hold the total, or "". Partitioning is slow, so a quick test comes before each."""
    count = values.size // 100
    if values.max() * count > total / 2 and np.partition(values, -count, axis=None)[-count:].sum() > total / 2:
        return "its largest 1% of entries hold over half of it"
    pairs = values.size - len(values)
    mean = total / pairs
    if np.count_nonzero(values >= mean / 2) > pairs / 2:
        return ""
    median = np.median(values[np.tri(len(values), k=-1, dtype=bool)])
    return f"its median distance is {median / mean:.3g} of the mean, which is under half" if median < mean / 2 else ""
