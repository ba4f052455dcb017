"""How a phase's images fit its truth. A worker finds out, since a set may hold 300,000 files."""

from collections.abc import Sequence

import numpy as np

from competitions.catalog.images.archives import ImageArchive
from competitions.catalog.images.matching import image_rows
from competitions.catalog.models import ImageReport, Phase
from competitions.catalog.models.competitions import lock_competition
from competitions.catalog.prepared import prepare
from competitions.jobs.models import Priority
from competitions.jobs.queueing import enqueue
from evaluation.arrays import Bools
from evaluation.findings import Refusal
from evaluation.formats.names import AMBIGUOUS

INDEX_JOB = "index_images"
LISTED_NAMES = 100


def current_report(phase: Phase) -> ImageReport | None:
    """None without images or truth, and until a worker has made it. If it is missing, this queues the job."""
    subject = subject_of(phase.original)
    if not subject:
        return None
    report: ImageReport | None = getattr(phase.original, "image_report", None)
    if report and report.subject == subject:
        return report
    enqueue(INDEX_JOB, [phase.original.pk], priority=Priority.ERRAND)
    return None


def subject_of(phase: Phase) -> str:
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
        names, rows = archive.listing().names, image_rows(archive, truth)
        rows_to_be = image_rows(archive, prepare(phase.next_setup).truth) if phase.next_setup else rows
    except Refusal as refusal:
        return ImageReport(problem=str(refusal))
    has_image = rows >= 0
    every_row = np.arange(len(names))
    is_extra = ~np.isin(every_row, rows)
    # The image that a sample lacks may be in the set under another name.
    is_known = has_image.all() and (rows_to_be >= 0).all()
    return ImageReport(
        matched=int(has_image.sum()),
        lacking=int((~has_image).sum()),
        extra=int(is_extra.sum()),
        lacking_names=_first(truth.samples, ~has_image),
        ambiguous_names=_first(truth.samples, rows == AMBIGUOUS),
        extra_names=_first(names, is_extra),
        used=np.packbits(~is_extra | np.isin(every_row, rows_to_be)).tobytes() if is_known else b"",
    )


def save_report(phase: Phase, report: ImageReport) -> None:
    report.phase, report.subject = phase, subject_of(phase)
    with lock_competition(phase.competition_id):
        ImageReport.objects.filter(phase=phase).delete()
        report.save()


def _first(names: Sequence[str], chosen: Bools) -> list[str]:
    return [names[index] for index in np.flatnonzero(chosen)[:LISTED_NAMES]]
