"""`rubric score` on tiny inputs, where starting up is most of the time."""

from benchmarks import offline
from benchmarks.report import Report, under
from benchmarks.workloads import EVERY_PROTOCOL, TINY, generate


def run(report: Report, seed: int) -> None:
    workloads = [workload.at(TINY, seed) for workload in EVERY_PROTOCOL]
    generate(workloads)
    report.table("`rubric score` on a tiny file")
    for workload in workloads:
        with report.guarding(str(workload)) as name:
            figure = offline.rubric_score(workload)
            report.row(name, figure, under(figure, 0.3))
