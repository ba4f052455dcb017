"""Tries the sandbox with each of a competition's runtimes. While that fails, the job stays, and its note says why."""

from competitions.catalog.models import Task
from competitions.jobs.queueing import Claim
from evaluation.sandbox.running import probe

RETRY_SECONDS = 60


def work(claim: Claim) -> None:
    tasks = [task for task in Task.objects.filter(competition=claim.job.target) if task.takes_programs]
    runtimes = sorted({runtime for task in tasks for runtime in ("", *task.runtimes)})
    if obstacle := next(filter(None, map(probe, runtimes)), None):
        claim.postpone(reason=obstacle, seconds=RETRY_SECONDS)
    else:
        claim.finish()


def give_up(claim: Claim, fault: str) -> None:
    claim.finish()
