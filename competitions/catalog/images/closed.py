"""The pictures of the site's closed test sets, known by content in whatever set they turn up."""

from dataclasses import dataclass
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from django.db.models import Q, QuerySet
from django.utils import timezone

from competitions.catalog.images.indexing import (
    KEPT_BYTES,
    compare,
    current_index,
    current_report,
    digests_in,
    extend_index,
    save_report,
)
from competitions.catalog.models import Accepts, Competition, ImageIndex, Phase
from evaluation.arrays import Ints


@dataclass(frozen=True)
class ClosedImages:
    """Those that one competition must not show. Never name another competition's phase to its organizers."""

    # Each phase with a closed set, the competition's own first, and its digests in order.
    sets: list[tuple[Phase, Ints]]
    # Until its organizers' closed sets have been indexed, any picture may be one of theirs.
    is_complete: bool

    def phase_with(self, digests: Ints) -> Phase | None:
        """One whose closed set has any of these pictures."""
        for phase, closed in self.sets:
            if (np.searchsorted(closed, digests) != np.searchsorted(closed, digests, "right")).any():
                return phase
        return None


def closed_images(competition_id: int) -> ClosedImages:
    """It also queues jobs for the sets that are not indexed yet."""
    sets, is_complete = [], True
    related = set(_related_to(competition_id).values_list("pk", flat=True))
    for phase in sorted(_closed_phases_for(competition_id), key=lambda phase: phase.competition_id != competition_id):
        assert phase.images
        index, report = current_index(phase.images), current_report(phase)
        if index:
            sets.append((phase, _closed_digests(index, bytes(report.used) if report else b"")))
        # No large or broken set may stop other organizers' competitions.
        is_awaited = not index and phase.competition_id in related
        if is_awaited or (index and index.problem and phase.competition_id == competition_id):
            is_complete = False
    return ClosedImages(sets, is_complete)


def unreleased_archives(competition_id: int) -> set[str]:
    """The SHA-256 of each zip that holds the closed set of a phase that has yet to close."""
    phases, now = _closed_phases_for(competition_id), timezone.now()
    archives = (phase.images and phase.images.archive for phase in phases if not phase.has_closed_by(now))
    return {archive.sha256 for archive in archives if archive}


def request_closed_indexes() -> None:
    for phase in _closed_phases():
        assert phase.images
        current_index(phase.images)
        current_report(phase)


def finish_closed_indexes(competition_id: int) -> None:
    """Do the workers' part here and now, for a job that cannot go on without it."""
    for phase in _closed_phases_for(competition_id):
        assert phase.images
        if not current_index(phase.images):
            extend_index(phase.images)
        if phase.competition_id == competition_id and phase.setup_id and not current_report(phase):
            save_report(phase, compare(phase))


def _closed_phases() -> QuerySet[Phase]:
    phases = Phase.objects.filter(is_trial=False, continues=None, task__accepts=Accepts.PROGRAMS).exclude(images=None)
    return phases.select_related("task", "images__archive", "images__index", "image_report").defer(
        "images__index__digests"
    )


def _closed_phases_for(competition_id: int) -> QuerySet[Phase]:
    """Other organizers' drafts do not count: one that tries out a public data set would take it from everyone."""
    is_related = Q(task__competition__in=_related_to(competition_id))
    return _closed_phases().filter(is_related | Q(task__competition__published=True))


def _related_to(competition_id: int) -> QuerySet[Competition]:
    """The competition, those that share an organizer with it, and those that only the operator runs."""
    organizers = Competition.objects.filter(pk=competition_id).values("organizers")
    return Competition.objects.filter(Q(pk=competition_id) | Q(organizers__in=organizers) | Q(organizers=None))


@cached(
    LRUCache(KEPT_BYTES, lambda digests: digests.nbytes + 1),
    key=lambda index, used: (index.pk, index.subject, used),
    lock=Lock(),
)
def _closed_digests(index: ImageIndex, used: bytes) -> Ints:
    """A set may hold a trial's images too. All of it is closed until it is known which are the phase's."""
    digests = digests_in(index)
    is_used = np.unpackbits(np.frombuffer(used, np.uint8), count=len(digests)).astype(bool)
    return np.sort(digests[is_used] if used else digests)
