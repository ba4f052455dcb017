"""Wall time and peak memory."""

import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from statistics import median
from tempfile import NamedTemporaryFile

import psutil

# How many runs to take, by the seconds that the first one took.
RUNS_UP_TO = {0.1: 9, 0.5: 5, 3: 3}


@dataclass
class Figure:
    seconds: float
    # The resident memory of the largest process.
    megabytes: float | None = None
    output: str = ""


def median_of(measure: Callable[[], Figure], *, runs: int | None = None) -> Figure:
    """The median time and the highest memory. The shorter a run, the more are taken."""
    first = measure()
    runs = runs or next((count for seconds, count in RUNS_UP_TO.items() if first.seconds < seconds), 1)
    figures = [first, *(measure() for _ in range(runs - 1))]
    megabytes = max(figure.megabytes or 0 for figure in figures) or None
    return Figure(median(figure.seconds for figure in figures), megabytes, first.output)


def timed(action: Callable[[], object]) -> Figure:
    started = time.perf_counter()
    action()
    return Figure(time.perf_counter() - started)


def process(*command: object, environment: Mapping[str, str] | None = None) -> Figure:
    """One whole process. GNU time starts it, since Linux counts a parent's memory in its child's peak."""
    with NamedTemporaryFile("r") as usage:
        arguments = ["time", "--format=%M", f"--output={usage.name}", *map(str, command)]
        started = time.perf_counter()
        done = subprocess.run(arguments, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - started
        if done.returncode:
            raise RuntimeError(f"{arguments[3:]} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return Figure(seconds, int(usage.read()) / 1024, done.stdout)


@dataclass
class Peak:
    megabytes: float = 0

    def look(self, roots: Iterable[int]) -> None:
        for root in map(psutil.Process, roots):
            for member in [root, *root.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    self.megabytes = max(self.megabytes, member.memory_info().rss / 2**20)


@contextmanager
def watching(roots: list[int], pause: float) -> Iterator[Peak]:
    """Samples the memory of these processes and their descendants. Each look costs some CPU."""
    peak, done = Peak(), threading.Event()

    def watch() -> None:
        while not done.wait(pause):
            peak.look(roots)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
        peak.look(roots)
    finally:
        done.set()
        watcher.join()
