"""The job queue: adding jobs, leasing them to workers, and telling a busy queue from a stalled one."""

import logging
import threading
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import Expression, F, Q, QuerySet
from django.db.models.functions import Now

from competitions.jobs.broker import wake_worker
from competitions.jobs.models import Heartbeat, Job, Priority, Queue

logger = logging.getLogger(__name__)

RENEWALS_PER_LEASE = 4

LEASES_TO_STALL = 2


def enqueue(
    kind: str, targets: Iterable[int], *, priority: Priority, queue: Queue = Queue.SCORING, owner: int | None = None
) -> None:
    """Call it in the transaction that creates the targets. A job that exists already is not added again."""
    jobs = [Job(kind=kind, target=target, queue=queue, priority=priority, owner=owner) for target in targets]
    if jobs:
        Job.objects.bulk_create(jobs, ignore_conflicts=True)
        transaction.on_commit(partial(wake_worker, queue.value))


def available_jobs(queue: str) -> QuerySet[Job]:
    """Jobs that no live worker holds, the most urgent first."""
    return Job.objects.filter(queue=queue, available_at__lte=Now()).order_by("priority", "pk")


def place_in_queue(job: Job) -> int:
    """1 for the job that is next."""
    if job.queue != Queue.SCORING:
        turns = _in_turns(job.queue)
        return turns.index(job) + 1 if job in turns else 1
    ahead = Q(priority__lt=job.priority) | Q(priority=job.priority, pk__lt=job.pk)
    return available_jobs(job.queue).filter(ahead).count() + 1


def _next_job(queue: str) -> Job | None:
    """Scoring takes seconds, and its queue can be long, so nobody takes turns there."""
    return available_jobs(queue).first() if queue == Queue.SCORING else next(iter(_in_turns(queue)), None)


def _in_turns(queue: str) -> list[Job]:
    """Each owner's first job, then each one's second. Owners go as they have waited, those with jobs running last."""
    running = Counter(leased_jobs(queue).values_list("owner", flat=True))
    jobs = list(available_jobs(queue))
    waiting = Counter[int | None]()
    first_jobs: dict[int | None, Job] = {}
    order = {}
    for job in jobs:
        first = first_jobs.setdefault(job.owner, job)
        order[job] = (job.priority, waiting[job.owner], running[job.owner], first.waiting_since, first.pk)
        waiting[job.owner] += 1
    return sorted(jobs, key=order.__getitem__)


def leased_jobs(queue: str) -> QuerySet[Job]:
    return Job.objects.filter(queue=queue, available_at__gt=Now()).exclude(lease=None)


def _end_turn(job: Job) -> None:
    """The other jobs of its owner go behind those of everyone who is waiting now."""
    if job.owner is not None:
        Job.objects.filter(queue=job.queue, owner=job.owner).update(waiting_since=Now())


class LeaseLost(Exception):
    """The job has passed to another worker, or was cancelled."""


@dataclass(frozen=True)
class Claim:
    """A lease on a job. A worker that stops renewing it loses the job, and can then record nothing."""

    job: Job

    def finish(self) -> None:
        """Call it in the transaction that records the result. Raises LeaseLost, which rolls that back."""
        deleted, _ = self._held().delete()
        if not deleted:
            raise LeaseLost
        _end_turn(self.job)

    def renew(self) -> bool:
        return bool(self._held().update(available_at=_from_now(settings.JOB_LEASE_SECONDS)))

    def retry(self, *, fault: str, seconds: float) -> None:
        self._held().update(lease=None, available_at=_from_now(seconds), faults=F("faults") + 1, note=fault)

    def postpone(self, *, reason: str, seconds: float) -> None:
        """Give the job back without using up a try."""
        self._held().update(lease=None, available_at=_from_now(seconds), claims=F("claims") - 1, note=reason)

    def count_outage(self) -> None:
        self._held().update(outages=F("outages") + 1)

    @contextmanager
    def kept_alive(self) -> Iterator[None]:
        done = threading.Event()
        threading.Thread(target=self._renew_until, args=[done], daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _renew_until(self, done: threading.Event) -> None:
        while not done.wait(settings.JOB_LEASE_SECONDS / RENEWALS_PER_LEASE):
            try:
                if self.renew():
                    _record_heartbeat(self.job.queue)
            except Error as error:
                logger.warning("Could not renew the lease of %s: %s", self.job, error)
            finally:
                connection.close()

    def _held(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, lease=self.job.lease)


def claim_next(queue: str, *, only_uploads: bool = False) -> Claim | None:
    while job := _next_job(queue):
        if only_uploads and job.priority != Priority.UPLOAD:
            break
        job.lease = uuid.uuid4()
        unchanged = available_jobs(queue).filter(pk=job.pk, claims=job.claims)
        job.claims += 1
        if unchanged.update(lease=job.lease, claims=job.claims, available_at=_from_now(settings.JOB_LEASE_SECONDS)):
            _record_heartbeat(queue)
            return Claim(job)
    return None


def _from_now(seconds: float) -> Expression:
    return Now() + timedelta(seconds=seconds)


def _record_heartbeat(queue: str) -> None:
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
