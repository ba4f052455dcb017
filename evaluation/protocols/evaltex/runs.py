"""A mask as its horizontal runs of white pixels, each owned by one 8-connected component."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from evaluation.arrays import Bools, Floats, Ints, narrowed
from evaluation.formats.each_file import FileError
from evaluation.geometry.runs import expand, offsets_of, slices_of_about
from evaluation.protocols.evaltex import rectangles

PIXELS_PER_BLOCK = 4_000_000


class Spans(Struct):
    """Runs in reading order. Pixel (x, y) has position y * (width + 1) + x: the spare column keeps rows apart.

    `starts` are 32-bit integers, which are stored as differences. Other arrays have the smallest type that fits.
    """

    width: int
    height: int
    starts: NDArray[Any]
    lengths: NDArray[Any]

    @staticmethod
    def of(white: Bools, most: int) -> "Spans":
        """Raises FileError past `most` runs, each of which takes about 100 bytes on the way to its component."""
        height, width = white.shape
        padded = np.zeros(height * (width + 1) + 1, dtype=bool)
        padded[1:].reshape(height, width + 1)[:, :width] = white
        edges = padded[1:] != padded[:-1]
        if (count := np.count_nonzero(edges) // 2) > most:
            raise FileError(f"has {count:,} runs of white pixels in its rows, as noise has; the limit is {most:,}")
        starts, ends = np.flatnonzero(edges).reshape(-1, 2).T
        return Spans(width, height, starts.astype(np.int32), narrowed(ends - starts))

    def spans(self) -> tuple[Ints, Ints]:
        starts = self.starts.astype(np.int64)
        return starts, starts + self.lengths


class Runs(Spans):
    """Components are numbered from 0 in the order of their first pixels."""

    owners: NDArray[Any]

    @classmethod
    def labelled(cls, spans: Spans) -> "Runs":
        starts, ends = spans.spans()
        offsets, below = _crossed(starts, ends, starts + spans.width, ends + spans.width + 2)
        owners = _components(len(starts), _repeated(np.diff(offsets)), below)
        return cls(spans.width, spans.height, spans.starts, spans.lengths, narrowed(owners))

    @property
    def count(self) -> int:
        return int(self.owners.max()) + 1 if len(self.owners) else 0

    def boxes(self) -> Floats:
        """Each run as a rectangle."""
        top, left = np.divmod(self.starts.astype(np.uint32), np.uint32(self.width + 1))
        return np.array([left, top, left + self.lengths, top + 1], dtype=np.float64).T

    def bounds(self) -> Floats:
        """The box around each component."""
        return rectangles.hulls(self.boxes(), self.owners.astype(np.int64), self.count)

    def shared_with(self, other: "Runs") -> tuple[Ints, Ints, Floats]:
        """For each two runs that overlap, in masks of one size: both owners, and the pixels that they share."""
        (starts, ends), (other_starts, other_ends) = self.spans(), other.spans()
        offsets, theirs = _crossed(other_starts, other_ends, starts, ends)
        ours = _repeated(np.diff(offsets))
        shared = np.minimum(ends[ours], other_ends[theirs]) - np.maximum(starts[ours], other_starts[theirs])
        return self.owners[ours], other.owners[theirs], shared.astype(np.float64)

    def pixels_under(self, boxes: Floats) -> Floats:
        """The whole pixels of this mask that each box touches, as a rectangle. It is all zeros if there are none."""
        outward = np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])])
        pixels: Floats = np.clip(outward, 0, [self.width, self.height] * 2)
        pixels[(rectangles.areas(boxes) == 0) | (rectangles.areas(pixels) == 0)] = 0
        return pixels

    def inside(self, boxes: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
        """In blocks: each part of a run that lies in a box, as the box's row, the run's owner and a rectangle."""
        (starts, ends), own_boxes = self.spans(), self.boxes()
        pixels = self.pixels_under(boxes)
        sizes = rectangles.areas(pixels)
        for block in slices_of_about(PIXELS_PER_BLOCK, sizes.astype(np.int64)):
            left, top, right, bottom = pixels[block].astype(np.int64).T
            heights = bottom - top
            lines, row_starts = _repeated(heights), expand(top, heights) * (self.width + 1)
            offsets, runs = _crossed(starts, ends, row_starts + left[lines], row_starts + right[lines])
            rows = lines.repeat(np.diff(offsets)) + block.start
            yield rows, self.owners[runs].astype(np.int64), rectangles.intersections(boxes[rows], own_boxes[runs])


def _crossed(starts: Ints, ends: Ints, query_starts: Ints, query_ends: Ints) -> tuple[Ints, Ints]:
    """The runs that each span of positions overlaps, end to end, and where those of each span begin."""
    firsts = np.searchsorted(ends, query_starts, side="right")
    counts = np.searchsorted(starts, query_ends) - firsts
    return offsets_of(counts), expand(firsts, counts)


def _components(count: int, ones: Ints, others: Ints) -> Ints:
    """Numbers a graph's components by their first nodes. SciPy's `csgraph` takes longer to import than a mask to score.

    Each round hangs every root under the lowest one that it touches, which at least halves them in two rounds.
    """
    roots = np.arange(count)
    while len(ones):
        np.minimum.at(roots, np.maximum(ones, others), np.minimum(ones, others))
        while not np.array_equal(higher := roots.take(roots), roots):
            roots = higher
        ones, others = roots.take(ones), roots.take(others)
        apart = ones != others
        ones, others = ones[apart], others[apart]
    return (np.cumsum(roots == np.arange(count)) - 1).take(roots)


def _repeated(counts: Ints) -> Ints:
    return np.arange(len(counts)).repeat(counts)
