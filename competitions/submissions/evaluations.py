"""Keeps evaluations and statuses in step with a phase's setups. Call these inside `changing`."""

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from competitions.catalog.models import Phase
from competitions.jobs.models import Job, Priority
from competitions.jobs.queueing import enqueue
from competitions.submissions.models import PENDING, Evaluation, Status, Submission

SCORE_JOB = "score"
RUN_JOB = "run_program"
# One whose quota is spent stays in the running, since a later setup may accept what this one does not.
SCORABLE = (Q(status__in=[*PENDING, Status.SCORED]) | Q(spent_quota=True)) & (
    Q(is_program=False) | Q(run__has_output=True)
)


def entries_of(phase: Phase) -> QuerySet[Submission]:
    """Every submission that is scored against this phase's truth."""
    original = phase.original
    return Submission.objects.filter(phase__in=[original.pk, *original.continuations.values_list("pk", flat=True)])


def request_evaluations(phase: Phase, submissions: QuerySet[Submission]) -> None:
    """Queue what these submissions lack under the phase's setup, and under the one that is being tried."""
    current, upcoming = _setups(phase)
    for setup, priority in [(current, Priority.UPLOAD), (upcoming, Priority.RESCORING)]:
        if setup:
            evaluated = Exists(Evaluation.objects.filter(submission=OuterRef("pk"), setup=setup))
            lacking = submissions.filter(SCORABLE, ~evaluated).order_by("pk").values_list("pk", flat=True)
            added = Evaluation.objects.bulk_create(Evaluation(submission_id=pk, setup_id=setup) for pk in lacking)
            enqueue(SCORE_JOB, [evaluation.pk for evaluation in added], priority=priority)


def follow_evaluations(phase: Phase, submissions: QuerySet[Submission]) -> None:
    """Give each submission that still counts the status of its evaluation under the phase's setup."""
    current, _ = _setups(phase)
    evaluation = Evaluation.objects.filter(submission=OuterRef("pk"), setup=current)
    submissions.filter(SCORABLE, Exists(evaluation)).update(status=Subquery(evaluation.values("status")))


def cancel_pending(evaluations: QuerySet[Evaluation]) -> None:
    pending = evaluations.filter(status__in=PENDING)
    Job.objects.filter(kind=SCORE_JOB, target__in=pending.values("pk")).delete()
    pending.update(status=Status.CANCELLED, finished_at=timezone.now())


def current_evaluation(submission: Submission) -> Evaluation | None:
    """The one that gave the submission its status: under the phase's setup or, if it was never rescored, its last."""
    untried = submission.evaluations.exclude(setup=submission.phase.original.next_setup_id)
    evaluations = untried.filter(status=submission.status).order_by("-pk")
    return evaluations.filter(setup=submission.phase.active_setup).first() or evaluations.first()


def _setups(phase: Phase) -> tuple[int | None, int | None]:
    # Read again: the pointers may have moved before the lock was taken.
    return Phase.objects.values_list("setup", "next_setup").get(pk=phase.continues_id or phase.pk)
