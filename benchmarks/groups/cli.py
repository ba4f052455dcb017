"""`rubric score` as a whole process, on full-size inputs."""

import json
from collections.abc import Sequence

from benchmarks import offline
from benchmarks.inputs.unambiguous import SEPARATE_WORDS
from benchmarks.report import Report, Target, at_most, beside, under, within
from benchmarks.workloads import CRISP, CROPPED_WORDS, END_TO_END, EVERY_PROTOCOL, FULL, generate


def run(report: Report, seed: int, protocols: Sequence[str] = ()) -> None:
    workloads = [each.at(FULL, seed) for each in EVERY_PROTOCOL if each.protocol in protocols or not protocols]
    generate(workloads)
    report.table("`rubric score` beside its peer and baselines")
    comparisons = {
        END_TO_END.protocol: (_end_to_end, _with_doctr, _same_counts),
        CROPPED_WORDS.protocol: (_cropped_words,),
        CRISP.protocol: (_matrix,),
    }
    for protocol in protocols or comparisons:
        for case in comparisons.get(protocol, ()):
            with report.guarding(case.__name__):
                case(report, seed)
    report.table("`rubric score` for each protocol")
    for workload in workloads:
        with report.guarding(str(workload)) as name:
            figure, declared = offline.rubric_score(workload), workload.declared
            report.row(name, figure, under(figure, declared.seconds), within(figure, declared.megabytes))


def _end_to_end(report: Report, seed: int) -> None:
    workload = END_TO_END.at(FULL, seed)
    figure, baseline = offline.rubric_score(workload), offline.json_load(workload)
    targets = at_most(figure, 0.21, baseline), within(figure, 700)
    report.row(str(workload), figure, *targets, baseline=beside(figure, "`json.load`", baseline))


def _with_doctr(report: Report, seed: int) -> None:
    workload = END_TO_END.at(FULL, seed)
    figure, peer = offline.rubric_score(workload), offline.doctr(*workload.files())
    report.row(str(workload), figure, at_most(figure, 0.1, peer), baseline=beside(figure, "docTR", peer))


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
    report.row(str(workload), figure, at_most(figure, 1.5, baseline), baseline=beside(figure, "`json.load`", baseline))


def _matrix(report: Report, seed: int) -> None:
    workload = CRISP.at(FULL, seed)
    figure, baseline = offline.rubric_score(workload), offline.loadtxt(workload)
    compared = beside(figure, "`numpy.loadtxt`", baseline)
    report.row(str(workload), figure, at_most(figure, 0.8, baseline), baseline=compared)
