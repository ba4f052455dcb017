"""The one Celery task."""

import logging
import time

from django.db import InterfaceError, OperationalError, close_old_connections, connection

from competitions.jobs.broker import WORK_TASK, app, wake_worker
from competitions.workers.working import work_once

logger = logging.getLogger(__name__)
# Returning now and then lets a worker shut down while the queue is long.
TURN_SECONDS = 2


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
