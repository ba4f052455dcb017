"""Which image is each sample's."""

import hashlib
from collections.abc import Sequence
from functools import partial
from threading import Lock

import msgspec
from cachetools import LRUCache, cached
from msgspec import Struct

from competitions.catalog.host_cache import cached_file
from competitions.catalog.images.archives import KEPT_IN_MEMORY, ImageArchive
from evaluation.arrays import Ints
from evaluation.image_names import find_images, sample_images
from evaluation.packing import pack, unpack
from evaluation.protocol import Truth


class Rows(Struct):
    rows: Ints


def image_rows(archive: ImageArchive, truth: Truth) -> Ints:
    """Each sample's row in the listing, as `match` gives it."""
    return sample_images(truth, partial(match, archive))


def match(archive: ImageArchive, names: Sequence[str]) -> Ints:
    """Each name's row in the listing: UNKNOWN if no image fits it, and AMBIGUOUS if several fit equally well.

    The list must not change afterwards. Raises Refusal.
    """
    return _remembered(archive, names)[0]


@cached(LRUCache(KEPT_IN_MEMORY), key=lambda archive, names: (archive, id(names)), lock=Lock())
def _remembered(archive: ImageArchive, names: Sequence[str]) -> tuple[Ints, Sequence[str]]:
    """A page asks once for each picture, with the same list. Keeping the list keeps its id from being used again."""
    digest = hashlib.sha256(msgspec.msgpack.encode([archive.key, names])).hexdigest()
    file = cached_file(
        f"images-matched-{digest}", lambda copy: copy.write(pack(Rows(find_images(archive.listing().names, names))))
    )
    return unpack(file.read_bytes(), Rows).rows, names
