"""The jobs that prepare and describe runtimes."""

from competitions.catalog import runtime_building
from competitions.catalog.models import Runtime
from competitions.jobs.queueing import Claim
from evaluation.sandbox.types import SandboxFault

RETRY_SECONDS = 60


def work(claim: Claim) -> None:
    try:
        if runtime := Runtime.objects.filter(pk=claim.job.target, versions__isnull=True).first():
            runtime_building.build(runtime)
    except SandboxFault as fault:
        claim.postpone(reason=str(fault), seconds=RETRY_SECONDS)
    else:
        claim.finish()


def give_up(claim: Claim, fault: str) -> None:
    runtime_building.record_failure(claim.job.target, f"The worker failed: {fault.strip().splitlines()[-1]}")
    claim.finish()


def describe_site_runtimes(claim: Claim) -> None:
    runtime_building.describe_site_runtimes()
    claim.finish()
