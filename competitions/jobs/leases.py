"""Leases on jobs. A worker that stops renewing its lease loses the job, and can then record nothing."""

import logging
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import Error, connection
from django.db.models import Expression, F, QuerySet
from django.db.models.functions import Now

from competitions.jobs.heartbeats import record_heartbeat
from competitions.jobs.models import Job
from competitions.jobs.queueing import available_jobs

logger = logging.getLogger(__name__)
RENEWALS_PER_LEASE = 4


class LeaseLost(Exception):
    """The job has passed to another worker, or was cancelled."""


@dataclass(frozen=True)
class Claim:
    job: Job

    def finish(self) -> None:
        """Call it in the transaction that records the result. Raises LeaseLost, which rolls that back."""
        deleted, _ = self._held().delete()
        if not deleted:
            raise LeaseLost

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
                    record_heartbeat(self.job.queue)
            except Error as error:
                logger.warning("Could not renew the lease of %s: %s", self.job, error)
            finally:
                connection.close()

    def _held(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, lease=self.job.lease)


def claim_next(queue: str) -> Claim | None:
    while job := available_jobs(queue).first():
        job.lease = uuid.uuid4()
        unchanged = available_jobs(queue).filter(pk=job.pk, claims=job.claims)
        job.claims += 1
        if unchanged.update(lease=job.lease, claims=job.claims, available_at=_from_now(settings.JOB_LEASE_SECONDS)):
            record_heartbeat(queue)
            return Claim(job)
    return None


def _from_now(seconds: float) -> Expression:
    return Now() + timedelta(seconds=seconds)
