"""The area that two outlines share."""

import numpy as np

from evaluation.arrays import Floats, Ints
from evaluation.geometry.outlines import Outlines
from evaluation.geometry.runs import blocks, groups

# If both outlines have more points, Shapely's index of edges is faster than trying all pairs. If one has fewer, it
# saves little, and on a zigzag it is many times slower.
FEW_POINTS = 140
EDGES_A_BLOCK = 12_000
POLYGONS_A_BLOCK = 256
TINY = 1e-100


def shared_areas(first: Outlines, first_rows: Ints, second: Outlines, second_rows: Ints) -> Floats:
    """The area of the intersection of each pair of rows. All of these outlines have an area."""
    areas = np.empty(len(first_rows))
    first_sizes, second_sizes = first.sizes[first_rows], second.sizes[second_rows]
    is_small = np.minimum(first_sizes, second_sizes) <= FEW_POINTS
    small = np.flatnonzero(is_small)
    for group in groups(first_sizes[small] * (second_sizes.max(initial=0) + 1) + second_sizes[small]):
        example = small[group[0]]
        for pairs in blocks(small[group], EDGES_A_BLOCK // (first_sizes[example] + second_sizes[example]) + 1):
            areas[pairs] = _between_edges(*first.rings(first_rows[pairs]), *second.rings(second_rows[pairs]))
    for pairs in blocks(np.flatnonzero(~is_small), POLYGONS_A_BLOCK):
        import shapely

        shared = shapely.intersection(first.polygons(first_rows[pairs]), second.polygons(second_rows[pairs]))
        areas[pairs] = shapely.area(shared)
    return areas


class _Edges:
    """The edges of rings as functions of x: each is `height + slope * x` from `left` to `right`."""

    def __init__(self, x: Floats, y: Floats) -> None:
        run = x[1:] - x[:-1]
        self.direction = np.sign(run)
        self.left, self.right = np.minimum(x[:-1], x[1:]), np.maximum(x[:-1], x[1:])
        self.slope = (y[1:] - y[:-1]) / np.where(np.abs(run) > TINY, run, np.inf)
        self.height = y[:-1] - self.slope * x[:-1]


def _between_edges(ax: Floats, ay: Floats, bx: Floats, by: Floats) -> Floats:
    """Intersection areas of simple polygons, convex or not.

    A polygon is the signed sum of the regions under its edges, so an intersection is the signed sum of the regions
    under min(f, g), over all edges f of one and g of the other. As min(f, g) = (f + g - |f - g|) / 2, and the f + g
    terms cancel, only the areas between edges remain. These vary smoothly with the points: unlike in clipping,
    shared edges and touching corners are no special cases.
    """
    # Rounding errors grow with x, so it is counted from a point of the pair.
    a, b = _Edges(ax - ax[0], ay), _Edges(bx - ax[0], by)
    count = ax.shape[1]
    stacked = np.flatnonzero((a.left[:, None] < b.right) & (b.left < a.right[:, None]))
    # Flat positions in the arrays of edges, from positions in an array of shape (a's edges, b's edges, count).
    a_edge = stacked // b.left.size
    g = stacked - a_edge * b.left.size
    f = g + (a_edge - g // count) * count

    left = np.maximum(a.left.take(f), b.left.take(g))
    width = np.minimum(a.right.take(f), b.right.take(g)) - left
    slope = a.slope.take(f) - b.slope.take(g)
    half_rise = slope * width / 2
    # The mean gap is that in the middle of a trapezoid. The few edges that cross make two triangles instead.
    gap = np.abs(a.height.take(f) - b.height.take(g) + slope * left + half_rise)
    crossing = np.flatnonzero(gap < np.abs(half_rise))
    rise = np.abs(half_rise[crossing])
    gap[crossing] = (gap[crossing] ** 2 / rise + rise) / 2
    by_edge = np.bincount(f, gap * width * b.direction.take(g), a.left.size).reshape(a.left.shape)
    return np.asarray(np.abs((by_edge * a.direction).sum(axis=0)) / 2)
