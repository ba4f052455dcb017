"""Scores and resamples as a worker does, and prints the seconds. Usage: PROTOCOL OPTIONS LIMITS TRUTH SUBMISSION."""

import json
import sys
from functools import cache

import numpy as np

from benchmarks.measuring import median_of, timed
from evaluation import pipeline, statistics
from evaluation.findings import Findings
from evaluation.formats.files import InputFile, Source
from evaluation.packing import pack, unpack
from evaluation.registry import load_protocol


def main(name: str, options: str, limits: str, truth_path: str, submission_path: str) -> None:
    protocol = load_protocol(name, json.loads(options), json.loads(limits))
    truth, _ = pipeline.read_truth(protocol, [Source.at(truth_path)])
    prepared, everything = pack(truth), np.ones(len(truth.samples), dtype=bool)
    parts = protocol.truth_parts or protocol.parts

    @cache
    def truth_files() -> dict[str, InputFile]:
        with pipeline.open_parts(protocol, parts, [Source.at(truth_path)], Findings()) as files:
            return {file.name: file for file in files}

    def score() -> pipeline.Result:
        loaded = unpack(prepared, protocol.truth_type, lambda name: truth_files()[name])
        result = pipeline.evaluate(protocol, loaded, [Source.at(submission_path)])
        pack(result.scored)
        return result

    # This first run also imports what a worker has imported beforehand.
    tallies = score().scored.tallies
    scoring = median_of(lambda: timed(score))
    ranked = [ranking.metric for ranking in protocol.rankings]
    intervals = timed(lambda: statistics.replicates(protocol, truth, tallies, everything, ranked))
    print(json.dumps({"scoring": scoring.seconds, "intervals": intervals.seconds}))


if __name__ == "__main__":
    main(*sys.argv[1:])
