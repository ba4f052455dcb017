"""Upright rectangles, as rows of left, top, right and bottom."""

from collections.abc import Iterator

import numpy as np

from evaluation.arrays import Floats, Ints, sums_by
from evaluation.geometry.runs import expand, slices_of_about

# Coordinates up to LARGEST on this grid add and subtract without rounding. So boxes that touch never overlap,
# and a running sum carries no error from one picture into the next.
LARGEST = 4_000_000
GRID = 2.0**-28
RECTANGLES_PER_BLOCK = 50_000
# Up to this many in a group, cutting rectangles apart is faster than sweeping them.
FEW_RECTANGLES = 50


def snapped(boxes: Floats) -> Floats:
    return np.round(boxes / GRID) * GRID


def areas(boxes: Floats) -> Floats:
    """0 for a rectangle whose sides have crossed."""
    return np.maximum(boxes[:, 2] - boxes[:, 0], 0) * np.maximum(boxes[:, 3] - boxes[:, 1], 0)


def intersections(first: Floats, second: Floats) -> Floats:
    common = np.minimum(first, second)
    np.maximum(first[:, :2], second[:, :2], out=common[:, :2])
    return common


def hulls(boxes: Floats, groups: Ints, count: int) -> Floats:
    """The box around each group. An empty group's has crossed sides."""
    around = np.repeat([[np.inf], [np.inf], [-np.inf], [-np.inf]], count, axis=1)
    for side, outermost in enumerate((np.minimum, np.minimum, np.maximum, np.maximum)):
        outermost.at(around[side], groups, boxes[:, side])
    return around.T


def union_areas(boxes: Floats, groups: Ints, count: int) -> Floats:
    """The area that each group's rectangles cover together."""
    own = areas(boxes)
    sizes = np.bincount(groups[own > 0], minlength=count)
    alone = sizes[groups] == 1
    covered = sums_by(groups[alone], own[alone], count)
    few = (sizes[groups] <= FEW_RECTANGLES) & ~alone
    for pieces, piece_groups in disjoint(boxes[few], groups[few]):
        covered += sums_by(piece_groups, areas(pieces), count)
    others = np.flatnonzero(~alone & ~few & (own > 0))
    others = others[np.argsort(groups[others], kind="stable")]
    ordered_groups = groups[others]
    for block in slices_of_about(RECTANGLES_PER_BLOCK, np.where(sizes > FEW_RECTANGLES, sizes, 0)):
        rows = others[slice(*np.searchsorted(ordered_groups, [block.start, block.stop]))]
        if len(rows):
            covered[block] += _swept_areas(boxes[rows], groups[rows] - block.start, block.stop - block.start)
    return covered


def tiled(boxes: Floats, side: int) -> tuple[Floats, Ints, Ints]:
    """Boxes with no negative coordinate, cut along a grid: the parts, and the row and the tile of each."""
    firsts = np.floor(boxes[:, :2] / side).astype(np.int64)
    spans = np.where(areas(boxes)[:, None] > 0, np.ceil(boxes[:, 2:] / side) - firsts, 0).astype(np.int64)
    counts = spans.prod(axis=1)
    rows = np.arange(len(boxes)).repeat(counts)
    down, across = np.divmod(expand(np.zeros_like(counts), counts), spans[rows, 0])
    places = firsts[rows] + np.column_stack([across, down])
    parts = intersections(boxes[rows], np.hstack([places, places + 1]) * float(side))
    return parts, rows, places[:, 1] * (LARGEST // side + 1) + places[:, 0]


def disjoint(boxes: Floats, groups: Ints) -> Iterator[tuple[Floats, Ints]]:
    """In blocks: rectangles that cover what each group's do, with no overlap, and their groups.

    A group is cut into bands at every top and bottom, so the work may grow with the square of its size.
    """
    rows = np.flatnonzero(areas(boxes) > 0)
    rows = rows[np.argsort(groups[rows], kind="stable")]
    x_values, x_ranks = np.unique(boxes[rows][:, [0, 2]], return_inverse=True)
    cut_groups, cut_y, cut_ranks = _cuts(boxes[rows], groups[rows])
    heights = cut_ranks[:, 1] - cut_ranks[:, 0]
    for block in slices_of_about(RECTANGLES_PER_BLOCK, np.bincount(groups[rows], heights).astype(np.int64)):
        own = slice(*np.searchsorted(groups[rows], [block.start, block.stop]))
        # All bands lie end to end on one line, on which overlapping spans are joined.
        spans = expand(cut_ranks[own, 0], heights[own])[:, None] * len(x_values) + x_ranks[own].repeat(heights[own], 0)
        starts, ends = np.sort(spans, axis=0).T
        apart = np.ones(len(starts) + 1, dtype=bool)
        apart[1:-1] = starts[1:] > ends[:-1]
        bands, left = np.divmod(starts[apart[:-1]], len(x_values))
        right = ends[apart[1:]] % len(x_values)
        yield np.column_stack([x_values[left], cut_y[bands], x_values[right], cut_y[bands + 1]]), cut_groups[bands]


def _cuts(boxes: Floats, groups: Ints) -> tuple[Ints, Floats, Ints]:
    """The distinct tops and bottoms of each group in order, as group and y, and which two each rectangle has."""
    y_values, y_ranks = np.unique(boxes[:, [1, 3]], return_inverse=True)
    cuts, cut_ranks = np.unique(groups[:, None] * len(y_values) + y_ranks, return_inverse=True)
    return cuts // len(y_values), y_values[cuts % len(y_values)], cut_ranks


def _swept_areas(boxes: Floats, groups: Ints, count: int) -> Floats:
    """Bentley's sweep over a segment tree, taken level by level, for all groups at once: n log n steps.

    A group's distinct y values cut it into bands, which are its tree's leaves. Each node has a list of the x at
    which its covered height changes. That list follows from its children's, and from the rectangles that span it.
    """
    x_values, x_ranks = np.unique(boxes[:, [0, 2]], return_inverse=True)
    cut_groups, cut_y, cut_ranks = _cuts(boxes, groups)
    roots = np.searchsorted(cut_groups, cut_groups)
    origins: Ints = roots[cut_ranks[:, 0]]
    low: Ints = cut_ranks[:, 0] - origins
    high: Ints = cut_ranks[:, 1] - origins
    covered = np.zeros(count)
    keys: Ints = np.zeros(0, np.int64)
    changes: Floats = np.zeros(0)
    span = 1
    while len(low):
        takes_low, takes_high = low % 2 == 1, high % 2 == 1
        spanned = np.concatenate([(origins + low)[takes_low], (origins + high - 1)[takes_high]])
        sides = np.concatenate([x_ranks[takes_low], x_ranks[takes_high]])
        events: Ints = np.concatenate([(spanned[:, None] * len(x_values) + sides).ravel(), keys])
        keys, slots = np.unique(events, return_inverse=True)
        depth = np.cumsum(sums_by(slots[: sides.size], np.tile([1, -1], len(sides)), len(keys)))
        heights = np.cumsum(sums_by(slots[sides.size :], changes, len(keys)))
        nodes, x = np.divmod(keys, len(x_values))
        full = nodes[depth > 0]
        first_cut = roots[full] + (full - roots[full]) * span
        heights[depth > 0] = cut_y[first_cut + span] - cut_y[first_cut]

        low, high, span = (low + 1) // 2, high // 2, span * 2
        left_over = low < high
        low, high, origins, x_ranks = low[left_over], high[left_over], origins[left_over], x_ranks[left_over]
        unfinished = np.bincount(origins, minlength=len(cut_y))[roots[nodes]] > 0
        strips = heights * np.diff(x_values[x], append=0)
        covered += sums_by(cut_groups[nodes[~unfinished]], strips[~unfinished], count)
        changes = np.diff(heights, prepend=0)
        passed_up = unfinished & (changes != 0)
        parents = (nodes + roots[nodes]) // 2
        keys, changes = (parents * len(x_values) + x)[passed_up], changes[passed_up]
    return covered
