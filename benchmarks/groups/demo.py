"""`rubric serve --demo`, which is what `make demo` runs once packages are installed."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from tempfile import TemporaryDirectory

import httpx

from benchmarks.measuring import Figure, watching
from benchmarks.report import Report, under
from benchmarks.stage import poll
from portal.demo.installing import planned_tasks
from tests.stack.services import free_port
from tests.stack.site import RUBRIC, clean_environment


def run(report: Report, seed: int) -> None:
    report.table("The demo")
    with TemporaryDirectory(prefix="rubric-bench-") as folder:
        boards, started = _boards(), time.perf_counter()
        with _serving(folder) as (client, server):
            serving = Figure(time.perf_counter() - started)
            report.row("First start, until it serves", serving, under(serving, 15))
            with watching([server], pause=1) as peak:
                for route, rows in boards.items():
                    poll(partial(_is_filled, client, route, rows), pause=0.25)
            filled = Figure(time.perf_counter() - started, peak.megabytes)
            report.row("First start, until all boards are filled", filled, under(filled, 60))
        started = time.perf_counter()
        with _serving(folder):
            again = Figure(time.perf_counter() - started)
            report.row("Second start, until it serves", again, under(again, 5))


@contextmanager
def _serving(folder: str) -> Iterator[tuple[httpx.Client, int]]:
    port = free_port()
    command, environment = [RUBRIC, "serve", "--demo", f"--port={port}"], clean_environment(RUBRIC_DATA=folder)
    with (
        subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client,
    ):

        def serves() -> bool:
            assert server.poll() is None, "The demo stopped."
            with suppress(httpx.TransportError):
                return client.get("/").is_success
            return False

        try:
            poll(serves, pause=0.05)
            yield client, server.pid
        finally:
            server.terminate()


def _boards() -> dict[str, int]:
    """Each board's route, and the rows that it will have. A closed task has the sample program alone."""
    route = "/api/v1/competitions/{}/tasks/{}/leaderboard"
    return {
        route.format(*str(task).split("/")): 1 if task.declared.program else len(task.generator_type.methods)
        for task in planned_tasks()
    }


def _is_filled(client: httpx.Client, route: str, rows: int) -> bool:
    return bool(client.get(route).raise_for_status().json()["count"] >= rows)
