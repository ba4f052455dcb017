"""What workers find out about an image set, which may hold 300,000 files: how it fits the truth, and its digests."""

import math
import time
from collections.abc import Sequence
from itertools import chain
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

from competitions.catalog.images.archives import IMAGE_NAME, ImageArchive, sample_rows
from competitions.catalog.images.leaks import leak_in
from competitions.catalog.images.pictures import DIGEST_BYTES, decode
from competitions.catalog.models import ImageIndex, ImageReport, ImageSet, Phase, lock_competition
from competitions.catalog.prepared import prepare
from competitions.jobs.models import Priority
from competitions.jobs.queueing import enqueue
from evaluation.arrays import Bools, Ints
from evaluation.findings import Refusal
from evaluation.formats.names import AMBIGUOUS
from evaluation.limits import MEGABYTE
from evaluation.programs.metadata import UnknownImage, without_metadata

INDEX_JOB = "index_images"
LISTED_NAMES = 100

DIGEST_JOB = "digest_images"
KEPT_BYTES = 64 * MEGABYTE


def current_report(phase: Phase) -> ImageReport | None:
    """None without images or truth, and until a worker has made it. If it is missing, this queues the job."""
    subject = _subject_of(phase.original)
    if not subject:
        return None
    report: ImageReport | None = getattr(phase.original, "image_report", None)
    if report and report.subject == subject:
        return report
    enqueue(INDEX_JOB, [phase.original.pk], priority=Priority.NORMAL)
    return None


def _subject_of(phase: Phase) -> str:
    if not (phase.images and phase.setup_id):
        return ""
    images = f"{ImageArchive.of(phase.images).key} {phase.images.scanned_at.timestamp()}"
    return f"{images} {phase.setup_id} {phase.next_setup_id}"


def compare(phase: Phase) -> ImageReport:
    """An unsaved report, for a phase with images and truth."""
    assert phase.images and phase.setup
    archive = ImageArchive.of(phase.images)
    try:
        truth = prepare(phase.setup).truth
        names, rows = archive.listing().names, sample_rows(archive, truth)
        rows_to_be = sample_rows(archive, prepare(phase.next_setup).truth) if phase.next_setup else rows
        leak = leak_in(phase, rows) if phase.task.takes_programs else ""
    except Refusal as refusal:
        return ImageReport(problem=str(refusal))
    first_rows = np.array([files[0] for files in rows], np.int64)
    used, used_next = (np.fromiter(chain.from_iterable(each), np.int64) for each in (rows, rows_to_be))
    has_image = first_rows >= 0
    every_row = np.arange(len(names))
    is_extra = ~np.isin(every_row, used)
    # The image that a sample lacks may be in the set under another name.
    is_known = has_image.all() and (used_next >= 0).all()
    return ImageReport(
        problem=leak,
        matched=int(has_image.sum()),
        lacking=int((~has_image).sum()),
        extra=int(is_extra.sum()),
        lacking_names=_first(truth.samples, ~has_image),
        ambiguous_names=_first(truth.samples, first_rows == AMBIGUOUS),
        extra_names=_first(names, is_extra),
        used=np.packbits(~is_extra | np.isin(every_row, used_next)).tobytes() if is_known else b"",
    )


def save_report(phase: Phase, report: ImageReport) -> None:
    report.phase, report.subject = phase, _subject_of(phase)
    with lock_competition(phase.competition_id):
        ImageReport.objects.filter(phase=phase).delete()
        report.save()


def _first(names: Sequence[str], chosen: Bools) -> list[str]:
    return [names[index] for index in np.flatnonzero(chosen)[:LISTED_NAMES]]


def current_index(image_set: ImageSet) -> ImageIndex | None:
    """None until a worker has finished it or given up. Until then, this queues the job."""
    index: ImageIndex | None = getattr(image_set, "index", None)
    is_begun = index and index.subject == ImageArchive.of(image_set).key
    if index and is_begun and (index.is_complete or index.problem):
        return index
    # Most sets need one turn, and their pictures should not wait for a long rescoring.
    enqueue(DIGEST_JOB, [image_set.pk], priority=Priority.RESCORING if is_begun else Priority.NORMAL)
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
    """It can take minutes, so it stops and goes on. Two workers may do it at once, so each saves all the digests."""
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
    """Its digest, and whether its pixels can be decoded and its metadata taken out."""
    try:
        content = image_archive.read(row)
    except Refusal:
        return bytes(DIGEST_BYTES), False
    decoded, name = decode(content), image_archive.listing().names[row]
    try:
        without_metadata(content, name)
    except UnknownImage:
        return decoded.digest, False
    return decoded.digest, not (decoded.is_damaged and IMAGE_NAME.search(name))
