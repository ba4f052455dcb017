"""An audit of the truth as a worker runs it: from the stored results of 50 teams, at full size."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Figure
from benchmarks.report import Report, under
from benchmarks.workloads import CROPPED_WORDS, END_TO_END, FULL, Workload, typical
from evaluation import pipeline
from evaluation.audit.auditing import Audit
from evaluation.families import generator_class
from evaluation.formats.files import Source
from evaluation.packing import pack, unpack
from evaluation.registry import load_protocol

TEAMS, SECONDS = 50, 30
# Teams take turns among this many simulated entries, so they agree far more than real ones, which costs more.
DISTINCT_ENTRIES = 3
WORKLOADS = [
    typical("classification"),
    CROPPED_WORDS,
    typical("transcription"),
    typical("key-information"),
    END_TO_END,
    typical("text-spotting"),
    typical("object-detection"),
]


def run(report: Report, seed: int) -> None:
    report.table(f"Auditing the truth with {TEAMS} entries, in CPU time")
    for workload in WORKLOADS:
        with report.guarding(str(workload)), ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
            figure = pool.submit(audit, workload.at(FULL, seed)).result()
            report.row(str(workload), figure, under(figure, SECONDS))


def audit(workload: Workload) -> Figure:
    declared = workload.declared
    protocol = load_protocol(workload.protocol, declared.options)
    samples = round(workload.count / (declared.per_sample or 1))
    generator = generator_class(type(protocol))(
        protocol, workload.seed, per_sample=declared.per_sample, **declared.settings
    )
    names, truths = generator.names(samples), generator.truths(samples)
    with TemporaryDirectory() as folder:

        def written(files: dict[str, bytes]) -> list[Source]:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            return [Source.at(Path(folder, name)) for name in files]

        truth, _ = pipeline.read_truth(protocol, written(generator.truth_files(dict(zip(names, truths, strict=True)))))
        stored = []
        for method in generator.methods[:DISTINCT_ENTRIES]:
            answers = dict(zip(names, generator.answers(truths, method), strict=True))
            result = pipeline.evaluate(protocol, truth, written(generator.result_files(answers)))
            stored.append((pack(result.scored, compact=True), result.measures))
    del truths, answers, result
    started, auditing = time.process_time(), Audit(protocol, truth)
    for team in range(TEAMS):
        packed, measures = stored[team % len(stored)]
        auditing.add(team, str(team), unpack(packed, protocol.scored_type), measures)
    auditing.result(most_suspects=1000)
    return Figure(time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
