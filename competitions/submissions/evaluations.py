"""Keeps evaluations and statuses in step with a phase's setups.

The functions that write need `lock_competition`, and take at most a batch of entries. Rows are fetched by entry and
filtered in Python: asked to filter by a new setup, a database with old statistics would scan the whole table.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from competitions.catalog.models import Phase, ScoringSetup, Task, lock_competition
from competitions.jobs.models import Job, Priority, Queue
from competitions.jobs.queueing import enqueue
from competitions.submissions.finals import record_finals
from competitions.submissions.models import HAS_ANSWERS, PENDING, Evaluation, Status, Submission
from competitions.submissions.quotas import readmit
from competitions.submissions.retention import FILES_REMOVED

SCORE_JOB = "score"
RUN_JOB = "run_program"
UPDATE_JOB = "update_entries"
BATCH = 500
# Entries that rejoin a board within the switch to a new setup. Any further ones follow with their batch.
MOST_RETURNING = 500
# An entry that has spent quota is scored under each new setup, which may accept what the last one rejected.
SCORABLE = (Q(status__in=[*PENDING, Status.SCORED]) | Q(spent_quota=True)) & ~Q(status=Status.CANCELLED) & HAS_ANSWERS
# These are tried again when the truth or the options change, since those may have caused the rejection.
REFUSED = Q(~FILES_REMOVED, status=Status.REJECTED) & HAS_ANSWERS


class Setups(NamedTuple):
    current: int | None
    # An organizer's rescoring.
    upcoming: int | None
    # An upgrade's rescoring, during which nothing more is scored under `current`.
    successor: int | None

    @property
    def scored_under(self) -> set[int | None]:
        return {self.successor or self.current, self.upcoming}


class EvaluationState(NamedTuple):
    evaluation: int
    status: str


@dataclass
class Entry:
    pk: int
    status: str
    is_scorable: bool
    by_setup: dict[int | None, EvaluationState] = field(default_factory=dict)

    def deciding_setup(self, setups: Setups) -> int | None:
        """The one whose evaluation gives the entry its status."""
        current = self.by_setup.get(setups.current)
        is_decided = current and current.status in (Status.SCORED, Status.REJECTED)
        return setups.current if is_decided else setups.successor or setups.current


def entries_of(phase: Phase) -> QuerySet[Submission]:
    """Every submission that is scored against this phase's truth."""
    original = phase.original
    return Submission.objects.filter(phase__in=[original.pk, *original.continuations.values_list("pk", flat=True)])


def setups_of(phase: Phase) -> Setups:
    # Read again: the phase's setups may have changed before the lock was taken.
    pointers = Phase.objects.values_list("setup", "next_setup", "setup__successor")
    return Setups(*pointers.get(pk=phase.continues_id or phase.pk))


def batch_of(phase: Phase, *, first: int = 0) -> tuple[list[int], list[int]]:
    """A batch of ids from `first` on, and a list with the next batch's first id, if there is one."""
    ids = list(entries_of(phase).filter(pk__gte=first).order_by("pk").values_list("pk", flat=True)[: BATCH + 1])
    return ids[:BATCH], ids[BATCH:]


def update_all_entries(phase: Phase) -> None:
    """Call it when a phase's setups have changed. More than a batch of entries is left to a chain of jobs."""
    batch, following = batch_of(phase)
    if following:
        enqueue(UPDATE_JOB, batch[:1], priority=Priority.NORMAL)
    else:
        update_entries(phase, batch)


def update_entries(phase: Phase, ids: Sequence[int]) -> None:
    """For these entries, cancel the evaluations that are obsolete, queue the missing ones, and update statuses."""
    submissions = Submission.objects.filter(pk__in=ids)
    setups = setups_of(phase)
    pending = [
        (entry, setup, state.evaluation)
        for entry in _entries(submissions)
        for setup, state in entry.by_setup.items()
        if state.status in PENDING
    ]
    cancel_evaluations([evaluation for _, setup, evaluation in pending if setup not in setups.scored_under])
    # These were queued at a rescoring's low priority, but their teams are now waiting for them.
    awaited = [evaluation for entry, setup, evaluation in pending if setup == entry.deciding_setup(setups)]
    Job.objects.filter(kind=SCORE_JOB, target__in=awaited).update(priority=Priority.UPLOAD)
    request_evaluations(phase, submissions)
    if setups.upcoming and _may_accept_more(setups):
        _queue(_entries(submissions.filter(REFUSED)), setups.upcoming, Priority.RESCORING)
    update_statuses(phase, submissions)


def request_evaluations(phase: Phase, submissions: QuerySet[Submission]) -> None:
    """Queue the evaluations that these submissions lack, under the phase's setup and under any rescoring's."""
    setups, entries = setups_of(phase), _entries(submissions.filter(SCORABLE))
    for setup in sorted(filter(None, setups.scored_under)):
        _queue([entry for entry in entries if entry.deciding_setup(setups) == setup], setup, Priority.UPLOAD)
        _queue([entry for entry in entries if entry.deciding_setup(setups) != setup], setup, Priority.RESCORING)


def request_runs(submissions: QuerySet[Submission], priority: Priority) -> None:
    """Queue these programs. Their teams take turns."""
    for submission in submissions.select_related("phase__task").order_by("pk"):
        queue = run_queue(submission.phase.task)
        enqueue(RUN_JOB, [submission.pk], priority=priority, queue=queue, owner=submission.team_id)


def run_queue(task: Task) -> Queue:
    return Queue.GPU if task.program_caps.get("gpus") else Queue.PROGRAMS


def move_waiting_runs() -> None:
    """To the right queue, if their task has come to need a GPU, or no longer does."""
    waiting = Job.objects.filter(kind=RUN_JOB, lease=None)
    for task in Task.objects.filter(phases__submissions__in=waiting.values("target")).distinct():
        runs = waiting.filter(target__in=Submission.objects.filter(phase__task=task).values("pk"))
        runs.exclude(queue=run_queue(task)).update(queue=run_queue(task))


def update_statuses(phase: Phase, submissions: QuerySet[Submission]) -> None:
    """Give each submission the status of its evaluation under the phase's setup."""
    setups = setups_of(phase)
    moving, losing, accepted = defaultdict(list), [], []
    for entry in _entries(submissions):
        state = entry.by_setup.get(entry.deciding_setup(setups))
        if not state or state.status in (entry.status, Status.CANCELLED):
            continue
        if entry.is_scorable:
            moving[state.status].append(entry.pk)
            if entry.status == Status.SCORED:
                losing.append(entry.pk)
        elif entry.status in (Status.REJECTED, Status.FAILED) and state.status == Status.SCORED:
            accepted.append(state.evaluation)
    # An entry that has shown its score keeps its place in the quota, and returns under a setup that accepts it.
    Submission.objects.filter(pk__in=losing).update(spent_quota=True)
    for status, ids in moving.items():
        Submission.objects.filter(pk__in=ids).update(status=status)
    if accepted:
        readmit(accepted)


def current_evaluation(submission: Submission) -> Evaluation | None:
    """The one that gave the submission its status: under the phase's setup or, if it was never rescored, its last."""
    setup = submission.phase.active_setup
    evaluations = submission.evaluations.filter(status=submission.status)
    in_use = evaluations.filter(setup__in=[setup.pk, setup.successor_id] if setup else []).order_by("setup").first()
    if in_use or submission.status == Status.SCORED:
        return in_use
    return evaluations.exclude(setup=submission.phase.original.next_setup_id).order_by("-pk").first()


def _entries(submissions: QuerySet[Submission]) -> list[Entry]:
    rows = submissions.annotate(is_scorable=SCORABLE).order_by("pk").values_list("pk", "status", "is_scorable")
    entries = {row[0]: Entry(*row) for row in rows}
    evaluations = Evaluation.objects.filter(submission__in=list(entries))
    for submission, setup, evaluation, status in evaluations.values_list("submission", "setup", "pk", "status"):
        entries[submission].by_setup[setup] = EvaluationState(evaluation, status)
    return list(entries.values())


def _may_accept_more(setups: Setups) -> bool:
    both = ScoringSetup.objects.filter(pk__in=[setups.current, setups.upcoming])
    one, other = both.values_list("truth", "protocol", "options")
    return one != other


def _queue(entries: Sequence[Entry], setup: int, priority: Priority) -> None:
    missing = [Evaluation(submission_id=entry.pk, setup_id=setup) for entry in entries if setup not in entry.by_setup]
    added = [evaluation.pk for evaluation in Evaluation.objects.bulk_create(missing)]
    # An upgrade cancelled these, and was then undone.
    known = [entry.by_setup[setup] for entry in entries if setup in entry.by_setup]
    cancelled = [state.evaluation for state in known if state.status == Status.CANCELLED]
    Evaluation.objects.filter(pk__in=cancelled).update(status=Status.QUEUED, finished_at=None)
    enqueue(SCORE_JOB, added + cancelled, priority=priority)


def cancel_evaluations(evaluations: Sequence[int]) -> None:
    Job.objects.filter(kind=SCORE_JOB, target__in=evaluations).delete()
    Evaluation.objects.filter(pk__in=evaluations).update(status=Status.CANCELLED, finished_at=timezone.now())


def _is_being_queued(phase: Phase) -> bool:
    batches = Job.objects.filter(kind=UPDATE_JOB).values_list("target", flat=True)
    return entries_of(phase).filter(pk__in=list(batches)).exists()


def is_rescored(setup: ScoringSetup) -> bool:
    """Uploads that came in after the rescoring began need not be waited for."""
    awaited = setup.evaluations.filter(status__in=PENDING, submission__received_at__lt=setup.created_at)
    return not (_is_being_queued(setup.phase) or awaited.exists())


def gaining_scores(setup: ScoringSetup) -> QuerySet[Submission]:
    """Entries that have a score under this setup, and none now."""
    accepted = Submission.objects.filter(evaluations__setup=setup, evaluations__status=Status.SCORED)
    return accepted.exclude(status__in=[Status.SCORED, Status.CANCELLED]).order_by("pk")


def losing_scores(setup: ScoringSetup) -> QuerySet[Evaluation]:
    """This setup's evaluations of entries that have a score now, and none under it."""
    unscored = setup.evaluations.filter(status__in=[Status.REJECTED, Status.FAILED])
    return unscored.filter(submission__status=Status.SCORED).order_by("pk")


@contextmanager
def activating_setup(phase: Phase, setup: ScoringSetup) -> Iterator[None]:
    """The block holds the lock, on a fresh `phase`. Unless it raises, the setup is then put in use."""
    # The finals are those of the deadline, also if the scheduler has yet to record them.
    record_finals(phase)
    # A board lists scored entries only, so these must change with it. Other statuses can follow in a moment.
    returning = list(gaining_scores(setup).values_list("pk", flat=True)[:MOST_RETURNING])
    with lock_competition(phase.competition_id):
        phase.refresh_from_db()
        yield
        phase.setup = setup
        if phase.next_setup == setup:
            phase.next_setup = None
        phase.save(update_fields=["setup", "next_setup"])
        update_entries(phase, returning)
        update_all_entries(phase)
