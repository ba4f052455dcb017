from typing import Annotated

import numpy as np
from msgspec import Meta

from evaluation.arrays import Floats, ratio
from evaluation.bases.values import ValueProtocol, ValueTruth
from evaluation.formats.table_pairs import PairFormat
from evaluation.options import Options
from evaluation.protocol import Metric, Ranking, Scored
from evaluation.tallies import Tallies, Totals


class ScoredYears(Scored):
    answers: list[int]


class ManuscriptDating(ValueProtocol[Options, ValueTruth[int], int, ScoredYears]):
    title = "Manuscript dating"
    submission_help = truth_help = "A table with the header `id,year` and a row for each manuscript, or JSON."
    value_format = PairFormat(("year", "date"), expected="a whole year from 1 to 2100")
    value_type = Annotated[int, Meta(ge=1, le=2100)]
    missing_value, missing_answers = 0, "count as the year 0"
    metrics = (Metric("mae", "Mean error (years)", decimals=1, higher_is_better=False),)
    rankings = (Ranking("mae", "Mean error"),)
    scored_type = ScoredYears
    explanation = "rubric_manuscript_dating.explanation:DatingExplanation"

    def score(self, truth: ValueTruth[int], answers: list[int]) -> ScoredYears:
        errors = np.abs(np.subtract(truth.values, answers, dtype=float))
        return ScoredYears(Tallies({"error": errors, "manuscripts": np.ones(len(errors))}), answers)

    def compute(self, totals: Totals) -> dict[str, Floats]:
        return {"mae": ratio(totals["error"], totals["manuscripts"])}
