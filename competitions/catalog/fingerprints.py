"""Telling that two setups share truth, in whole or in part, however it is packed, named or ordered."""

import hashlib
import re
from collections.abc import Iterator
from threading import Lock

from cachetools import LRUCache, cached

from competitions.catalog.host_cache import cached_file
from competitions.catalog.models import ScoringSetup
from competitions.catalog.overlap import Digests, overlap
from competitions.catalog.prepared import RELEASE, Prepared, prepare
from evaluation.findings import Refusal
from evaluation.packing import pack, unpack
from evaluation.sample_truths import SampleTruth

KEPT_COMPARISONS = 10_000
CELL = re.compile(r"[^\s,;|:\"']+")
# Files that Rubric does not parse may have a few lines in common that are not truth.
LEAST_LINES = 3
LEAST_SHARE_OF_LINES = 0.05


def fingerprint_files(prepared: Prepared) -> str:
    """A digest of the files' contents, which is the same under any protocol and options."""
    return _digest("".join(sorted(_digest(content) for _, content in prepared.read_truth_files())).encode())


def share_truth(one: ScoringSetup, other: ScoringSetup) -> bool:
    """The first time, it reads both truths. So ask once before taking a competition's lock."""
    return bool(set(one.fingerprints) & set(other.fingerprints)) or _overlap(*sorted([one, other], key=_key))


def _key(*setups: ScoringSetup) -> tuple[str, ...]:
    return tuple(str(setup.cache_key) for setup in setups)


@cached(LRUCache(KEPT_COMPARISONS), key=_key, lock=Lock())
def _overlap(one: ScoringSetup, other: ScoringSetup) -> bool:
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
