"""Which image is each sample's."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import msgspec
import numpy as np
from msgspec import Struct

from competitions.catalog.host_cache import cached_file
from competitions.catalog.images.shelves import Listing, Shelf
from evaluation.arrays import Ints
from evaluation.formats.names import AMBIGUOUS, UNKNOWN, SampleIndex
from evaluation.packing import pack, unpack

KEPT_IN_MEMORY = 4


class Rows(Struct):
    rows: Ints


@dataclass(frozen=True)
class Match:
    listing: Listing
    # Each sample's row in the listing. UNKNOWN if no image fits it, and AMBIGUOUS if several fit equally well.
    rows: Ints


def match(shelf: Shelf, samples: Sequence[str]) -> Match:
    """Raises Refusal."""
    listing = _listing(shelf)
    digest = hashlib.sha256(msgspec.msgpack.encode([shelf.key, samples])).hexdigest()
    cached = cached_file(f"images-matched-{digest}", lambda target: target.write(pack(_rows(listing.names, samples))))
    return Match(listing, unpack(cached.read_bytes(), Rows).rows)


@lru_cache(maxsize=KEPT_IN_MEMORY)
def _listing(shelf: Shelf) -> Listing:
    return shelf.listing()


def _rows(images: list[str], samples: Sequence[str]) -> Rows:
    fitting = defaultdict(list)
    for row, sample in enumerate(SampleIndex(samples).find(images).tolist() if images else []):
        if sample >= 0:
            fitting[sample].append(row)
    rows = np.full(len(samples), UNKNOWN)
    for sample, candidates in fitting.items():
        rows[sample] = candidates[0] if len(candidates) == 1 else _best(samples[sample], candidates, images)
    return Rows(rows)


def _best(sample: str, candidates: list[int], images: list[str]) -> int:
    """Of `train/1.jpg` and `test/1.jpg`, the one whose folders and extension agree with the sample's."""
    [best] = SampleIndex([images[row] for row in candidates]).find([sample]).tolist()
    return candidates[best] if best >= 0 else AMBIGUOUS
