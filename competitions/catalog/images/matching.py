"""Which image is each sample's."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from threading import Lock

import msgspec
import numpy as np
from cachetools import LRUCache, cached
from msgspec import Struct

from competitions.catalog.host_cache import cached_file
from competitions.catalog.images.archives import KEPT_IN_MEMORY, ImageArchive
from evaluation.arrays import Ints
from evaluation.formats.names import AMBIGUOUS, UNKNOWN, SampleIndex
from evaluation.packing import pack, unpack
from evaluation.protocol import Truth


class Rows(Struct):
    rows: Ints


def image_rows(archive: ImageArchive, truth: Truth) -> Ints:
    """By the truth's `image_names`, if it has that field, or by its samples if more of those fit. Raises Refusal."""
    by_sample = match(archive, truth.samples)
    file_names = getattr(truth, "image_names", [])
    if not any(file_names):
        return by_sample
    # One way for the whole set, since a sample's id may be the name of another sample's file.
    return max(match(archive, file_names), by_sample, key=lambda rows: int((rows >= 0).sum()))


def match(archive: ImageArchive, names: Sequence[str]) -> Ints:
    """Each name's row in the listing: UNKNOWN if no image fits it, and AMBIGUOUS if several fit equally well.

    The list must not change afterwards. Raises Refusal.
    """
    return _remembered(archive, names)[0]


@cached(LRUCache(KEPT_IN_MEMORY), key=lambda archive, names: (archive, id(names)), lock=Lock())
def _remembered(archive: ImageArchive, names: Sequence[str]) -> tuple[Ints, Sequence[str]]:
    """A page asks once for each picture, with the same list. Keeping the list keeps its id from being used again."""
    digest = hashlib.sha256(msgspec.msgpack.encode([archive.key, names])).hexdigest()
    file = cached_file(f"images-matched-{digest}", lambda copy: copy.write(pack(_rows(archive.listing().names, names))))
    return unpack(file.read_bytes(), Rows).rows, names


def _rows(images: list[str], samples: Sequence[str]) -> Rows:
    """Several samples may name one image, as the questions on a page do."""
    names = list(dict.fromkeys(samples))
    fitting = defaultdict(list)
    for row, found in enumerate(SampleIndex(names).find(images).tolist() if images else []):
        if found >= 0:
            fitting[names[found]].append(row)
    best = {name: rows[0] if len(rows) == 1 else _best(name, rows, images) for name, rows in fitting.items()}
    return Rows(np.array([best.get(sample, UNKNOWN) for sample in samples], np.int64))


def _best(sample: str, candidates: list[int], images: list[str]) -> int:
    """Of `train/1.jpg` and `test/1.jpg`, the one whose folders and extension agree with the sample's."""
    [best] = SampleIndex([images[row] for row in candidates]).find([sample]).tolist()
    return candidates[best] if best >= 0 else AMBIGUOUS
