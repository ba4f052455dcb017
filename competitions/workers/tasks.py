"""The one Celery task."""

import time

from competitions.jobs.broker import WORK_TASK, app, wake_worker
from competitions.workers.working import work_once

# Returning now and then lets a worker shut down while the queue is long.
TURN_SECONDS = 2


@app.task(name=WORK_TASK)
def work(queue: str) -> None:
    turn_ends = time.monotonic() + TURN_SECONDS
    while work_once(queue):
        if time.monotonic() > turn_ends:
            wake_worker(queue)
            return
