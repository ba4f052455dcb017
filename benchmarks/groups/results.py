"""The first visit to a full-size entry's result page, for each protocol."""

from statistics import median

from benchmarks.measuring import Figure
from benchmarks.report import Report, beside, under
from benchmarks.stage import EMBEDDED, Stage, staged
from benchmarks.workloads import EVERY_PROTOCOL, FULL, generate

SECONDS, RESTARTS = 0.25, 3


def run(report: Report, seed: int) -> None:
    report.table("The first visit to a result page, on a web server that has just started")
    workloads = {f"task-{number}": workload.at(FULL, seed) for number, workload in enumerate(EVERY_PROTOCOL)}
    generate(workloads.values())
    with staged(EMBEDDED) as stage:
        stage.add_tasks(workloads)
        stage.site.start()
        uploads = {task: stage.upload(task, workload.files()[1]) for task, workload in workloads.items()}
        for task, upload in uploads.items():
            stage.await_row(task, upload.method)
        stage.site.kill("worker")
        for task, workload in workloads.items():
            with report.guarding(str(workload)) as name:
                visits = [_visit_twice(stage, uploads[task].submission) for _ in range(RESTARTS)]
                first, again = (Figure(median(seconds)) for seconds in zip(*visits, strict=True))
                report.row(name, first, under(first, SECONDS), baseline=beside(first, "asked again", again))


def _visit_twice(stage: Stage, submission: int) -> list[float]:
    stage.site.kill("web")
    stage.site.start("web")
    # The page that links to it.
    stage.get(f"/submissions/{submission}/")
    return [stage.timed_get(f"/submissions/{submission}/result/").seconds for _ in range(2)]
