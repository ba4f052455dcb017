"""Groups the false detections that several entries share."""

from collections.abc import Sequence

import numpy as np

from evaluation.arrays import Floats, Ints
from evaluation.geometry.neighbours import overlapping_boxes
from evaluation.votes import Boxes

LEAST_IOU = 0.5
# What most entries find, one of the best few finds too. Looking only there keeps the work linear in the entries.
LEADING_ENTRIES = 5
NONE = -1


def shared_strays(strays: Sequence[Boxes], true: Boxes, weights: Floats) -> Ints:
    """A row for each object that has over half of the weight, with its row in each entry's boxes, or NONE.

    The best entry comes first. A second detection of a true object is none that the truth lacks.
    """
    found = [np.empty((0, len(strays)), np.int64)]
    free = [np.ones(len(boxes.samples), dtype=bool) for boxes in strays]
    for leader, boxes in enumerate(strays[:LEADING_ENTRIES]):
        rows = np.flatnonzero(free[leader])
        rows = rows[_closest(_taken(boxes, rows), true) == NONE]
        # Of an entry's own boxes on one object, the first stands for all.
        one, other, _ = _close_pairs(_taken(boxes, rows), _taken(boxes, rows))
        rows = np.delete(rows, other[one < other])
        members = np.full((len(rows), len(strays)), NONE)
        members[:, leader] = rows
        lacking = np.full(len(rows), weights[:leader].sum())
        for number in range(leader + 1, len(strays)):
            alive = np.flatnonzero(lacking < weights.sum() / 2)
            candidates = np.flatnonzero(free[number])
            closest = _closest(_taken(boxes, rows[alive]), _taken(strays[number], candidates))
            members[alive, number] = np.append(candidates, NONE)[closest]
            lacking += weights[number] * (members[:, number] == NONE)
        found.append(members[lacking < weights.sum() / 2])
        for number, taken in enumerate(found[-1].T):
            one, other, _ = _close_pairs(_taken(strays[number], taken[taken != NONE]), strays[number])
            free[number][other] = False
    return np.concatenate(found)


def _taken(boxes: Boxes, rows: Ints) -> Boxes:
    return Boxes(boxes.samples[rows], boxes.sides[:, rows], boxes.kinds[rows], ())


def _closest(boxes: Boxes, others: Boxes) -> Ints:
    one, other, ious = _close_pairs(boxes, others)
    closest, order = np.full(len(boxes.samples), NONE), np.argsort(ious)
    closest[one[order]] = other[order]
    return closest


def _close_pairs(boxes: Boxes, others: Boxes) -> tuple[Ints, Ints, Floats]:
    areas, other_areas = ((each.sides[2:] - each.sides[:2]).prod(axis=0) for each in (boxes, others))
    pairs, overlaps = [np.empty((2, 0), np.int64)], [np.empty(0)]
    for one, other, shared in overlapping_boxes(boxes.sides, boxes.samples, others.sides, others.samples):
        union = areas[one] + other_areas[other] - shared
        close = (shared > LEAST_IOU * union) & (boxes.kinds[one] == others.kinds[other])
        pairs.append(np.stack((one[close], other[close])))
        overlaps.append(shared[close] / union[close])
    one, other = np.concatenate(pairs, axis=1)
    return one, other, np.concatenate(overlaps)
