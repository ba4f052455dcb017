"""A protocol for Rubric: the character error rate of transcribed text lines."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein

from evaluation.arrays import Floats, ratio
from evaluation.findings import Findings
from evaluation.formats.files import InputFile
from evaluation.formats.table import SUFFIXES
from evaluation.formats.table_pairs import PairFormat
from evaluation.options import Options
from evaluation.protocol import Metric, Part, Protocol, Ranking, Scored, Truth
from evaluation.tallies import Tallies, Totals

LINES = PairFormat(value_headings=("text", "transcription"), expected="an id and a text", blanks=True)


class Lines(Truth, kw_only=True):
    texts: list[str]


class LineTranscription(Protocol[Options, Lines, list[str], Scored]):
    title = "Line transcription"
    submission_help = truth_help = "A CSV file with the header `id,text` and one row for each line, or `.xlsx` or JSON."
    truth_type = Lines
    parts = (Part("Transcriptions", SUFFIXES),)
    metrics = (Metric("cer", "Character error rate", higher_is_better=False),)
    rankings = (Ranking("cer", "Character error rate"),)

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> Lines:
        samples, texts = LINES.read_truth(files, findings)
        return Lines(samples=samples, texts=texts)

    def read_submission(self, files: Sequence[InputFile], truth: Lines | None, findings: Findings) -> list[str]:
        return LINES.read_answers(files, truth, findings)

    def score(self, truth: Lines, answers: list[str]) -> Scored:
        errors = np.fromiter(map(Levenshtein.distance, truth.texts, answers), dtype=float)
        return Scored(Tallies({"errors": errors, "characters": np.fromiter(map(len, truth.texts), dtype=float)}))

    def compute(self, totals: Totals) -> dict[str, Floats]:
        return {"cer": ratio(totals["errors"], totals["characters"])}
