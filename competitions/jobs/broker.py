"""Celery messages only say "there is work in this queue", so losing or repeating one does no harm."""

import logging
import time
from typing import Any

from celery import Celery

logger = logging.getLogger(__name__)
WORK_TASK = "rubric.work"
# An upload waits for its message to be sent, so a broker that is down or hangs gets one short try.
ONE_QUICK_TRY = {"max_retries": 0, "socket_connect_timeout": 1, "socket_timeout": 1}
BACKOFF_SECONDS = 2

# Celery's Django fix-up would put the current folder on the import path, and reconnect for every task.
app = Celery("rubric", fixups=[])
app.config_from_object("django.conf:settings", namespace="CELERY")
_next_try_at = 0.0


def wake_worker(queue: str, *, only_if_empty: bool = False) -> None:
    """With `only_if_empty`, nothing is sent while an earlier message waits, so none pile up with no worker."""
    global _next_try_at
    if time.monotonic() < _next_try_at:
        return
    try:
        # A connection of its own is never stale, and never shared with another thread or a forked process.
        with app.connection_for_write(transport_options=ONE_QUICK_TRY) as connection:
            channel: Any = connection.default_channel
            if not (only_if_empty and channel.queue_declare(queue).message_count):
                app.send_task(WORK_TASK, [queue], queue=queue, connection=connection, retry=False, ignore_result=True)
    except Exception as error:
        _next_try_at = time.monotonic() + BACKOFF_SECONDS
        logger.warning("The broker took no message, so the job waits for the scheduler: %s", error)
