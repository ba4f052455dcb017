"""`rubric run`: the processes of a site. Compose, `rubric serve` and the stack tests all start these."""

import os

import click

from portal.cli.manage import require_linux, start_django

CORES = os.cpu_count() or 1


@click.group()
def run() -> None:
    """Run one process of a site: web, worker, programs or scheduler."""
    require_linux()


@run.command()
@click.option("--bind", default="127.0.0.1:8000", show_default=True)
@click.option("--processes", default=min(CORES, 4), show_default=True)
def web(bind: str, processes: int) -> None:
    """Serve pages and the API."""
    from portal.gunicorn import WebServer

    WebServer(bind=bind, processes=processes).run()


@run.command()
@click.option("--processes", default=min(CORES, 4), show_default=True, help="One more is kept free for uploads.")
def worker(processes: int) -> None:
    """Score result files."""
    _work("scoring", processes)


@run.command()
@click.option("--processes", default=1, show_default=True, help="More than one makes programs' timings less fair.")
def programs(processes: int) -> None:
    """Run participants' programs in the sandbox."""
    _work("programs", processes)


@run.command()
def scheduler() -> None:
    """Wake workers for jobs that were left behind, and clean up."""
    start_django()
    from competitions.workers.scheduler import schedule_forever

    schedule_forever()


def _work(queue: str, processes: int) -> None:
    start_django()
    from portal.celery import run_worker

    run_worker(queue, processes)
