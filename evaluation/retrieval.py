"""Retrieval within one split: each sample that has a classmate queries all the others."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluation.arrays import Bools, Floats, Ints, ratio, sums_by
from evaluation.tallies import SplitTallies, Totals

# Blocks of this many distances fit the processor's cache.
BLOCK_CELLS = 2**17
COLUMNS = ("queries", "average_precision", "top1")


def tally_queries(
    chosen: Bools, samples: Ints, bands: Iterable[tuple[NDArray[np.floating], Bools]], *, nearest: int = 0
) -> SplitTallies:
    """`samples` lists the chosen ones, in the order of the rows and columns of two square matrices.

    Each band has the next rows of both: the distances, and which samples are classmates. So neither need be in memory
    whole. No distance may be negative. Among equal distances classmates come last. The diagonals are ignored.
    `details["nearest"]` lists so many of the nearest others in each sample's row.
    """
    columns, effects = np.zeros((2, len(COLUMNS), len(chosen)))
    neighbours = np.zeros((len(chosen), max(min(nearest, len(samples) - 1), 0)), np.int64)
    done, step = 0, max(BLOCK_CELLS // max(len(samples), 1), 1)
    for distances, classmates in bands if len(samples) > 1 else ():
        for start in range(0, len(distances), step):
            block = np.asarray(distances[start : start + step], np.float64)
            own, on_others, first = _tally_block(block, classmates[start : start + step], done, nearest)
            queries = samples[done : done + len(block)]
            columns[:, queries], neighbours[queries] = own, samples[first]
            effects[:, samples] += on_others
            done += len(block)
    by_name, effects_by_name = (dict(zip(COLUMNS, rows, strict=True)) for rows in (columns, effects))
    return SplitTallies(chosen, by_name, effects_by_name, {"nearest": neighbours})


def mean_over_queries(totals: Totals, column: str) -> Floats:
    """Of `average_precision` or `top1`. The effects can carry a resample a little past the possible values."""
    return np.clip(ratio(totals[column], totals["queries"]), 0, 1)


def _tally_block(
    distances: Floats, classmates: Bools, start: int, nearest: int
) -> tuple[list[Floats], list[Floats], Ints]:
    # Floats that are not negative sort as their bits do. Sorting those with the column number in place of the last
    # few is three times as fast as argsort. It can swap distances that are nearly equal, so only the effects trust it.
    bits, width = distances.view(np.uint64), distances.shape[1].bit_length()
    low_bits = np.uint64(2**width - 1)
    keys = _sorted(((bits >> width << 1 | classmates) << width) | np.arange(distances.shape[1], dtype=np.uint64), start)
    hits = _Hits((keys & (low_bits + 1)) > 0)
    order = (keys & low_bits).view(np.int64)
    effects = hits.effects(order)
    if (bits & low_bits).any():
        exact = bits << 1 | classmates
        if nearest:
            order = _in_exact_order(order[:, : 2 * nearest], exact)
        hits = _Hits((_sorted(exact, start) & 1) > 0)
    own = [np.sign(hits.counts), hits.average_precisions, hits.marked[:, 0].astype(np.float64)]
    return own, effects, order[:, :nearest]


def _in_exact_order(columns: Ints, keys: NDArray[Any]) -> Ints:
    return np.take_along_axis(columns, np.take_along_axis(keys, columns, axis=1).argsort(kind="stable"), axis=1)


def _sorted(keys: NDArray[Any], start: int) -> NDArray[np.uint64]:
    """Sorts each row in place, and leaves out the query itself."""
    np.fill_diagonal(keys[:, start:], 0)
    keys.sort(axis=1)
    return keys[:, 1:]


class _Hits:
    """The classmates in the ranked lists of some queries. `marked` has a row for each query, nearest first."""

    def __init__(self, marked: Bools) -> None:
        self.marked = marked
        self.queries, self.places = np.divmod(np.flatnonzero(marked), marked.shape[1])
        self.counts = np.bincount(self.queries, minlength=len(marked)).astype(np.float64)
        self.earlier = self._running_sums(np.ones(len(self.queries))) - 1
        self.precisions = (self.earlier + 1) / (self.places + 1)
        self.average_precisions = ratio(sums_by(self.queries, self.precisions, len(marked)), self.counts)

    def effects(self, order: Ints) -> list[Floats]:
        """For each of COLUMNS, what these queries would lose if a sample left the set. `order` names each place's."""
        queries, places, counts = self.queries, self.places, self.counts[self.queries]
        # Without a stranger, each later classmate moves up one place.
        by_place = np.zeros((len(order), places.max(initial=0) + 1))
        by_place[queries, places] = -self.precisions / np.maximum(places, 1) / counts
        by_place = by_place[:, ::-1].cumsum(axis=1)[:, ::-1]
        # Without a classmate they move up too, but have one classmate fewer before them.
        moved = self.earlier / np.maximum(places, 1)
        later = sums_by(queries, moved, len(order))[queries] - self._running_sums(moved)
        remaining = self._running_sums(self.precisions) - self.precisions + later
        by_place[queries, places] = self.average_precisions[queries] - remaining / np.maximum(counts - 1, 1)
        size = order.shape[1] + 1
        return [
            sums_by(order[queries, places], counts == 1, size),
            sums_by(order[:, : by_place.shape[1]].ravel(), by_place.ravel(), size),
            sums_by(order[:, 0], self.marked[:, 0] - self.marked[:, 1:2].sum(axis=1), size),
        ]

    def _running_sums(self, values: Floats) -> Floats:
        """Of a value for each classmate, starting afresh at each query."""
        totals = sums_by(self.queries, values, len(self.marked))
        return values.cumsum() - (totals.cumsum() - totals)[self.queries]
