"""Doing jobs, with bounded tries."""

import logging
import traceback
from contextlib import suppress
from importlib import import_module

from django.db import InterfaceError, OperationalError

from competitions.jobs.leases import Claim, LeaseLost, claim_next

logger = logging.getLogger(__name__)
# A fault of the job's own will mostly recur. A lost worker is seldom the job's doing, so that gets more tries.
MOST_FAULTS = 2
MOST_CLAIMS = 8
RETRY_SECONDS = 2


def work_once(queue: str) -> bool:
    """Do the most urgent job in the queue. False if there is none."""
    claim = claim_next(queue)
    if claim:
        with suppress(LeaseLost), claim.kept_alive():
            _attempt(claim)
    return claim is not None


def _attempt(claim: Claim) -> None:
    job = claim.job
    handler = import_module(f"competitions.workers.handlers.{job.kind}")
    if job.claims > MOST_CLAIMS:
        handler.give_up(claim, f"{MOST_CLAIMS} workers began this job, and none finished it.")
        return
    try:
        handler.work(claim)
    except (LeaseLost, OperationalError, InterfaceError):
        # With the database away, the lease runs out and the job is claimed again.
        raise
    except Exception:
        logger.exception("Job %s failed", job)
        if job.faults + 1 < MOST_FAULTS:
            claim.retry(fault=traceback.format_exc(), seconds=RETRY_SECONDS)
        else:
            handler.give_up(claim, traceback.format_exc())
