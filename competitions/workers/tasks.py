"""The one Celery task. It runs jobs, and retries those that fail a limited number of times."""

import logging
import time
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import timedelta
from typing import NamedTuple

from django.db import InterfaceError, OperationalError, close_old_connections, connection
from django.utils import timezone

from competitions.catalog import examples
from competitions.catalog.releasing import delete_released
from competitions.catalog.storage import check_storage
from competitions.jobs.broker import WORK_TASK, app, wake_worker
from competitions.jobs.isolation import is_outage
from competitions.jobs.places import Places
from competitions.jobs.queueing import Claim, LeaseLost, claim_next
from competitions.workers.handlers import audits, boards, images, mail, programs, runtimes, score

logger = logging.getLogger(__name__)

# A job that raised will mostly raise again. A lost worker is seldom the job's fault, so that gets more tries.
MOST_FAULTS = 2
MOST_CLAIMS = 8
RETRY_SECONDS = 2
OUTAGE_RETRY_SECONDS = 10
LONGEST_OUTAGE_RETRY_SECONDS = 3600
MAX_OUTAGE = timedelta(hours=24)
SET_ASIDE_SECONDS = 600
DELETIONS_A_JOB = 10
FAULT_CHARACTERS = 20_000
# Nothing can be recorded while the database is down. The lease runs out, and the job is claimed again.
INTERRUPTIONS = (LeaseLost, OperationalError, InterfaceError)

# Returning now and then lets a worker shut down while the queue is long.
TURN_SECONDS = 2

# A scoring worker sets them before it forks its processes.
places: Places | None = None


class Handler(NamedTuple):
    """Both call `claim.finish()` in the transaction that records the result. `give_up` is for a job out of tries."""

    work: Callable[[Claim], None]
    give_up: Callable[[Claim, str], None] = lambda claim, fault: claim.finish()


# By the kind that a job's row stores.
HANDLERS = {
    "score": Handler(score.work, score.give_up),
    "try_example": Handler(examples.work, examples.give_up),
    "run_program": Handler(programs.work, programs.give_up),
    "probe_sandbox": Handler(programs.probe_sandbox),
    "build_runtime": Handler(runtimes.work, runtimes.give_up),
    "describe_runtimes": Handler(runtimes.describe_site_runtimes),
    "mail": Handler(mail.work, mail.give_up),
    "index_images": Handler(images.index_images, images.give_up_index),
    "digest_images": Handler(images.digest_images, images.give_up_digests),
    "analyse": Handler(boards.analyse, boards.give_up_analysis),
    "audit_truth": Handler(audits.work, audits.give_up),
    "rank_ranges": Handler(boards.compute_rank_ranges),
    # Giving these up would hide a ranking or leave entries stuck. If one more try fails too, the job is set aside.
    "add_rankings": Handler(boards.add_rankings, lambda claim, fault: boards.add_rankings(claim)),
    "update_entries": Handler(boards.update_batch, lambda claim, fault: boards.update_batch(claim)),
}


@app.task(name=WORK_TASK)
def work(queue: str) -> None:
    close_old_connections()
    turn_ends = time.monotonic() + TURN_SECONDS
    try:
        while work_once(queue):
            if time.monotonic() > turn_ends:
                wake_worker(queue)
                return
    except (OperationalError, InterfaceError) as error:
        logger.warning("The database is away: %s", error)
        connection.close()


def work_once(queue: str) -> bool:
    """Do the most urgent job in the queue. False if there is none that this process may take."""
    with places.taking() if places else nullcontext(True) as has_place:
        claim = claim_next(queue, only_uploads=not has_place)
        if not claim:
            return False
        with suppress(LeaseLost), claim.kept_alive():
            _attempt(claim)
    # Delete a few unused files, such as a second copy of an upload. Housekeeping deletes the rest.
    with suppress(OSError):
        delete_released(most=DELETIONS_A_JOB)
    return True


def _attempt(claim: Claim) -> None:
    job = claim.job
    if job.claims > MOST_CLAIMS:
        _give_up(claim, f"{MOST_CLAIMS} workers began this job, and none finished it.")
        return
    waits_out_outages = job.created_at > timezone.now() - MAX_OUTAGE
    if job.outages and waits_out_outages and _waits_for_storage(claim):
        return
    try:
        HANDLERS[job.kind].work(claim)
    except INTERRUPTIONS:
        raise
    except Exception as error:
        logger.exception("Job %s failed", job)
        if is_outage(error) and waits_out_outages:
            claim.count_outage()
            # Storage may take a small file and yet have no room for this job's.
            _postpone(claim, error, min(OUTAGE_RETRY_SECONDS * 2**job.outages, LONGEST_OUTAGE_RETRY_SECONDS))
        elif job.faults + 1 < MOST_FAULTS:
            claim.retry(fault=_traceback(error), seconds=RETRY_SECONDS)
        else:
            _give_up(claim, _traceback(error))


def _waits_for_storage(claim: Claim) -> bool:
    """A quick test, since the job itself may work for minutes before it finds the storage still down."""
    try:
        check_storage()
    except OSError as error:
        _postpone(claim, error, OUTAGE_RETRY_SECONDS)
        return True
    return False


def _postpone(claim: Claim, outage: Exception, seconds: float) -> None:
    claim.postpone(reason=f"The worker cannot store or fetch files: {outage}", seconds=seconds)


def _give_up(claim: Claim, fault: str) -> None:
    try:
        HANDLERS[claim.job.kind].give_up(claim, fault)
    except INTERRUPTIONS:
        raise
    except Exception as error:
        # Deleting the job would leave its target pending for good. A worker of a later release may know what to do.
        logger.exception("Job %s could not be ended, and is set aside", claim.job)
        claim.postpone(reason=_traceback(error), seconds=SET_ASIDE_SECONDS)


def _traceback(error: Exception) -> str:
    """A traceback may quote an upload, and the database takes neither a NUL nor half a surrogate pair."""
    text = "".join(traceback.format_exception(error))[-FAULT_CHARACTERS:]
    return text.encode(errors="backslashreplace").decode().replace("\x00", "\\x00")
