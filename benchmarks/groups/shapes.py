"""`rubric score` at full size, on inputs of unusual shapes."""

from benchmarks import offline
from benchmarks.report import Report, beside
from benchmarks.workloads import FULL, UNUSUAL_SHAPES, generate, typical


def run(report: Report, seed: int) -> None:
    pairs = [
        (typical(each.protocol, each.declared.unit).at(FULL, seed), each.at(FULL, seed)) for each in UNUSUAL_SHAPES
    ]
    generate({workload for pair in pairs for workload in pair})
    report.table("`rubric score` on other shapes")
    for usual, unusual in pairs:
        with report.guarding(str(unusual)) as name:
            figure = offline.rubric_score(unusual)
            report.row(name, figure, baseline=beside(figure, "typical", offline.rubric_score(usual)))
