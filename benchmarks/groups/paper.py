"""A competition's report, from entries of full size that the workers have scored."""

from benchmarks.measuring import Figure, median_of, process
from benchmarks.report import Report, under
from benchmarks.stage import EMBEDDED, Stage, staged
from benchmarks.workloads import END_TO_END, FULL
from tests.stack.site import RUBRIC

ENTRIES, SECONDS = 50, 30


def run(report: Report, seed: int) -> None:
    report.table("A competition's report")
    workload = END_TO_END.at(FULL, seed)
    with report.guarding(f"`rubric report`, {ENTRIES} entries: {workload}") as name, staged(EMBEDDED) as stage:
        stage.add_tasks({"paper": workload})
        stage.site.start()
        for _ in range(ENTRIES):
            stage.await_row("paper", stage.upload("paper", workload.files()[1]).method, with_field="interval")
        figure = median_of(lambda: _report(stage))
        report.row(name, figure, under(figure, SECONDS))
        figure = stage.timed_get("/admin/catalog/competition/1/report/", "organizer")
        report.row("... downloaded from the admin", figure, under(figure, SECONDS))


def _report(stage: Stage) -> Figure:
    return process(RUBRIC, "report", "signs", stage.site.folder / "report.zip", environment=stage.site.environment)
