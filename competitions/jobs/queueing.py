"""Adding jobs, and finding a job's place."""

from collections.abc import Iterable
from functools import partial

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from competitions.jobs.broker import wake_worker
from competitions.jobs.models import Job, Priority, Queue


def enqueue(kind: str, targets: Iterable[int], *, priority: Priority, queue: Queue = Queue.SCORING) -> None:
    """Call it in the transaction that creates the targets. A job that exists already is not added again."""
    jobs = [Job(kind=kind, target=target, queue=queue, priority=priority) for target in targets]
    if jobs:
        Job.objects.bulk_create(jobs, ignore_conflicts=True)
        transaction.on_commit(partial(wake_worker, queue.value))


def available_jobs(queue: str) -> QuerySet[Job]:
    """Jobs that no live worker holds, the most urgent first."""
    return Job.objects.filter(queue=queue, available_at__lte=Now()).order_by("priority", "pk")


def place_in_queue(job: Job) -> int:
    """1 for the job that is next."""
    ahead = Q(priority__lt=job.priority) | Q(priority=job.priority, pk__lt=job.pk)
    return available_jobs(job.queue).filter(ahead).count() + 1
