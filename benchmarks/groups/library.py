"""The library with truth prepared, which is a worker's path, and the bootstrap that follows it."""

import json
import sys

from benchmarks import offline
from benchmarks.measuring import Figure, process
from benchmarks.report import Report, at_most, beside, under
from benchmarks.workloads import CROPPED_WORDS, END_TO_END, EVERY_PROTOCOL, FULL, TENFOLD, TINY, Workload, generate


def run(report: Report, seed: int) -> None:
    others = [END_TO_END.at(TINY, seed), CROPPED_WORDS.at(TENFOLD, seed)]
    workloads = [*(workload.at(FULL, seed) for workload in EVERY_PROTOCOL), *others]
    generate(workloads)
    report.table("The library, with truth prepared")
    for workload in workloads:
        with report.guarding(str(workload)):
            _steps(report, workload)


def _steps(report: Report, workload: Workload) -> None:
    arguments = workload.protocol, json.dumps(workload.declared.options), json.dumps(workload.limits), *workload.files()
    whole = process(sys.executable, "-m", "benchmarks.programs.with_library", *arguments)
    seconds = json.loads(whole.output)
    scoring, intervals = Figure(seconds["scoring"], whole.megabytes), Figure(seconds["intervals"])
    if workload == END_TO_END.at(FULL, workload.seed):
        peer = offline.doctr(*workload.files())
        report.row(str(workload), scoring, at_most(scoring, 0.1, peer), baseline=beside(scoring, "docTR", peer))
    else:
        report.row(str(workload), scoring)
    target = under(intervals, workload.declared.interval_seconds)
    report.row("... its intervals", intervals, *([target] if workload.scale == FULL else []))
