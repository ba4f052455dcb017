"""Rows that lie in runs of unequal length, such as the points of outlines or the words of images."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from evaluation.arrays import Ints


def offsets_of(lengths: Ints) -> Ints:
    """Where each run starts, and where the last one ends."""
    return np.concatenate(([0], np.cumsum(lengths)))


def expand(starts: Ints, lengths: Ints) -> Ints:
    """`range(start, start + length)` for each run, joined."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def slices_of_about(total: int, lengths: Ints) -> Iterator[slice]:
    """Cuts runs into slices that hold about `total` rows, and at least one run."""
    block = offsets_of(lengths)[:-1] // total
    cuts = np.flatnonzero(np.diff(block, prepend=-1)).tolist()
    return (slice(start, stop) for start, stop in pairwise([*cuts, len(lengths)]))


def groups(keys: Ints) -> Iterator[Ints]:
    """The rows that share each key."""
    order = np.argsort(keys, kind="stable")
    return filter(len, np.split(order, np.flatnonzero(np.diff(keys[order])) + 1))


def blocks(rows: Ints, size: int) -> Iterator[Ints]:
    """Small blocks keep the temporary arrays of a formula in the processor's cache."""
    return (rows[start : start + size] for start in range(0, len(rows), size))
