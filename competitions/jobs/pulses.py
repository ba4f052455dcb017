"""Telling whether a queue moves."""

from datetime import timedelta

from django.conf import settings
from django.db.models.functions import Now

from competitions.jobs.models import Job, Pulse

LEASES_TO_STALL = 2


def beat(queue: str) -> None:
    pulse = Pulse(queue=queue, beat_at=Now())
    Pulse.objects.bulk_create([pulse], update_conflicts=True, unique_fields=["queue"], update_fields=["beat_at"])


def stalled_queues() -> list[str]:
    """Those in which a job has been due for a while, with no worker taking or renewing any."""
    since = Now() - timedelta(seconds=LEASES_TO_STALL * settings.JOB_LEASE_SECONDS)
    moving = Pulse.objects.filter(beat_at__gt=since).values("queue")
    overdue = Job.objects.filter(available_at__lte=since).exclude(queue__in=moving)
    return list(overdue.order_by("queue").values_list("queue", flat=True).distinct())
