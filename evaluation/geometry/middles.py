"""Where the area of an outline is halved."""

import numpy as np

from evaluation.arrays import Floats, Ints
from evaluation.geometry.outlines import POINTS_A_BLOCK, Outlines
from evaluation.geometry.runs import blocks, groups

HALVINGS = 10


def middle_boxes(outlines: Outlines, rows: Ints) -> Floats:
    """For each row, a small box that every box holding over half of the outline's area must overlap.

    It lies around the crossing of the upright and the level line that each cut the area in two.
    """
    boxes = np.empty((4, len(rows)))
    sizes = outlines.sizes[rows]
    for group in groups(sizes):
        for block in blocks(group, POINTS_A_BLOCK // sizes[group[0]] + 1):
            x, y = outlines.rings(rows[block])
            boxes[0::2, block], boxes[1::2, block] = _around_median(x, y), _around_median(y, x)
    return boxes


def _around_median(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Bisects for the x that has half of each ring's area on its left."""
    run, heights = np.diff(x, axis=0), y[:-1] - y[0]
    slopes = np.divide(np.diff(y, axis=0), run, out=np.zeros(run.shape), where=np.abs(run) > 1e-100)

    def area_left_of(cut: Floats) -> Floats:
        clipped = np.minimum(x, cut)
        middles = (clipped[:-1] + clipped[1:]) / 2
        return np.asarray(np.abs((np.diff(clipped, axis=0) * (heights + slopes * (middles - x[:-1]))).sum(axis=0)))

    low, high = x.min(axis=0), x.max(axis=0)
    half = area_left_of(high) / 2
    for _ in range(HALVINGS):
        cut = (low + high) / 2
        is_short = area_left_of(cut) < half
        low, high = np.where(is_short, cut, low), np.where(is_short, high, cut)
    return low, high
