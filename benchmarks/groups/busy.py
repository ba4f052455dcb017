"""A demo-size upload while every worker computes intervals, of the protocol whose intervals take longest."""

import time
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.measuring import Figure, median_of
from benchmarks.report import Report, beside, under
from benchmarks.stage import Stage, in_each_mode, task_api
from benchmarks.workloads import DEMO, END_TO_END, FULL, generate, typical
from portal.cli.processes import CORES

SECONDS, MOST_RUNS = 0.4, 5
# One more than a worker computes at once, so that a process that would take the last one is busy too.
LARGE_ENTRIES = min(CORES, 4) + 1


def run(report: Report, seed: int) -> None:
    workloads = {"demo": END_TO_END.at(DEMO, seed), "large": typical("object-detection").at(FULL, seed)}
    generate(workloads.values())

    def cases(stage: Stage) -> None:
        stage.add_tasks(workloads)
        stage.site.start()
        measure = partial(_to_row, stage, workloads["demo"].files()[1])
        idle = median_of(partial(measure, then_rest=True), runs=MOST_RUNS)
        for upload in [stage.upload("large", workloads["large"].files()[1]) for _ in range(LARGE_ENTRIES)]:
            stage.await_row("large", upload.method)
        times = [measure().seconds]
        while len(times) < MOST_RUNS and not _has_an_interval(stage, "large"):
            times.append(measure().seconds)
        figure = Figure(median(times))
        name = f"From the last byte to the row, beside {LARGE_ENTRIES} entries of {workloads['large']}"
        report.row(name, figure, under(figure, SECONDS), baseline=beside(figure, "idle", idle))

    in_each_mode(report, "A demo-size upload while every worker computes intervals", cases)


def _to_row(stage: Stage, submission: Path, *, then_rest: bool = False) -> Figure:
    upload = stage.upload("demo", submission)
    stage.await_row("demo", upload.method)
    figure = Figure(time.perf_counter() - upload.sent_at)
    if then_rest:
        stage.await_row("demo", upload.method, with_field="interval")
    return figure


def _has_an_interval(stage: Stage, task: str) -> bool:
    return any(item["interval"] for item in stage.get(f"{task_api(task)}/leaderboard").json()["items"])
