"""`rubric score` as a whole process, on tiny and full-size inputs."""

import json

from benchmarks import offline
from benchmarks.inputs.unambiguous import SEPARATE_WORDS
from benchmarks.report import Report, Target, at_most, beside, under, within
from benchmarks.workloads import CRISP, CROPPED_WORDS, END_TO_END, EVERY_PROTOCOL, FULL, TINY, generate


def run(report: Report, seed: int) -> None:
    generate(workload.at(scale, seed) for scale in (FULL, TINY) for workload in EVERY_PROTOCOL)
    report.table("`rubric score` beside its peer and baselines")
    for case in (_end_to_end, _with_doctr, _same_counts, _cropped_words, _matrix):
        with report.guarding(case.__name__):
            case(report, seed)
    report.table("`rubric score` for each protocol")
    for protocol in EVERY_PROTOCOL:
        tiny, full = protocol.at(TINY, seed), protocol.at(FULL, seed)
        with report.guarding(str(tiny)) as name:
            figure = offline.rubric_score(tiny)
            report.row(name, figure, under(figure, 0.7))
        with report.guarding(str(full)) as name:
            figure = offline.rubric_score(full)
            report.row(name, figure, under(figure, full.declared.seconds), within(figure, full.declared.megabytes))


def _end_to_end(report: Report, seed: int) -> None:
    workload = END_TO_END.at(FULL, seed)
    figure, baseline = offline.rubric_score(workload), offline.json_load(workload)
    targets = at_most(figure, 0.35, baseline), within(figure, 700)
    report.row(str(workload), figure, *targets, baseline=beside(figure, "`json.load`", baseline))


def _with_doctr(report: Report, seed: int) -> None:
    workload = END_TO_END.at(FULL, seed)
    figure = offline.rubric_score(workload)
    report.row(str(workload), figure, baseline=beside(figure, "docTR", offline.doctr(*workload.files())))


def _same_counts(report: Report, seed: int) -> None:
    workload = SEPARATE_WORDS.at(FULL, seed)
    figure, counts = offline.rubric_score(workload), json.loads(offline.doctr(*workload.files()).output)
    metrics = json.loads(figure.output)["metrics"]
    # From the recall and from the precision, so that all three counts are compared.
    correct = {
        round(metrics["all_recall"] * counts["words"], 6),
        round(metrics["all_precision"] * counts["detections"], 6),
    }
    found = "docTR: {correct:,} right, of {words:,} words and {detections:,} detections".format(**counts)
    report.row(str(workload), figure, Target("the same counts", correct == {counts["correct"]}), baseline=found)


def _cropped_words(report: Report, seed: int) -> None:
    workload = CROPPED_WORDS.at(FULL, seed)
    figure, baseline = offline.rubric_score(workload), offline.json_load(workload)
    report.row(str(workload), figure, at_most(figure, 2.5, baseline), baseline=beside(figure, "`json.load`", baseline))


def _matrix(report: Report, seed: int) -> None:
    workload = CRISP.at(FULL, seed)
    figure, baseline = offline.rubric_score(workload), offline.loadtxt(workload)
    compared = beside(figure, "`numpy.loadtxt`", baseline)
    report.row(str(workload), figure, at_most(figure, 0.8, baseline), baseline=compared)
