"""CLaMM's two tasks: one script type for each image, or up to two. Both also rank a matrix of distances."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Literal, TypeVar

import numpy as np
from msgspec import Meta

from evaluation.arrays import Bools, Floats, Ints, ratio
from evaluation.findings import Findings
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex
from evaluation.formats.table import SUFFIXES, heading_key
from evaluation.labels.labelling import NO_ANSWER, LabelProtocol, LabelScored, LabelScoredT, confusion, tally
from evaluation.options import Options
from evaluation.protocol import Metric, Part, Ranking
from evaluation.protocols.clamm.classes import DEFAULT_CLASSES, ClammTruth, Classes, read_truth
from evaluation.protocols.clamm.distances import SplitDistances, distance_metrics
from evaluation.protocols.clamm.submission import ClammAnswers, SubmissionReader
from evaluation.tallies import SplitTallies, Tallies, Totals

MOST_CLASS_COLUMNS = 15
# The metric that counts the images with each number of points.
OUTCOMES = {4: "images_4_points", 2: "images_2_points", 1: "images_1_point", -2: "images_minus_2_points"}
RETRIEVAL_MAP = Metric("retrieval_map", "Retrieval mAP", counted_by="queries")
DISTANCE_METRICS = (
    Metric("intraclass_distance", "Intraclass distance", higher_is_better=False, significant=True),
    RETRIEVAL_MAP,
)
DISTANCE_RANKINGS = (Ranking("intraclass_distance", "Intraclass distance"), Ranking("retrieval_map", "Retrieval"))
DISTANCES_HELP = """
**Distances**: a symmetric matrix over all images, whose entries sum to 1.

```
N/A,a.tif,b.tif,c.tif
a.tif,0,0.1,0.15
b.tif,0.1,0,0.25
c.tif,0.15,0.25,0
```

From 100 images up, a matrix is refused if its median distance is under half of its mean, or if its largest 1% of
entries hold over half of its total.

Send either file or both. Each enters its own rankings. An `.xlsx` sheet works as a CSV file does.
"""


class ClammOptions(Options, frozen=True):
    classes: Annotated[
        tuple[str, ...],
        Meta(
            title="Classes",
            description=(
                "The scripts, numbered from 1 in this order. Class numbers and columns of weights follow it. "
                "The editions of CLaMM numbered them differently."
            ),
        ),
    ] = DEFAULT_CLASSES
    strict: Annotated[
        bool,
        Meta(
            title="Strict sums",
            description=(
                "Whether weights or distances that do not sum to 1, an asymmetric matrix and a diagonal that is "
                "not 0 are refused. Otherwise they get a warning."
            ),
        ),
    ] = False

    def __post_init__(self) -> None:
        if len(self.classes) < 2 or len(set(map(heading_key, self.classes)) - {""}) < len(self.classes):
            raise ValueError("expected two or more classes, each with a different name")


class FuzzyOptions(ClammOptions, frozen=True):
    single_label_points: Annotated[
        Literal[2, 4],
        Meta(
            title="Points for a single script",
            description="What a right first guess earns on an image that shows only one script.",
        ),
    ] = 2


class FuzzyScored(LabelScored):
    second_answered: Ints


ClammOptionsT = TypeVar("ClammOptionsT", bound=ClammOptions)


class Clamm(LabelProtocol[ClammOptionsT, ClammTruth, ClammAnswers, LabelScoredT]):
    fuzzy: ClassVar[bool]
    version = 3
    truth_type = ClammTruth
    parts = (Part("Labels", SUFFIXES), Part("Distance matrix", SUFFIXES))
    truth_parts = (Part("Labels", SUFFIXES),)

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> ClammTruth:
        return read_truth(files, Classes(self.options.classes), 2 if self.fuzzy else 1, findings)

    def read_submission(self, files: Sequence[InputFile], truth: ClammTruth | None, findings: Findings) -> ClammAnswers:
        index = SampleIndex(truth.samples, truth.dropped_samples) if truth else None
        classes = Classes(self.options.classes)
        return SubmissionReader(index, findings, classes, self.fuzzy, self.options.strict).read(files)

    def score_split(self, truth: ClammTruth, answers: ClammAnswers, chosen: Bools) -> SplitTallies | None:
        return SplitDistances(answers.distances, truth, chosen).tallies() if answers.distances else None

    def compute(self, totals: Totals) -> dict[str, Floats]:
        return super().compute(totals) | (distance_metrics(totals, self.fuzzy) if "distance" in totals else {})

    def breakdowns_whole(self, truth: ClammTruth, answers: ClammAnswers, chosen: Bools) -> dict[str, dict[str, float]]:
        distances = answers.distances
        return {"class_distances": SplitDistances(distances, truth, chosen).class_table()} if distances else {}

    def correct(self, truth: ClammTruth, sample: int, word: int, value: str) -> None:
        """It becomes the image's only label."""
        super().correct(truth, sample, word, value)
        truth.second_codes[sample] = truth.codes[sample]

    def summarize(self, truth: ClammTruth) -> dict[str, int | str]:
        seconds = truth.second_codes[truth.second_codes != truth.codes]
        sizes = np.bincount(np.concatenate([truth.codes, seconds]), minlength=len(truth.classes)).tolist()
        return {
            "Samples": len(truth.samples),
            **({"Samples with two labels": len(seconds)} if self.fuzzy else {}),
            **{f"Class {code + 1}: {name}": sizes[code] for code, name in enumerate(truth.classes)},
        }


class Crisp(Clamm[ClammOptions, LabelScored]):
    title = "CLaMM crisp script classification"
    submission_help = f"""\
**Labels**: a CSV file with each image's class, by name or by its number in this task's list of classes. Check that
list, as the editions of CLaMM numbered the scripts differently. A weight for each class works too.

```
FILENAME,SCRIPT_TYPE
a.tif,1
b.tif,2
```
{DISTANCES_HELP}"""
    truth_help = """\
A CSV file of `FILENAME,SCRIPT_TYPE`, with each class as a number or a name. The editions of CLaMM numbered their
classes differently, so check the numbering in the summary.
"""
    fuzzy = False
    options_type = ClammOptions
    explanation = "evaluation.protocols.clamm.explanation:explain_crisp"
    metrics = (*LabelProtocol.metrics, *DISTANCE_METRICS)
    rankings = (*LabelProtocol.rankings, *DISTANCE_RANKINGS)

    def score(self, truth: ClammTruth, answers: ClammAnswers) -> LabelScored:
        if answers.guesses is None:
            return LabelScored(Tallies({}), np.full(len(truth.codes), NO_ANSWER))
        return LabelScored(tally(truth.classes, truth.codes, answers.guesses[:, 0]), answers.guesses[:, 0])

    def breakdown_columns(self, truth: ClammTruth) -> tuple[Metric, ...]:
        names = truth.classes if len(truth.classes) <= MOST_CLASS_COLUMNS else []
        return tuple(Metric(f"accuracy_by_class.{name}", name, "Accuracy by script (%)", decimals=2) for name in names)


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
    explanation = "evaluation.protocols.clamm.explanation:explain_fuzzy"
    metrics = (
        Metric("fuzzy_score", "Fuzzy score"),
        *(Metric(key, f"{points:+}", "Images by points", 0, points > 0) for points, key in OUTCOMES.items()),
        *DISTANCE_METRICS,
    )
    rankings = (Ranking("fuzzy_score", "Fuzzy score"), *DISTANCE_RANKINGS)

    def score(self, truth: ClammTruth, answers: ClammAnswers) -> FuzzyScored:
        if answers.guesses is None:
            nothing = np.full(len(truth.codes), NO_ANSWER)
            return FuzzyScored(Tallies({}), nothing, nothing)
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
        tallies = tally(truth.classes, np.where(first_right, first, truth.codes), first)
        tallies.columns["points"] = points.astype(np.float64)
        tallies.columns |= {key: (points == value).astype(np.float64) for value, key in OUTCOMES.items()}
        return FuzzyScored(tallies, first, second)

    def compute(self, totals: Totals) -> dict[str, Floats]:
        values = super().compute(totals)
        if "points" in totals:
            values["fuzzy_score"] = ratio(totals["points"], totals["answers"])
        return values | {key: totals[key] for key in OUTCOMES.values() if key in totals}

    def breakdowns(self, totals: Totals) -> dict[str, dict[str, float]]:
        return {"confusion": confusion(totals)} if "points" in totals else {}
