"""`rubric score` on ten times the full size."""

from benchmarks import offline
from benchmarks.report import Report, Target, at_most, beside
from benchmarks.workloads import EVERY_PROTOCOL, FULL, TENFOLD, generate

MOST_GROWTH = 12


def run(report: Report, seed: int) -> None:
    generate(workload.at(scale, seed) for scale in (TENFOLD, FULL) for workload in EVERY_PROTOCOL)
    report.table("`rubric score` on ten times the input")
    for protocol in EVERY_PROTOCOL:
        workload = protocol.at(TENFOLD, seed)
        with report.guarding(str(workload)) as name:
            figure, full = offline.rubric_score(workload), offline.rubric_score(protocol.at(FULL, seed))
            assert figure.megabytes and full.megabytes
            memory = Target(f"{MOST_GROWTH} x the memory", figure.megabytes <= MOST_GROWTH * full.megabytes)
            targets = at_most(figure, MOST_GROWTH, full), memory
            report.row(name, figure, *targets, baseline=beside(figure, "full size", full))
