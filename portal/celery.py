"""The Celery worker."""

import os
import sys
import warnings
from typing import Any

from portal.cli.manage import start_django

start_django()

from celery import signals  # noqa: E402
from celery.exceptions import SecurityWarning  # noqa: E402
from django.conf import settings  # noqa: E402
from django.db.backends.signals import connection_created  # noqa: E402
from django.urls import reverse  # noqa: E402

from competitions.jobs.broker import app  # noqa: E402
from competitions.jobs.models import Queue  # noqa: E402
from competitions.workers import tasks  # noqa: E402
from competitions.workers.liveness import show_alive  # noqa: E402
from competitions.workers.warming import warm_up  # noqa: E402

__all__ = ["app", "run_worker", "tasks"]
ALIVE_SECONDS = 5


def run_worker(queue: str, processes: int) -> None:
    # It warns of root, for the sake of pickled messages, which this worker does not accept.
    warnings.simplefilter("ignore", SecurityWarning)
    # Celery announces its shutdown there, and scorers may print anything. The log is on standard error.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    connection_created.connect(_limit_stalled_transactions)
    # Mail holds links. The first would otherwise import every view, while the competition is locked.
    reverse("home")
    if queue == Queue.SCORING:
        warm_up()
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", f"--queues={queue}", f"--concurrency={processes}", *alone])


@signals.setup_logging.connect
def _keep_djangos_logging(**arguments: Any) -> None:
    """Celery sets up its own only if this signal has no receiver."""


@signals.worker_ready.connect
def _show_alive_from_now_on(sender: Any, **arguments: Any) -> None:
    """The timer runs in the loop that reads messages, so it stops if that hangs or the broker is away."""
    show_alive()
    sender.timer.call_repeatedly(ALIVE_SECONDS, show_alive)


def _limit_stalled_transactions(connection: Any, **arguments: Any) -> None:
    """A worker that freezes while it holds a competition's row would block every upload to that competition."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET idle_in_transaction_session_timeout = %s", [settings.JOB_LEASE_SECONDS * 1000 // 2])
