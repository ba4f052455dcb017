"""Whether two test sets have samples in common, and not just names or labels that agree by chance."""

import hashlib
import math
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
from msgspec import Struct

from evaluation.arrays import Ints
from evaluation.formats.names import EXTENSION
from evaluation.sample_truths import SampleTruth

# Unrelated sets are taken to overlap less often than this.
FALSE_ALARM_RATE = 1e-4
# Above this share of agreements, one set's labels give away the other's, whatever the cause.
NEARLY_ALL = 0.9
# Two large sets have a few equal boxes by chance.
LEAST_SHARE_OF_SHAPES = 0.005


class Digests(Struct):
    """64-bit digests of a set's samples, in the natural order of their names. `shapes` covers those with boxes."""

    paths: Ints
    stems: Ints
    truths: Ints
    shapes: Ints
    # Fewer agreements than this count for nothing.
    least: int = 1

    @classmethod
    def of(cls, names: Sequence[str], truths: Sequence[SampleTruth], *, least: int = 1) -> "Digests":
        paths = [EXTENSION.sub("", name.casefold().replace("\\", "/")) for name in names]
        order = sorted(range(len(paths)), key=lambda row: (len(paths[row]), paths[row]))
        return cls(
            paths=_digests(paths[row] for row in order),
            stems=_digests(paths[row].rpartition("/")[2] for row in order),
            truths=_digests((truths[row].text.casefold(), truths[row].boxes) for row in order),
            # Several boxes identify a picture whatever is written in them. One needs its text.
            shapes=_digests(each if len(each.boxes) == 1 else each.boxes for each in truths if each.boxes),
            least=least,
        )


def overlap(one: Digests, other: Digests) -> bool:
    return (
        _are_equal(one, other)
        or _share_shapes(one.shapes, other.shapes)
        or _agree(one, other, *_common(one.stems, other.stems))
        or _agree(one, other, *_common(one.paths, other.paths))
    )


def _are_equal(one: Digests, other: Digests) -> bool:
    return len(one.stems) > 0 and np.array_equal(np.sort(one.stems - one.truths), np.sort(other.stems - other.truths))


def _share_shapes(one: Ints, other: Ints) -> bool:
    return len(_common(one, other)[0]) > LEAST_SHARE_OF_SHAPES * min(len(one), len(other))


def _agree(one: Digests, other: Digests, rows: Ints, other_rows: Ints) -> bool:
    """Whether the samples in these rows, which have the same names, have the same truth too often for chance."""
    ours, theirs = one.truths[rows], other.truths[other_rows]
    common, agreed = len(rows), int((ours == theirs).sum())
    if agreed < min(one.least, other.least):
        return False
    # How often samples of different names agree. It is never taken to be impossible.
    other_pairs = len(one.truths) * len(other.truths) - common
    chance = (_equal_pairs(one.truths, other.truths) - agreed + 0.01) / other_pairs
    if agreed < NEARLY_ALL * common:
        # Sets that are both numbered class by class agree often, and then so does each sample with the next one.
        neighbours = int((ours[1:] == theirs[:-1]).sum() + (ours[:-1] == theirs[1:]).sum())
        chance = max(chance, neighbours / (2 * (common - 1)))
    return agreed / common > chance and _surprise(agreed, common, chance) > -math.log(FALSE_ALARM_RATE)


def _surprise(hits: int, tries: int, chance: float) -> float:
    """Minus the logarithm of Chernoff's bound on the probability of so many hits."""
    outcomes = [(hits, chance), (tries - hits, 1 - chance)]
    return sum(count * math.log(count / (tries * probability)) for count, probability in outcomes if count)


def _equal_pairs(one: Ints, other: Ints) -> int:
    ordered = np.sort(other)
    return int((np.searchsorted(ordered, one, "right") - np.searchsorted(ordered, one)).sum())


def _common(one: Ints, other: Ints) -> tuple[Ints, Ints]:
    """The rows of the values that each has exactly once, in the order of the first."""
    rows, other_rows = _single_rows(one), _single_rows(other)
    _, ours, theirs = np.intersect1d(one[rows], other[other_rows], assume_unique=True, return_indices=True)
    order = np.argsort(rows[ours])
    return rows[ours][order], other_rows[theirs][order]


def _single_rows(values: Ints) -> Ints:
    _, rows, counts = np.unique(values, return_index=True, return_counts=True)
    return rows.compress(counts == 1)


def _digests(values: Iterable[object]) -> Ints:
    encode = msgspec.msgpack.Encoder().encode
    return np.frombuffer(b"".join(hashlib.blake2b(encode(value), digest_size=8).digest() for value in values), "<i8")
