"""Keeps a run and its row in step while it goes on, whichever host the worker is on."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import Error, connection
from django.db.models import Exists

from competitions.jobs.models import Job
from competitions.jobs.queueing import Claim
from competitions.submissions.models import ProgramRun, Status, Submission
from evaluation.stopping import stopped_by

logger = logging.getLogger(__name__)
POLL_SECONDS = 0.5


class Follower:
    """Saves the log, and looks for a stop. In a thread, so that a slow database delays no check of the caps."""

    def __init__(self, claim: Claim) -> None:
        self._job = claim.job
        self._log = self._saved_log = ""
        self._stop = threading.Event()

    def on_log(self, text: str) -> None:
        self._log = text

    @contextmanager
    def following(self) -> Iterator[None]:
        threading.Thread(target=self._follow, daemon=True).start()
        try:
            with stopped_by(self._stop):
                yield
        finally:
            self._stop.set()

    def _follow(self) -> None:
        while not self._stop.wait(POLL_SECONDS):
            try:
                if is_cancelled(self._job.target):
                    self._stop.set()
                self._save_log()
            except Error as error:
                logger.warning("Could not follow %s: %s", self._job, error)
                connection.close()
        connection.close()

    def _save_log(self) -> None:
        if (log := self._log) != self._saved_log:
            # Neither the final log nor another worker's may be overwritten.
            is_held = Exists(Job.objects.filter(pk=self._job.pk, lease=self._job.lease))
            ProgramRun.objects.filter(is_held, submission=self._job.target, cause="").update(log=log)
            self._saved_log = log


def is_cancelled(submission: int) -> bool:
    return Submission.objects.filter(pk=submission, status=Status.CANCELLED).exists()
