"""Wakes workers for jobs that a lost message or a dead worker left behind, upgrades protocols, and cleans up."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from django.db import Error, connection

from competitions.jobs.broker import wake_worker
from competitions.jobs.models import Queue
from competitions.jobs.queueing import available_jobs, touch_alive_file
from competitions.workers.housekeeping import keep_house
from competitions.workers.upgrading import SchedulerState, upgrade_protocols

logger = logging.getLogger(__name__)
SWEEP_SECONDS = 2
UPGRADE_SECONDS = 5
HOUSEKEEPING_SECONDS = 600


def sweep() -> None:
    for queue in Queue.values:
        if available_jobs(queue).exists():
            wake_worker(queue, only_if_empty=True)


def schedule_forever() -> NoReturn:
    periodic: dict[str, tuple[Callable[[], None], float]] = {
        "Housekeeping": (keep_house, HOUSEKEEPING_SECONDS),
        "Upgrading protocols": (partial(upgrade_protocols, SchedulerState()), UPGRADE_SECONDS),
    }
    # In threads, so that slow file storage holds up no job.
    for name, (function, seconds) in periodic.items():
        threading.Thread(target=_repeat, args=[name, function, seconds], daemon=True).start()
    while True:
        try:
            sweep()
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
