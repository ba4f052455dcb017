"""Celery messages only say "there is work in this queue", so losing or repeating one does no harm."""

import logging
import time
from typing import Any

from celery import Celery
from kombu.transport import TRANSPORT_ALIASES

logger = logging.getLogger(__name__)
WORK_TASK = "rubric.work"
# An upload waits for its message to be sent, so a broker that is down or hangs gets one short try.
IMPATIENT = {"max_retries": 0, "socket_connect_timeout": 1, "socket_timeout": 1}
REST_SECONDS = 2

# By alias, since naming a transport in the settings makes kombu drop the TLS of a rediss:// address.
TRANSPORT_ALIASES.update(dict.fromkeys(["redis", "rediss"], "competitions.jobs.redis_transport:Transport"))
# Celery's Django fix-up would put the current folder on the import path, and reconnect for every task.
app = Celery("rubric", fixups=[])
app.config_from_object("django.conf:settings", namespace="CELERY")
_resting_until = 0.0


def wake_worker(queue: str, *, unless_called: bool = False) -> None:
    """With `unless_called`, nothing is sent while an earlier message waits, so none pile up where no worker runs."""
    global _resting_until
    if time.monotonic() < _resting_until:
        return
    try:
        # A connection of its own is never stale, and never shared with another thread or a forked process.
        with app.connection_for_write(transport_options=IMPATIENT) as connection:
            channel: Any = connection.default_channel
            if not (unless_called and channel.queue_declare(queue).message_count):
                app.send_task(WORK_TASK, [queue], queue=queue, connection=connection, retry=False, ignore_result=True)
    except Exception as error:
        _resting_until = time.monotonic() + REST_SECONDS
        logger.warning("The broker took no message, so the job waits for the scheduler: %s", error)
