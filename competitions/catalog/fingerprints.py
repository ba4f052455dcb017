"""Telling that two setups share truth, in whole or in part, however it is packed, named or ordered."""

import hashlib
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from threading import Lock

import msgspec
import numpy as np
from cachetools import LRUCache, cached
from msgspec import Struct

from competitions.catalog.host_cache import cached_file
from competitions.catalog.models import ScoringSetup
from competitions.catalog.prepared import RELEASE, Prepared, prepare
from evaluation.arrays import Ints
from evaluation.findings import Refusal
from evaluation.formats.names import EXTENSION
from evaluation.packing import pack, unpack
from evaluation.sample_truths import SampleTruth

KEPT_COMPARISONS = 10_000
CELL = re.compile(r"[^\s,;|:\"']+")
# Files that Rubric does not parse may have a few lines in common that are not truth.
LEAST_LINES = 3
LEAST_SHARE_OF_LINES = 0.05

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
            paths=_short_digests(paths[row] for row in order),
            stems=_short_digests(paths[row].rpartition("/")[2] for row in order),
            truths=_short_digests((truths[row].text.casefold(), truths[row].boxes) for row in order),
            # Several boxes identify a picture whatever is written in them. One needs its text.
            shapes=_short_digests(each if len(each.boxes) == 1 else each.boxes for each in truths if each.boxes),
            least=least,
        )


def fingerprint_files(prepared: Prepared) -> str:
    """A digest of the files' contents, which is the same under any protocol and options."""
    return _digest("".join(sorted(_digest(content) for _, content in prepared.read_truth_files())).encode())


def share_truth(one: ScoringSetup, other: ScoringSetup) -> bool:
    """The first time, it reads both truths. So ask once before taking a competition's lock."""
    return bool(set(one.fingerprints) & set(other.fingerprints)) or _setups_overlap(*sorted([one, other], key=_key))


def _key(*setups: ScoringSetup) -> tuple[str, ...]:
    return tuple(str(setup.cache_key) for setup in setups)


@cached(LRUCache(KEPT_COMPARISONS), key=_key, lock=Lock())
def _setups_overlap(one: ScoringSetup, other: ScoringSetup) -> bool:
    try:
        return overlap(_sample_digests(one), _sample_digests(other))
    except Refusal:
        # Its protocol is gone, or no longer reads it.
        return False


def _sample_digests(setup: ScoringSetup) -> Digests:
    prepared = prepare(setup)
    name = f"sample-digests-{setup.cache_key}-{RELEASE}-{prepared.protocol.version}"
    return unpack(cached_file(name, lambda target: target.write(pack(_digested(prepared)))).read_bytes(), Digests)


def _digested(prepared: Prepared) -> Digests:
    if declared := prepared.protocol.sample_truths(prepared.truth):
        return Digests.of(prepared.truth.samples, declared)
    found = [sample for file in prepared.read_truth_files() for sample in _likely_samples(*file)]
    least = max(LEAST_LINES, int(LEAST_SHARE_OF_LINES * len(found)))
    return Digests.of([name for name, _ in found], [SampleTruth(text) for _, text in found], least=least)


def _likely_samples(name: str, content: bytes) -> Iterator[tuple[str, str]]:
    """Guess the samples of truth that Rubric does not parse: the whole file, and each line under its first cell."""
    yield name, _digest(content)
    # Only equality matters here, and Latin-1 keeps every byte.
    for line in [] if b"\0" in content else content.splitlines()[1:]:
        cells = CELL.findall(line.decode("latin-1"))
        if len(cells) > 1:
            yield f"{name}/{cells[0]}", " ".join(cells[1:])


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def overlap(one: Digests, other: Digests) -> bool:
    """Whether they have samples in common, and not just names or labels that agree by chance."""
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


def _short_digests(values: Iterable[object]) -> Ints:
    encode = msgspec.msgpack.Encoder().encode
    return np.frombuffer(b"".join(hashlib.blake2b(encode(value), digest_size=8).digest() for value in values), "<i8")
