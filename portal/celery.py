"""The Celery worker. Import it once Django has started."""

import os
import sys
import warnings
from importlib import import_module
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.db.backends.signals import connection_created
from django.urls import reverse
from django.utils.module_loading import import_string

from competitions.jobs.broker import app
from competitions.jobs.models import Queue
from competitions.jobs.places import Places
from competitions.jobs.queueing import touch_alive_file
from competitions.workers import tasks
from evaluation.programs.gpus import gpu_names, read_gpu
from evaluation.sandbox.types import SandboxFault
from portal.warming import load_protocols

__all__ = ["app", "run_worker", "tasks"]
ALIVE_SECONDS = 5

# The scoring library imports these on first use, which in a forked scorer would be every time.
LATE_IMPORTS = [
    "numpy.random",
    "pikepdf",
    "PIL.Image",
    "PIL.PngImagePlugin",
    "pyarrow.compute",
    "pyarrow.csv",
    "rapidfuzz.distance",
    "rapidfuzz.process",
    "regex",
    "scipy.optimize",
    "scipy.sparse.csgraph",
    "shapely",
    "tty",
]


def run_worker(queue: str, processes: int) -> None:
    # Celery warns against running as root because of pickled messages, which this worker does not accept.
    warnings.simplefilter("ignore", SecurityWarning)
    # Celery announces its shutdown there, and scorers may print anything. The log is on standard error.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    connection_created.connect(_limit_stalled_transactions)
    # Imports every view now. Or the first link in a mail would, while its job holds the competition's lock.
    reverse("home")
    if queue == Queue.SCORING:
        warm_up()
        tasks.places = Places(processes)
        processes += 1
    elif gpus := gpu_names():
        try:
            for name in gpus:
                read_gpu(name)
        except SandboxFault as fault:
            sys.exit(str(fault))
        queue = f"{queue},{Queue.GPU}"
    no_cluster = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["--quiet", "worker", f"--queues={queue}", f"--concurrency={processes}", *no_cluster])


@signals.setup_logging.connect
def _keep_djangos_logging(**arguments: Any) -> None:
    """Celery sets up its own only if this signal has no receiver."""


@signals.worker_ready.connect
def _start_liveness_timer(sender: Any, **arguments: Any) -> None:
    """The timer runs in the loop that reads messages, so it stops if that hangs or the broker is away."""
    touch_alive_file()
    sender.timer.call_repeatedly(ALIVE_SECONDS, touch_alive_file)


def _limit_stalled_transactions(connection: Any, **arguments: Any) -> None:
    """A worker that freezes while it holds a competition's row would block every upload to that competition."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET idle_in_transaction_session_timeout = %s", [settings.JOB_LEASE_SECONDS * 1000 // 2])


def warm_up() -> None:
    """Import all that scoring may need before the worker forks, so that no job waits for an import."""
    for name in LATE_IMPORTS:
        import_module(name)
    import_string(settings.STORAGES["default"]["BACKEND"])
    load_protocols()
