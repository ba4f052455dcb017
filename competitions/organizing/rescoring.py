"""Moving a phase to a new setup: score every entry under it in the background, then switch in one step."""

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from competitions.catalog.models import Phase, ScoringSetup
from competitions.catalog.models.competitions import changing
from competitions.jobs.models import Job, Priority, Queue
from competitions.jobs.queueing import enqueue
from competitions.submissions.evaluations import (
    RUN_JOB,
    SCORABLE,
    SCORE_JOB,
    cancel_pending,
    entries_of,
    follow_evaluations,
    request_evaluations,
)
from competitions.submissions.models import PENDING, Evaluation, Status, Submission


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
        cancel_pending(Evaluation.objects.filter(setup=old))
        Job.objects.filter(kind=SCORE_JOB, target__in=pending.values("pk")).update(priority=Priority.UPLOAD)
        # An entry that has shown its score keeps its place in the quota, and returns under a setup that accepts it.
        unscored = new.evaluations.exclude(status=Status.SCORED).values("submission")
        entries_of(phase).filter(status=Status.SCORED, pk__in=unscored).update(spent_quota=True)
        follow_evaluations(phase, entries_of(phase))


def discard(phase: Phase) -> None:
    """Stop a rescoring. The board stays as it is."""
    with changing(phase.competition_key):
        phase.refresh_from_db(fields=["setup", "next_setup"])
        cancel_pending(Evaluation.objects.filter(setup=phase.next_setup))
        phase.next_setup = None
        phase.save(update_fields=["next_setup"])


def failures(competition_id: int) -> QuerySet[Evaluation]:
    """Failed evaluations that still matter: under a setup in use or on trial, or the last word on their entry."""
    in_use = Q(setup=F("setup__phase__setup")) | Q(setup=F("setup__phase__next_setup"))
    later = Evaluation.objects.filter(submission=OuterRef("submission"), pk__gt=OuterRef("pk"))
    last_word = Q(submission__status=Status.FAILED) & ~Exists(later)
    failed = Evaluation.objects.filter(setup__phase__task__competition=competition_id, status=Status.FAILED)
    return failed.filter(in_use | last_word)


def try_again(competition_id: int, evaluations: QuerySet[Evaluation]) -> int:
    """Queue these of the competition's `failures` once more. Returns how many there were."""
    with changing(competition_id):
        runs = _run_again(evaluations.filter(status=Status.FAILED, submission__run__has_output=False))
        failed = list(evaluations.filter(status=Status.FAILED).select_related("setup__phase"))
        for phase in {evaluation.setup.phase for evaluation in failed}:
            _queue_again(phase, [evaluation for evaluation in failed if evaluation.setup.phase == phase])
    return runs + len(failed)


def _run_again(failed: QuerySet[Evaluation]) -> int:
    """These only record that a program's run failed. There is no output to score yet."""
    programs = list(failed.values_list("submission", flat=True))
    Evaluation.objects.filter(submission__in=programs).delete()
    Submission.objects.filter(pk__in=programs).update(status=Status.QUEUED)
    enqueue(RUN_JOB, programs, priority=Priority.ERRAND, queue=Queue.PROGRAMS)
    return len(programs)


def _queue_again(phase: Phase, failed: list[Evaluation]) -> None:
    for setup, priority in [(phase.setup_id, Priority.ERRAND), (phase.next_setup_id, Priority.RESCORING)]:
        ids = [evaluation.pk for evaluation in failed if evaluation.setup_id == setup]
        Evaluation.objects.filter(pk__in=ids).update(status=Status.QUEUED, errors=[], fault="", finished_at=None)
        enqueue(SCORE_JOB, ids, priority=priority)
    shown = [evaluation.submission_id for evaluation in failed if evaluation.setup_id != phase.next_setup_id]
    entries = entries_of(phase).filter(pk__in=shown)
    entries.filter(status=Status.FAILED).update(status=Status.QUEUED)
    request_evaluations(phase, entries)
