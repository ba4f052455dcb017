"""Brings one batch of a phase's entries in step with its setups, and queues the next. The target is its first entry."""

from competitions.catalog.models import lock_competition
from competitions.jobs.models import Priority
from competitions.jobs.queueing import Claim, enqueue
from competitions.submissions.evaluations import UPDATE_JOB, batch_of, update_entries
from competitions.submissions.models import Submission


def work(claim: Claim) -> None:
    phase = Submission.objects.select_related("phase__task").get(pk=claim.job.target).phase
    batch, following = batch_of(phase, first=claim.job.target)
    with lock_competition(phase.competition_id):
        claim.finish()
        update_entries(phase, batch)
        enqueue(UPDATE_JOB, following, priority=Priority.NORMAL)


def give_up(claim: Claim, fault: str) -> None:
    """Leaving entries out would leave them stuck. If this try fails too, the job is set aside for later."""
    work(claim)
