"""How a phase's images fit its truth. A worker finds out, since a set may hold 300,000 files."""

from collections.abc import Sequence

import numpy as np

from competitions.catalog.images.matching import images_of
from competitions.catalog.images.shelves import Shelf
from competitions.catalog.models import Accepts, ImageReport, Phase
from competitions.catalog.prepared import prepare
from competitions.jobs.models import Priority
from competitions.jobs.queueing import enqueue
from evaluation.arrays import Bools
from evaluation.findings import Refusal
from evaluation.formats.names import AMBIGUOUS
from evaluation.protocol import Truth

INDEX_JOB = "index_images"
LISTED_NAMES = 100


def current_report(phase: Phase) -> ImageReport | None:
    """None without images or truth, and until a worker has made it. Asking is what sets the worker to it."""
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
    return f"{Shelf.of(phase.images).key} {phase.images.scanned_at.timestamp()} {phase.setup_id}"


def compare(shelf: Shelf, truth: Truth) -> ImageReport:
    """An unsaved report, with no phase yet."""
    try:
        matched = images_of(shelf, truth)
    except Refusal as refusal:
        return ImageReport(problem=str(refusal))
    has_image = matched.rows >= 0
    is_extra = np.ones(len(matched.listing.names), dtype=bool)
    is_extra[matched.rows[has_image]] = False
    return ImageReport(
        matched=int(has_image.sum()),
        lacking=int((~has_image).sum()),
        extra=int(is_extra.sum()),
        lacking_names=_first(truth.samples, ~has_image),
        ambiguous_names=_first(truth.samples, matched.rows == AMBIGUOUS),
        extra_names=_first(matched.listing.names, is_extra),
    )


def closed_phase_with_same_images(trial: Phase, truth: Truth) -> Phase | None:
    """A trial's log could carry out any image that its program is shown. Raises Refusal."""
    assert trial.images, "Only a phase with images can share them."
    shelf = Shelf.of(trial.images)
    shown = images_of(shelf, truth).rows
    for phase in trial.images.phases.filter(is_trial=False, task__accepts=Accepts.PROGRAMS):
        if phase.setup and np.isin(images_of(shelf, prepare(phase.setup).truth).rows, shown[shown >= 0]).any():
            return phase
    return None


def _first(names: Sequence[str], chosen: Bools) -> list[str]:
    return [names[index] for index in np.flatnonzero(chosen)[:LISTED_NAMES]]
