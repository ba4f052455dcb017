"""Wakes workers for jobs that a lost message or a dead worker left behind, and keeps house."""

import logging
import threading
import time
from typing import NoReturn

from django.db import Error, connection

from competitions.jobs.broker import wake_worker
from competitions.jobs.models import Queue
from competitions.jobs.queueing import available_jobs
from competitions.workers.housekeeping import keep_house
from competitions.workers.liveness import show_alive

logger = logging.getLogger(__name__)
SWEEP_SECONDS = 2
HOUSEKEEPING_SECONDS = 600


def sweep() -> None:
    for queue in Queue.values:
        if available_jobs(queue).exists():
            wake_worker(queue, unless_called=True)


def schedule_forever() -> NoReturn:
    # In a thread, so that slow file storage holds up no job.
    threading.Thread(target=_keep_house_forever, daemon=True).start()
    while True:
        try:
            sweep()
            show_alive()
        except Error as error:
            logger.warning("The database is away: %s", error)
            connection.close()
        time.sleep(SWEEP_SECONDS)


def _keep_house_forever() -> NoReturn:
    while True:
        try:
            keep_house()
        except Exception as error:
            logger.warning("Housekeeping broke off, and will be tried again: %r", error)
        connection.close()
        time.sleep(HOUSEKEEPING_SECONDS)
