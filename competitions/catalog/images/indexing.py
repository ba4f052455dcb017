"""The digests of a set's pictures. Decoding 300,000 files takes minutes, so the work can stop and go on."""

import math
import time
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

from competitions.catalog.images.archives import ImageArchive
from competitions.catalog.images.coverage import LISTED_NAMES
from competitions.catalog.images.pictures import DIGEST_BYTES, digest_of
from competitions.catalog.models import ImageIndex, ImageSet
from competitions.jobs.models import Priority
from competitions.jobs.queueing import enqueue
from evaluation.arrays import Ints
from evaluation.findings import Refusal
from evaluation.limits import MEGABYTE
from evaluation.programs.metadata import UnknownImage, without_metadata

DIGEST_JOB = "digest_images"
KEPT_BYTES = 64 * MEGABYTE


def current_index(image_set: ImageSet) -> ImageIndex | None:
    """None until a worker has finished it or given up. Until then, this queues the job."""
    index: ImageIndex | None = getattr(image_set, "index", None)
    is_begun = index and index.subject == ImageArchive.of(image_set).key
    if index and is_begun and (index.is_complete or index.problem):
        return index
    # Most sets need one turn, and their pictures should not wait for a long rescoring.
    enqueue(DIGEST_JOB, [image_set.pk], priority=Priority.RESCORING if is_begun else Priority.ERRAND)
    return None


@cached(
    LRUCache(KEPT_BYTES, lambda digests: digests.nbytes + 1), key=lambda index: (index.pk, index.subject), lock=Lock()
)
def digests_in(index: ImageIndex) -> Ints:
    """Of a current index, by row of the listing. Those of one with a problem end early."""
    return as_numbers(bytes(index.digests))


def as_numbers(digests: bytes) -> Ints:
    return np.frombuffer(digests, "<i8")


def extend_index(image_set: ImageSet, *, seconds: float = math.inf) -> None:
    """Two workers may do this at once, so each saves all the digests, not just its new ones."""
    image_archive, ends = ImageArchive.of(image_set), time.monotonic() + seconds
    ImageIndex.objects.filter(image_set=image_set).exclude(subject=image_archive.key).delete()
    index, _ = ImageIndex.objects.get_or_create(image_set=image_set, defaults={"subject": image_archive.key})
    if index.is_complete or index.problem:
        return
    digests = bytearray(index.digests)
    try:
        names = image_archive.listing().names
        for row in range(len(digests) // DIGEST_BYTES, len(names)):
            digest, is_known = _examine(image_archive, row)
            digests += digest
            if not is_known:
                index.unknown += 1
                index.unknown_names = [*index.unknown_names, names[row]][:LISTED_NAMES]
            if time.monotonic() > ends:
                break
        index.is_complete = len(digests) == DIGEST_BYTES * len(names)
    except Refusal as refusal:
        index.problem = str(refusal)
    found = {name: getattr(index, name) for name in ("is_complete", "problem", "unknown", "unknown_names")}
    unfinished = ImageIndex.objects.filter(pk=index.pk, subject=image_archive.key, is_complete=False, problem="")
    unfinished.update(digests=bytes(digests), **found)


def _examine(image_archive: ImageArchive, row: int) -> tuple[bytes, bool]:
    """Its digest, and whether a program can be given it."""
    try:
        content = image_archive.read(row)
    except Refusal:
        return bytes(DIGEST_BYTES), False
    try:
        without_metadata(content)
    except UnknownImage:
        return digest_of(content), False
    return digest_of(content), True
