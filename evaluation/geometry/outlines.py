"""Many polygons in four arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from evaluation.arrays import Bools, Floats, Ints
from evaluation.geometry.neighbours import overlapping_pairs
from evaluation.geometry.runs import blocks, expand, groups, offsets_of, slices_of_about

# Testing every pair of edges in NumPy beats a call into Shapely up to about this many points.
FEW_POINTS = 40
# Up to this many, even an outline with every edge beside every other is quick to test for crossings.
MANY_POINTS = 200
POINTS_A_BLOCK = 32_768
# Rounding leaves points on one slanted line with an area of about 1e-16 of their squared extent.
FLATNESS = 1e-12


class Outlines(Struct):
    """Outline i has `points[offsets[i]:offsets[i + 1]]`. None crosses itself.

    `boxes` has four rows: left, top, right and bottom. The sign of an area tells which way round the points run.
    """

    points: Floats
    offsets: Ints
    boxes: Floats
    signed_areas: Floats

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def areas(self) -> Floats:
        return np.abs(self.signed_areas)

    def outline(self, row: int) -> Floats:
        return self.points[self.offsets[row] : self.offsets[row + 1]]

    def for_drawing(self) -> "Outlines":
        """To a tenth of a pixel, and without boxes and areas. Only matching needs more, which compresses badly."""
        return Outlines(self.points.round(1), self.offsets, np.empty((4, 0)), np.empty(0))

    def rings(self, rows: Ints) -> tuple[Floats, Floats]:
        """x and y of outlines of one size: a column for each, with its first point repeated at the end."""
        size = len(self.outline(rows[0]))
        at = 2 * self.offsets[rows] + 2 * (np.arange(size + 1)[:, None] % size)
        coordinates = self.points.reshape(-1)
        return coordinates.take(at), coordinates.take(at + 1)

    def polygons(self, rows: Ints) -> NDArray[Any]:
        import shapely

        sizes = self.offsets[rows + 1] - self.offsets[rows]
        owners = np.repeat(np.arange(len(rows)), sizes)
        return np.asarray(
            shapely.polygons(shapely.linearrings(self.points[expand(self.offsets[rows], sizes)], indices=owners))
        )


def build_outlines(points: Floats, sizes: Ints) -> tuple[Outlines, Ints]:
    """Outlines of 3 or more points each, and the rows that crossed themselves and became their convex hulls."""
    outlines = Outlines(points, offsets_of(sizes), np.empty((4, len(sizes))), np.empty(len(sizes)))
    doubtful = sizes > FEW_POINTS
    for group in groups(sizes):
        size = int(sizes[group[0]])
        for rows in blocks(group, POINTS_A_BLOCK // size + 1):
            x, y = outlines.rings(rows)
            outlines.boxes[:, rows] = x.min(axis=0), y.min(axis=0), x.max(axis=0), y.max(axis=0)
            outlines.signed_areas[rows] = _signed_areas(x, y)
            if size <= FEW_POINTS:
                doubtful[rows] = _edges_meet(x, y)
    crossed = np.flatnonzero(doubtful)
    if len(crossed):
        crossed = _replace_crossed_by_hulls(outlines, crossed)
    left, top, right, bottom = outlines.boxes
    outlines.signed_areas[outlines.areas <= FLATNESS * ((right - left) ** 2 + (bottom - top) ** 2)] = 0
    return outlines, crossed[outlines.signed_areas[crossed] != 0]


def edge_overlaps(points: Floats, sizes: Ints) -> Iterator[int]:
    """In blocks, how many pairs of edges of one long outline have boxes that overlap. Shapely tests each of them."""
    long = np.flatnonzero(sizes > MANY_POINTS)
    starts, edge_counts = offsets_of(sizes)[long], sizes[long] - 1
    for block in slices_of_about(POINTS_A_BLOCK, edge_counts):
        at = expand(starts[block], edge_counts[block])
        boxes = np.hstack([np.minimum(points[at], points[at + 1]), np.maximum(points[at], points[at + 1])])
        owners = np.arange(block.stop - block.start).repeat(edge_counts[block])
        yield from (len(one) for one, _ in overlapping_pairs(boxes.T, owners))


def _signed_areas(x: Floats, y: Floats) -> Floats:
    x, y = x - x[0], y - y[0]
    return np.asarray((x[:-1] * y[1:] - x[1:] * y[:-1]).sum(axis=0) / 2)


def _edges_meet(x: Floats, y: Floats) -> Bools:
    """Whether two edges of a ring that are not neighbours have a point in common."""
    size, count = len(x) - 1, x.shape[1]
    # Comparing boxes in single precision is faster. Rounding keeps their order, so no pair that meets is lost.
    rough_x, rough_y = x.astype(np.float32), y.astype(np.float32)
    left, right = np.minimum(rough_x[:-1], rough_x[1:]), np.maximum(rough_x[:-1], rough_x[1:])
    top, bottom = np.minimum(rough_y[:-1], rough_y[1:]), np.maximum(rough_y[:-1], rough_y[1:])
    firsts, seconds = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for gap in range(2, size - 1):
        near = (left[:-gap] <= right[gap:]) & (left[gap:] <= right[:-gap])
        near &= (top[:-gap] <= bottom[gap:]) & (top[gap:] <= bottom[:-gap])
        firsts.append(np.flatnonzero(near))
        seconds.append(firsts[-1] + gap * count)
    first, second = np.concatenate(firsts), np.concatenate(seconds)
    ends = [(x.take(at), y.take(at)) for at in (first, first + count, second, second + count)]
    meet = np.zeros(count, dtype=bool)
    meet[first[_straddles(*ends) & _straddles(*ends[::-1])] % count] = True
    return meet


def _straddles(*ends: tuple[Floats, Floats]) -> Bools:
    """Whether the line through the first two points passes between the other two, or through one."""
    (ax, ay), (bx, by), (cx, cy), (dx, dy) = ends
    run, rise = bx - ax, by - ay
    return (run * (cy - ay) - rise * (cx - ax)) * (run * (dy - ay) - rise * (dx - ax)) <= 0


def _replace_crossed_by_hulls(outlines: Outlines, doubtful: Ints) -> Ints:
    import shapely

    polygons = outlines.polygons(doubtful)
    invalid = ~shapely.is_valid(polygons)
    crossed, hulls = doubtful[invalid], shapely.convex_hull(polygons[invalid])
    # A hull has no more points than its outline, so it fits in the same place with its last point repeated.
    sizes, hull_sizes = outlines.sizes[crossed], shapely.get_num_coordinates(hulls).astype(np.int64)
    hull_offsets = offsets_of(hull_sizes)
    taken = np.minimum(expand(hull_offsets[:-1], sizes), np.repeat(hull_offsets[1:] - 1, sizes))
    outlines.points[expand(outlines.offsets[crossed], sizes)] = shapely.get_coordinates(hulls)[taken]
    for group in groups(sizes):
        outlines.signed_areas[crossed[group]] = _signed_areas(*outlines.rings(crossed[group]))
    return crossed
