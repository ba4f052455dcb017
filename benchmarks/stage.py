"""A throwaway site of real processes on loopback, with the competition `signs`."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx

from benchmarks.measuring import Figure, Peak, median_of, timed, watching
from benchmarks.report import Report
from benchmarks.workloads import Workload, files_in
from tests.stack.services import Postgres, Redis
from tests.stack.site import Site

EMBEDDED, SERVICES = "embedded", "Postgres and Redis"
MODES = {"embedded": EMBEDDED, "postgres": SERVICES}
POLL_SECONDS = 0.02
PATIENCE_SECONDS = 180
METHOD_NAMES = (f"Method {number}" for number in count(1))


@dataclass(frozen=True)
class Upload:
    submission: int
    method: str
    # By time.perf_counter.
    sent_at: float


class Stage:
    def __init__(self, mode: str, site: Site, client: httpx.Client) -> None:
        self.mode, self.site, self.client = mode, site, client
        self.headers: dict[str, dict[str, str]] = self.call("furnishing.add_cast")

    def call(self, function: str, *arguments: Any) -> Any:
        """Run a function of `benchmarks.onsite` in a process of the site."""
        module, name = function.split(".")
        code = f"from benchmarks.onsite.{module} import {name}\nanswer = {name}(*json.loads({json.dumps(arguments)!r}))"
        return self.site.python(code)

    def add_tasks(self, workloads: dict[str, Workload], *, private_share: float = 0) -> None:
        """A task under each slug, with that workload's truth."""
        tasks = [
            {
                "slug": slug,
                "protocol": each.protocol,
                "options": dict(each.declared.options),
                "limits": each.limits,
                "truth": _names(each.files()[0]),
            }
            for slug, each in workloads.items()
        ]
        self.call("furnishing.add_tasks", tasks, private_share)

    def get(self, path: str, role: str = "stranger") -> httpx.Response:
        return self.client.get(path, headers=self.headers[role]).raise_for_status()

    def measured(self, measure: Callable[[], Figure], *, runs: int | None = None) -> Figure:
        """A first run warms the site up, and gives the memory. Later runs give the time."""
        with self.watching_memory() as peak:
            measure()
        return Figure(median_of(measure, runs=runs).seconds, peak.megabytes)

    def watching_memory(self, *, pause: float = 0.1) -> AbstractContextManager[Peak]:
        return watching([process.pid for process in self.site.processes.values()], pause)

    def timed_get(self, path: str, role: str = "stranger") -> Figure:
        return timed(lambda: self.get(path, role))

    def upload(self, task: str, submission: Path) -> Upload:
        method, sent_at = next(METHOD_NAMES), 0.0

        def chunks(draft: httpx.Request) -> Iterator[bytes]:
            nonlocal sent_at
            assert isinstance(draft.stream, httpx.SyncByteStream)
            yield from draft.stream
            sent_at = time.perf_counter()

        with ExitStack() as stack:
            files = [("files", (path.name, stack.enter_context(path.open("rb")))) for path in files_in(submission)]
            route, headers = f"{task_api(task)}/submissions", self.headers["participant"]
            draft = self.client.build_request("POST", route, data={"method": method}, files=files, headers=headers)
            reply = self.client.post(route, content=chunks(draft), headers=draft.headers).raise_for_status()
        return Upload(reply.json()["id"], method, sent_at)

    def await_row(self, task: str, method: str, *, with_field: str = "rank") -> None:
        """Until the public leaderboard lists the method, with a value in that field."""

        def is_listed() -> bool:
            items = self.get(f"{task_api(task)}/leaderboard").json()["items"]
            return any(item["method"] == method and item[with_field] for item in items)

        poll(is_listed)


def poll(condition: Callable[[], object], *, pause: float = POLL_SECONDS) -> None:
    ends = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > ends:
            raise TimeoutError
        time.sleep(pause)


def task_api(task: str) -> str:
    return f"/api/v1/competitions/signs/tasks/{task}"


def board_page(task: str) -> str:
    return f"/c/signs/{task}/leaderboard/"


@contextmanager
def empty_site(mode: str) -> Iterator[Site]:
    with ExitStack() as stack:
        variables = {}
        if mode == SERVICES:
            postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis())
            variables = {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url}
        site = Site(stack.enter_context(TemporaryDirectory(prefix="rubric-bench-")), **variables)
        yield stack.enter_context(site)


@contextmanager
def staged(mode: str) -> Iterator[Stage]:
    """No process runs until `stage.site.start`."""
    with empty_site(mode) as site, httpx.Client(base_url=site.url, timeout=PATIENCE_SECONDS) as client:
        yield Stage(mode, site, client)


def in_each_mode(report: Report, title: str, cases: Callable[[Stage], None]) -> None:
    for mode in [MODES[report.mode]] if report.mode else MODES.values():
        report.table(f"{title}: {mode}")
        with report.guarding("The rest of this table"), staged(mode) as stage:
            cases(stage)


def _names(path: Path) -> list[str]:
    return [str(file) for file in files_in(path)]
