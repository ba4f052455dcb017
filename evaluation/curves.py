"""Predictions pooled over all samples and ranked by score, and the areas under their curves."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from evaluation.arrays import Bools, Floats, Ints, ratio


class Hit(IntEnum):
    """Whether a prediction is a true positive. An ignored one counts neither way."""

    IGNORED = -1
    FALSE = 0
    TRUE = 1


class RankedPredictions(Struct):
    """Build it with `rank_predictions`. They are sorted by class, then best first, and tied ones share a rank."""

    class_count: int
    samples: Ints
    classes: Ints
    ranks: Ints
    hits: NDArray[np.int8]

    def longest_curve(self) -> int:
        return int(np.bincount(self.classes[(self.hits == Hit.TRUE).any(axis=0)]).max(initial=0))

    def renumbered(self, numbers: Ints) -> "RankedPredictions":
        samples = numbers[self.samples]
        kept = samples >= 0
        return RankedPredictions(
            self.class_count, samples[kept], self.classes[kept], self.ranks[kept], self.hits[:, kept]
        )


def rank_predictions(
    samples: Ints, classes: Ints, scores: Floats, hits: ArrayLike, *, class_count: int, break_ties: bool = False
) -> RankedPredictions:
    """`hits` has a `Hit` or a bool for each prediction, or a row of them for each criterion, such as an IoU threshold.

    Equal scores count together, as in scikit-learn. With `break_ties` they count in the order given, as in COCO.
    """
    order = np.lexsort((-scores, classes))
    changes = np.diff(scores[order], prepend=scores[order[:1]]) != 0
    ranks = np.arange(len(order)) if break_ties else np.cumsum(changes)
    by_criterion = np.atleast_2d(np.asarray(hits, np.int8))
    return RankedPredictions(class_count, samples[order], classes[order], ranks, by_criterion[:, order])


class Curves:
    """A curve for each criterion and class, on which a prediction counts as often as its sample's weight says.

    Areas have the shape (criteria, classes), after the axis of resamples if the weights have one.
    """

    def __init__(self, predictions: RankedPredictions, weights: Floats) -> None:
        self._predictions = predictions
        # Narrow integers add up several times as fast.
        counts = weights.astype(np.int32)
        self._by_sample = np.ascontiguousarray(np.atleast_2d(counts if (counts == weights).all() else weights).T)
        self._shape = (*weights.shape[:-1], len(predictions.hits), predictions.class_count)

    def average_precision(self, positives: Floats, recall_points: Floats | None = None) -> Floats:
        """`positives` counts each class's true objects, found or not. A class with none gets NaN.

        With `recall_points` it is the mean of the best precision at or beyond each of these recalls, as in COCO.
        """
        areas = np.zeros(self._shape)
        for criterion, code, samples, hits, _, ends in self._curves():
            found = self._running_sums(samples, hits == Hit.TRUE, ends)
            claimed = found + self._running_sums(samples, hits == Hit.FALSE, ends)
            precisions = found / np.where(claimed, claimed, 1)
            if recall_points is None:
                area = ratio((np.diff(found, prepend=0) * precisions).sum(axis=1), positives[..., code])
            else:
                area = _interpolated(precisions, found, positives[..., code].reshape(-1, 1), recall_points)
            areas[..., criterion, code] = area.reshape(self._shape[:-2])
        return np.where(positives[..., None, :] > 0, areas, np.nan)

    def roc_area(self) -> Floats:
        """How often a true prediction outranks a false one; a tie counts half. A class without both gets NaN."""
        areas = np.full(self._shape, np.nan)
        for criterion, code, samples, hits, starts, ends in self._curves():
            found = self._running_sums(samples, hits == Hit.TRUE, ends).astype(np.float64)
            above = self._running_sums(samples, hits == Hit.FALSE, np.append(starts, len(hits)))
            not_below = self._running_sums(samples, hits == Hit.FALSE, ends)
            lost = (np.diff(found, prepend=0) * (above[:, :-1] + not_below)).sum(axis=1) / 2
            pairs = found[:, -1] * above[:, -1]
            areas[..., criterion, code] = np.where(pairs > 0, 1 - ratio(lost, pairs), np.nan).reshape(self._shape[:-2])
        return areas

    def _curves(self) -> Iterator[tuple[int, int, Ints, NDArray[np.int8], Ints, Ints]]:
        """Recall rises only at the ranks that hold a true positive, so it gives where just those start and end."""
        ranked = self._predictions
        for code, (start, stop) in enumerate(pairwise(ranked.classes.searchsorted(range(ranked.class_count + 1)))):
            edges = np.flatnonzero(np.diff(ranked.ranks[start:stop], prepend=-1, append=-1))
            ranks = np.repeat(np.arange(len(edges[1:])), np.diff(edges))
            for criterion, hits in enumerate(ranked.hits[:, start:stop]):
                true_ranks = ranks[hits == Hit.TRUE]
                if len(steps := true_ranks[np.diff(true_ranks, prepend=-1) > 0]):
                    yield criterion, code, ranked.samples[start:stop], hits, edges[steps], edges[steps + 1]

    def _running_sums(self, samples: Ints, counted: Bools, ends: Ints) -> NDArray[Any]:
        """For each resample and each end, the weight of the counted predictions before that end."""
        rows, dtype = np.flatnonzero(counted[: ends[-1]]), self._by_sample.dtype
        bounds = rows.searchsorted(ends)
        if self._by_sample.shape[1] == 1:
            return np.append(0, self._by_sample[samples[rows]].cumsum())[None, bounds]
        from scipy.sparse import csr_array  # Slow to import, and only resampling needs it.

        shape = (len(ends), len(self._by_sample))
        stretches = csr_array((np.ones(len(rows), dtype), samples[rows], np.append(0, bounds)), shape) @ self._by_sample
        return np.cumsum(stretches.T, axis=1, dtype=dtype, out=np.empty(stretches.T.shape, dtype))


def _interpolated(precisions: Floats, found: NDArray[Any], positives: Floats, recall_points: Floats) -> Floats:
    """Each row is a resample. Weights must be whole numbers."""
    positives = np.maximum(positives, 1)
    # The fewest true positives that reach each recall. Dividing, as COCO does, settles the borderline cases alike.
    needed = np.rint(recall_points * positives)
    needed += needed / positives < recall_points
    beyond = max(needed.max(), found[:, -1].max()) + 1
    needed = np.column_stack([needed, np.full(len(needed), beyond)])
    # Each row is raised above the one before, so that one search serves them all.
    raised = np.arange(len(found))[:, None] * beyond
    starts = (found + raised).ravel().searchsorted((needed + raised).ravel())
    best = np.maximum.reduceat(np.append(precisions, 0), starts).reshape(needed.shape)
    best[needed > found[:, -1:]] = 0
    return np.asarray(np.maximum.accumulate(best[:, -2::-1], axis=1).mean(axis=1))
