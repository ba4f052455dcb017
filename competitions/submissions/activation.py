"""Puts a setup in use once its rescoring is done. Large queries run before the competition's lock is taken."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db.models import QuerySet

from competitions.catalog.models import Phase, ScoringSetup, lock_competition
from competitions.jobs.models import Job
from competitions.submissions.evaluations import BATCH, UPDATE_JOB, entries_of, update_all_entries, update_entries
from competitions.submissions.final_entries import record_finals
from competitions.submissions.models import PENDING, Evaluation, Status, Submission


def is_being_queued(phase: Phase) -> bool:
    batches = Job.objects.filter(kind=UPDATE_JOB).values_list("target", flat=True)
    return entries_of(phase).filter(pk__in=list(batches)).exists()


def is_rescored(setup: ScoringSetup) -> bool:
    """Uploads that came in after the rescoring began need not be waited for."""
    awaited = setup.evaluations.filter(status__in=PENDING, submission__received_at__lt=setup.created_at)
    return not (is_being_queued(setup.phase) or awaited.exists())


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
    returning = list(gaining_scores(setup).values_list("pk", flat=True)[:BATCH])
    with lock_competition(phase.competition_id):
        phase.refresh_from_db()
        yield
        phase.setup = setup
        if phase.next_setup == setup:
            phase.next_setup = None
        phase.save(update_fields=["setup", "next_setup"])
        update_entries(phase, returning)
        update_all_entries(phase)
