"""Signs of life, from which health checks tell a busy queue or process from a stalled one."""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db.models.functions import Now

from competitions.jobs.models import Heartbeat, Job

LEASES_TO_STALL = 2


def record_heartbeat(queue: str) -> None:
    beat = Heartbeat(queue=queue, beat_at=Now())
    Heartbeat.objects.bulk_create([beat], update_conflicts=True, unique_fields=["queue"], update_fields=["beat_at"])


def stalled_queues() -> list[str]:
    """The queues in which a job has been due for a while, with no worker taking or renewing any."""
    since = Now() - timedelta(seconds=LEASES_TO_STALL * settings.JOB_LEASE_SECONDS)
    active = Heartbeat.objects.filter(beat_at__gt=since).values("queue")
    overdue = Job.objects.filter(available_at__lte=since).exclude(queue__in=active)
    return list(overdue.order_by("queue").values_list("queue", flat=True).distinct())


def touch_alive_file() -> None:
    """A container's health check reads this file's age."""
    if settings.ALIVE_FILE:
        with suppress(OSError):
            Path(settings.ALIVE_FILE).touch()
