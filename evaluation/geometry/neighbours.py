"""Finds the boxes that overlap, without trying all pairs."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from evaluation.arrays import Floats, Ints, ratio
from evaluation.geometry.runs import expand, slices_of_about

PAIRS_A_BLOCK = 32_768
# An image with n boxes is cut into sqrt(n) / STRIP_SPACING upright strips.
STRIP_SPACING = 5
# Each strip gets a stretch of this length on one number line. Boxes beyond it are only found more slowly.
STRETCH = 2.0**22


def overlapping_boxes(
    first: Floats, first_images: Ints, second: Floats, second_images: Ints
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Blocks of pairs from one image whose boxes overlap: the row in each set, and the area in common.

    Boxes are given as four rows: left, top, right and bottom. Each strip of each image is swept from top to
    bottom, since words are mostly wider than tall.
    """
    if not len(first_images) or not len(second_images):
        return
    strips = _Strips(first, first_images, int(max(first_images.max(), second_images.max())) + 1)
    ones, others = _Sweep(first, first_images, strips), _Sweep(second, second_images, strips)
    for one, other in ones.pairs_with_later(others, "left"):
        yield _overlaps(ones, one, others, other)
    for other, one in others.pairs_with_later(ones, "right"):
        yield _overlaps(ones, one, others, other)


def overlapping_pairs(boxes: Floats, images: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Blocks of pairs of boxes from one set and one image that overlap, each pair once."""
    rows = np.flatnonzero((boxes[0] < boxes[2]) & (boxes[1] < boxes[3]))
    # Only the order of the sides matters. By rank, boxes fill the strips evenly however tightly they are packed.
    ranked = np.empty((4, len(rows)))
    for axis in (0, 1):
        ranked[axis::2] = _ranks(boxes[axis::2, rows], images[rows])
    for one, other, _ in overlapping_boxes(ranked, images[rows], ranked, images[rows]):
        yield rows[one[one < other]], rows[other[one < other]]


def _ranks(sides: Floats, images: Ints) -> Ints:
    """Each value's place among the distinct values of its image."""
    values, overall = np.unique(sides, return_inverse=True)
    keys, places = np.unique(images * len(values) + overall, return_inverse=True)
    return np.asarray(places - np.searchsorted(keys, images * len(values)))


class _Strips:
    """Cuts crowded images into strips, so that a word is not compared with every word on its line."""

    def __init__(self, boxes: Floats, images: Ints, image_count: int) -> None:
        self.counts = np.maximum(np.sqrt(np.bincount(images, minlength=image_count)) // STRIP_SPACING, 1)
        self.firsts = np.cumsum(self.counts) - self.counts
        widths = np.ones(image_count)
        np.maximum.at(widths, images, boxes[2])
        self.strips_a_pixel = ratio(self.counts, widths)

    def at(self, x: Floats, images: Ints) -> Ints:
        within = np.clip(x * self.strips_a_pixel[images], 0, (self.counts - 1)[images])
        return np.asarray(within.astype(np.int64) + self.firsts[images], dtype=np.int64)


class _Sweep:
    """An entry for each strip that a box lies in, sorted by strip and then from top to bottom."""

    def __init__(self, boxes: Floats, images: Ints, strips: _Strips) -> None:
        first_strips = strips.at(boxes[0], images)
        spans = strips.at(boxes[2], images) - first_strips + 1
        rows, strip = np.repeat(np.arange(len(images)), spans), expand(first_strips, spans)
        starts = _on_number_line(boxes[1].take(rows), strip)
        order = np.argsort(starts)
        self.rows, strip, self.starts = rows.take(order), strip.take(order), starts.take(order)
        self.left, self.top, self.right, self.bottom = boxes.take(self.rows, axis=1)
        self.ends = _on_number_line(self.bottom, strip)
        self.begins_here = first_strips.take(self.rows) == strip

    def pairs_with_later(self, others: "_Sweep", ties: Literal["left", "right"]) -> Iterator[tuple[Ints, Ints]]:
        """Each entry with the others that start within its height and reach it sideways."""
        firsts = np.searchsorted(others.starts, self.starts, ties)
        counts = np.searchsorted(others.starts, self.ends, "right") - firsts
        for block in slices_of_about(PAIRS_A_BLOCK, counts):
            mine = np.repeat(np.arange(block.start, block.stop), counts[block])
            theirs = expand(firsts[block], counts[block])
            near = self.left.take(mine) < others.right.take(theirs)
            kept = np.flatnonzero(near & (others.left.take(theirs) < self.right.take(mine)))
            yield mine.take(kept), theirs.take(kept)


def _on_number_line(y: Floats, strip: Ints) -> Floats:
    return np.asarray(strip * STRETCH + np.clip(y, -STRETCH / 4, STRETCH / 4))


def _overlaps(ones: _Sweep, one: Ints, others: _Sweep, other: Ints) -> tuple[Ints, Ints, Floats]:
    width = np.minimum(ones.right[one], others.right[other]) - np.maximum(ones.left[one], others.left[other])
    height = np.minimum(ones.bottom[one], others.bottom[other]) - np.maximum(ones.top[one], others.top[other])
    # Two boxes may share several strips. They are paired in the first of them.
    kept = np.flatnonzero((width > 0) & (height > 0) & (ones.begins_here[one] | others.begins_here[other]))
    return ones.rows[one[kept]], others.rows[other[kept]], (width * height)[kept]
