"""CLaMM task 2: one or two script types for each image."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from evaluation.arrays import Floats, Ints, ratio
from evaluation.labels import labelling
from evaluation.labels.labelling import NO_ANSWER, LabelScored
from evaluation.protocol import Metric, Ranking
from evaluation.protocols.clamm.base import DISTANCE_METRICS, DISTANCE_RANKINGS, DISTANCES_HELP, Clamm, ClammOptions
from evaluation.protocols.clamm.classes import ClammTruth
from evaluation.protocols.clamm.submission import ClammAnswers
from evaluation.tallies import Tallies, Totals

# The metric that counts the images with each number of points.
OUTCOMES = {4: "images_4_points", 2: "images_2_points", 1: "images_1_point", -2: "images_minus_2_points"}


class FuzzyOptions(ClammOptions, frozen=True):
    single_label_points: Annotated[
        Literal[2, 4],
        Meta(
            title="Points for a single script",
            description="What a right first guess earns on an image that shows only one script.",
        ),
    ] = 2


class FuzzyScored(LabelScored):
    """`true` and `answered` are the first label and guess. An image with one label has it in `second_true` too."""

    second_true: Ints
    second_answered: Ints


class Fuzzy(Clamm[FuzzyOptions, FuzzyScored]):
    title = "CLaMM fuzzy script classification"
    submission_help = f"""\
**Belonging matrix**: a CSV file with each image's weight for every class. The two largest are your guesses.
`SCRIPT_TYPE1` is the first in this task's list of classes. Check that list, as the editions of CLaMM numbered the
scripts differently, or head the columns with the names of the classes.

```
FILENAME,SCRIPT_TYPE1,SCRIPT_TYPE2,SCRIPT_TYPE3,...
a.tif,0.7,0.3,0,...
```
{DISTANCES_HELP}"""
    truth_help = """\
A CSV file of `FILENAME,SCRIPT_TYPE1,SCRIPT_TYPE2`, with each class as a number or a name. The second may be empty. The
editions of CLaMM numbered their classes differently, so check the numbering in the summary.
"""
    fuzzy = True
    options_type = FuzzyOptions
    scored_type = FuzzyScored
    explanation = "evaluation.protocols.clamm.explanation:FuzzyExplanation"
    metrics = (
        Metric("fuzzy_score", "Fuzzy score"),
        *(Metric(key, f"{points:+}", "Images by points", 0, points > 0) for points, key in OUTCOMES.items()),
        *DISTANCE_METRICS,
    )
    rankings = (Ranking("fuzzy_score", "Fuzzy score"), *DISTANCE_RANKINGS)

    def score(self, truth: ClammTruth, answers: ClammAnswers) -> FuzzyScored:
        if answers.guesses is None:
            nothing = np.full(len(truth.codes), NO_ANSWER)
            return FuzzyScored(Tallies({}), truth.codes, nothing, truth.second_codes, nothing)
        first, second = answers.guesses.T
        first_right = (first == truth.codes) | (first == truth.second_codes)
        second_right = (second == truth.codes) | (second == truth.second_codes)
        single = truth.codes == truth.second_codes
        points = np.select(
            [first_right & second_right, first_right & single, first_right, second_right],
            [4, self.options.single_label_points, 2, 1],
            default=-2,
        )
        # A first guess that is either true label lies on the diagonal of the confusion matrix.
        tallies = labelling.tally(truth.classes, np.where(first_right, first, truth.codes), first)
        tallies.columns["points"] = points.astype(np.float64)
        tallies.columns |= {key: (points == value).astype(np.float64) for value, key in OUTCOMES.items()}
        return FuzzyScored(tallies, truth.codes, first, truth.second_codes, second)

    def label_metrics(self, totals: Totals) -> dict[str, Floats]:
        counts = {key: totals[key] for key in OUTCOMES.values()}
        return {"fuzzy_score": ratio(totals["points"], totals["answers"]), **counts}

    def breakdowns(self, totals: Totals) -> dict[str, dict[str, float]]:
        return {"confusion": labelling.confusion(totals)} if "points" in totals else {}
