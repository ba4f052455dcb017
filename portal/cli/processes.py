"""`rubric run`: the processes of a site. Compose, `rubric serve` and the stack tests all start these."""

import os
import sys
from typing import NoReturn

import click

from portal.cli.manage import start_django

CORES = os.cpu_count() or 1


@click.group()
def run() -> None:
    """Run one process of a site: web, worker, programs or scheduler."""


@run.command()
@click.option("--bind", default="127.0.0.1:8000", show_default=True)
@click.option("--processes", default=min(CORES, 4), show_default=True)
def web(bind: str, processes: int) -> None:
    """Serve pages and the API."""
    _become("gunicorn", "--config=python:portal.gunicorn", f"--bind={bind}", f"--workers={processes}", "portal.wsgi")


@run.command()
@click.option("--processes", default=min(CORES, 4), show_default=True)
def worker(processes: int) -> None:
    """Score result files."""
    _become_celery("scoring", processes)


@run.command()
@click.option("--processes", default=1, show_default=True, help="More than one makes programs' timings less fair.")
def programs(processes: int) -> None:
    """Run participants' programs in the sandbox."""
    _become_celery("programs", processes)


@run.command()
def scheduler() -> None:
    """Wake workers for jobs that were left behind."""
    start_django()
    from competitions.workers.scheduler import sweep_forever

    sweep_forever()


def _become_celery(queue: str, processes: int) -> NoReturn:
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    _become(
        "celery", "--quiet", "--app=portal.celery", "worker", f"--queues={queue}", f"--concurrency={processes}", *alone
    )


def _become(module: str, *arguments: str) -> NoReturn:
    # -P keeps the current folder out of the import path.
    os.execv(sys.executable, [sys.executable, "-P", "-m", module, *arguments])
