"""Moving a phase to a new setup: score every entry under it in the background, then switch in one step."""

from django.utils import timezone

from competitions.catalog.models import Phase, ScoringSetup
from competitions.catalog.models.competitions import changing
from competitions.jobs.models import Job, Priority
from competitions.submissions.evaluations import (
    SCORABLE,
    SCORE_JOB,
    entries_of,
    follow_evaluations,
    request_evaluations,
)
from competitions.submissions.models import PENDING, Evaluation, Status


class NotReady(Exception):
    """The text tells the organizer why the board cannot switch."""


def adopt(phase: Phase, setup: ScoringSetup) -> None:
    """Use the setup at once if there is nothing to rescore, or else begin rescoring under it."""
    with changing(phase.competition_key):
        discard(phase)
        if entries_of(phase).filter(SCORABLE).exists():
            phase.next_setup = setup
        else:
            phase.setup = setup
        phase.save(update_fields=["setup", "next_setup"])
        request_evaluations(phase, entries_of(phase))


def switch(phase: Phase) -> None:
    """Put the rescored board in place. Uploads that came in meanwhile join it as they are scored. Raises NotReady."""
    with changing(phase.competition_key):
        phase.refresh_from_db(fields=["setup", "next_setup"])
        old, new = phase.setup, phase.next_setup
        if not new:
            raise NotReady("No rescoring is under way.")
        pending = new.evaluations.filter(status__in=PENDING)
        if pending.filter(submission__received_at__lt=new.created_at).exists():
            raise NotReady("Rescoring has not finished.")
        phase.setup, phase.next_setup = new, None
        phase.save(update_fields=["setup", "next_setup"])
        _cancel_pending(old)
        Job.objects.filter(kind=SCORE_JOB, target__in=pending.values("pk")).update(priority=Priority.UPLOAD)
        follow_evaluations(phase, entries_of(phase))


def discard(phase: Phase) -> None:
    """Stop a rescoring. The board stays as it is."""
    with changing(phase.competition_key):
        phase.refresh_from_db(fields=["setup", "next_setup"])
        _cancel_pending(phase.next_setup)
        phase.next_setup = None
        phase.save(update_fields=["next_setup"])


def _cancel_pending(setup: ScoringSetup | None) -> None:
    pending = Evaluation.objects.filter(setup=setup, status__in=PENDING)
    Job.objects.filter(kind=SCORE_JOB, target__in=pending.values("pk")).delete()
    pending.update(status=Status.CANCELLED, finished_at=timezone.now())
