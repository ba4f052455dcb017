"""Wakes workers for jobs that a lost message or a dead worker left behind, upgrades protocols, and cleans up."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from django.contrib.sessions.backends.db import SessionStore
from django.db import Error, connection, transaction

from competitions.catalog.host_cache import tidy_host
from competitions.catalog.images.closed import request_closed_indexes
from competitions.catalog.models import StoredFile, Task
from competitions.catalog.releasing import abort_abandoned_uploads, delete_files, delete_released, release_abandoned
from competitions.catalog.versions import live_setups
from competitions.jobs.broker import wake_worker
from competitions.jobs.models import Job, Queue
from competitions.jobs.queueing import available_jobs, touch_alive_file
from competitions.leaderboards.models import Replicates
from competitions.leaderboards.recording import ANALYSIS_JOB, request_rankings
from competitions.submissions.evaluations import move_waiting_runs
from competitions.submissions.finals import record_all_finals
from competitions.submissions.models import Evaluation, Status
from competitions.submissions.retention import remove_expired_uploads
from competitions.workers.upgrading import SchedulerState, upgrade_protocols

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 2
UPGRADE_SECONDS = 5
MOVE_SECONDS = 10
HOUSEKEEPING_SECONDS = 600

RESULTS_A_TRANSACTION = 200


def schedule_forever() -> NoReturn:
    periodic: dict[str, tuple[Callable[[], None], float]] = {
        "Housekeeping": (run_housekeeping, HOUSEKEEPING_SECONDS),
        "Upgrading protocols": (partial(upgrade_protocols, SchedulerState()), UPGRADE_SECONDS),
        "Moving waiting runs": (move_waiting_runs, MOVE_SECONDS),
    }
    # In threads, so that slow file storage holds up no job.
    for name, (function, seconds) in periodic.items():
        threading.Thread(target=_repeat, args=[name, function, seconds], daemon=True).start()
    while True:
        try:
            for queue in Queue.values:
                if available_jobs(queue).exists():
                    wake_worker(queue, only_if_empty=True)
            touch_alive_file()
        except Error as error:
            logger.warning("The database is away: %s", error)
            connection.close()
        time.sleep(SWEEP_SECONDS)


def _repeat(name: str, function: Callable[[], None], seconds: float) -> NoReturn:
    while True:
        try:
            function()
        except Exception as error:
            logger.warning("%s broke off, and will be tried again: %r", name, error)
        connection.close()
        time.sleep(seconds)


def run_housekeeping() -> None:
    """Clean up expired data, and what killed processes left behind."""
    record_all_finals()
    # For a setup that was being made while its task's rankings changed.
    for task in Task.objects.exclude(rankings=[]):
        request_rankings(task)
    tidy_host()
    SessionStore.clear_expired()
    request_closed_indexes()
    _remove_unshown_results()
    remove_expired_uploads()
    release_abandoned()
    # These come last, since the file storage may be out of reach.
    delete_released()
    abort_abandoned_uploads()


def _remove_unshown_results() -> None:
    """A setup that was discarded or superseded never returns. Its evaluations keep their metrics and intervals."""
    unshown = Evaluation.objects.exclude(scored=None).exclude(status=Status.SCORED, setup__in=live_setups())
    results = list(unshown.values_list("pk", "scored"))
    for start in range(0, len(results), RESULTS_A_TRANSACTION):
        evaluations, files = zip(*results[start : start + RESULTS_A_TRANSACTION], strict=True)
        with transaction.atomic():
            Job.objects.filter(kind=ANALYSIS_JOB, target__in=evaluations).delete()
            Replicates.objects.filter(score__evaluation__in=evaluations).delete()
            Evaluation.objects.filter(pk__in=evaluations).update(scored=None)
            delete_files(StoredFile.objects.filter(pk__in=files))
