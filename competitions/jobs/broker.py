"""Celery messages only say "there is work in this queue", so losing or repeating one does no harm."""

import logging

from celery import Celery

logger = logging.getLogger(__name__)
WORK_TASK = "rubric.work"

app = Celery("rubric")
app.config_from_object("django.conf:settings", namespace="CELERY")


def wake_worker(queue: str) -> None:
    try:
        app.send_task(WORK_TASK, args=[queue], queue=queue, retry=False, ignore_result=True)
    except Exception as error:
        logger.warning("The broker took no message, so the job waits for the scheduler: %s", error)
