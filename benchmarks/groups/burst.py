"""Many uploads at once, while someone reads the leaderboard."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.measuring import Figure
from benchmarks.report import Report, beside, under
from benchmarks.stage import Stage, board_page, in_each_mode, poll, task_api
from benchmarks.workloads import DEMO, END_TO_END, Workload

UPLOADS, SENDERS = 200, 8
READER_PAUSE_SECONDS = 0.1


def run(report: Report, seed: int) -> None:
    in_each_mode(report, "A burst of uploads", lambda stage: _burst(report, stage, END_TO_END.at(DEMO, seed)))


def _burst(report: Report, stage: Stage, workload: Workload) -> None:
    submission, readings = workload.files()[1], []
    stage.add_tasks({"burst": workload})
    stage.site.start()
    # The workers are up once they have done both jobs of one entry.
    stage.await_row("burst", stage.upload("burst", submission).method, with_field="interval")
    idle = stage.measured(lambda: stage.timed_get(board_page("burst")))

    def all_are_ranked() -> bool:
        readings.append(stage.timed_get(board_page("burst")).seconds)
        if not all(upload.done() for upload in uploads):
            return False
        accepted = [upload.result() for upload in uploads]
        return bool(stage.get(f"{task_api('burst')}/leaderboard?limit=1").json()["count"] > len(accepted))

    started = time.perf_counter()
    with stage.watching_memory(pause=1) as peak, ThreadPoolExecutor(SENDERS) as senders:
        uploads = [senders.submit(stage.upload, "burst", submission) for _ in range(UPLOADS)]
        poll(all_are_ranked, pause=READER_PAUSE_SECONDS)
    figure = Figure(time.perf_counter() - started, peak.megabytes)
    report.row(f"{UPLOADS} uploads from {SENDERS} clients, all ranked: {workload}", figure, under(figure, 30))
    slow = Figure(float(np.percentile(readings, 95)))
    case = f"The leaderboard page meanwhile, p95 of {len(readings)} requests"
    report.row(case, slow, under(slow, 0.25), baseline=beside(slow, "idle", idle))
