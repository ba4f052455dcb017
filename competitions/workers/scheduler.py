"""Wakes workers for jobs that a lost message or a dead worker left behind."""

import logging
import time
from typing import NoReturn

from django.db import Error, close_old_connections

from competitions.jobs.broker import wake_worker
from competitions.jobs.models import Queue
from competitions.jobs.queueing import available_jobs

logger = logging.getLogger(__name__)
SWEEP_SECONDS = 2


def sweep() -> None:
    for queue in Queue.values:
        if available_jobs(queue).exists():
            wake_worker(queue)


def sweep_forever() -> NoReturn:
    while True:
        try:
            close_old_connections()
            sweep()
        except Error as error:
            logger.warning("The database is away: %s", error)
        time.sleep(SWEEP_SECONDS)
