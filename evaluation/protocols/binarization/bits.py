"""Pages as bits, 64 pixels to a word, and their distance-reciprocal distortion (DRD).

The time depends on the size of the page and not on how many are wrong.
"""

from itertools import product
from math import ceil, hypot

import numpy as np
from numpy.typing import NDArray

from evaluation.arrays import Bools

REACH = 2
OFFSETS = range(-REACH, REACH + 1)
WEIGHTS = {(dx, dy): 1 / hypot(dx, dy) for dx, dy in product(OFFSETS, OFFSETS) if dx or dy}
BLOCK = 8
WORD = 64

# A row of words for each row of pixels. The leftmost pixel is the lowest bit.
Words = NDArray[np.uint64]


def drd(text: Words, answer: Words, width: int) -> float:
    ground = packed(np.ones((1, width), bool)) & ~text
    # A neighbour differs from the given value if it is text around missed text, or ground around false text.
    distortion = _weighted_neighbours(text & ~answer, text) + _weighted_neighbours(ground & answer, ground)
    return distortion / max(_mixed_blocks(text, width), 1)


def count(words: Words) -> int:
    return int(np.bitwise_count(words).sum())


def packed(pixels: Bools) -> Words:
    """Each row ends in spare bits, so that a shift brings in no pixel of another row."""
    height, width = pixels.shape
    rows = np.zeros((height, ceil((width + REACH) / WORD) * 8), np.uint8)
    rows[:, : ceil(width / 8)] = np.packbits(pixels, axis=1, bitorder="little")
    return rows.view("<u8")


def _weighted_neighbours(centres: Words, neighbours: Words) -> float:
    height, total = len(centres), 0.0
    padded = np.pad(neighbours, ((REACH, REACH), (0, 0)))
    for dx in OFFSETS:
        shifted = _shifted(padded, dx)
        for dy in OFFSETS:
            if weight := WEIGHTS.get((dx, dy)):
                total += weight * count(centres & shifted[REACH + dy :][:height])
    return total / sum(WEIGHTS.values())


def _shifted(words: Words, dx: int) -> Words:
    """Each bit becomes the pixel that is `dx` to its right."""
    own, carried = np.uint64(abs(dx)), np.uint64(WORD - abs(dx))
    if dx > 0:
        return (words >> own) | (np.roll(words, -1) << carried)
    return (words << own) | (np.roll(words, 1) >> carried) if dx else words


def _mixed_blocks(text: Words, width: int) -> int:
    """The whole blocks that hold both values. Each row of a block is one byte."""
    rows, columns = len(text) // BLOCK, width // BLOCK
    blocks = text.view(np.uint8)[: rows * BLOCK, :columns].reshape(rows, BLOCK, columns)
    return int(np.count_nonzero((blocks.max(axis=1) > 0) & (blocks.min(axis=1) < 0xFF)))
