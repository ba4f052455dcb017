"""What CLaMM's two tasks share: their files, their classes and the distance rankings."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, ClassVar, TypeVar

import numpy as np
from msgspec import Meta

from evaluation.arrays import Bools, Floats
from evaluation.findings import Findings
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex
from evaluation.formats.table import SUFFIXES, heading_key
from evaluation.limits import ON_TABLES
from evaluation.options import Options
from evaluation.protocol import Metric, Part, Protocol, Ranking, ScoredT
from evaluation.protocols.clamm.classes import DEFAULT_CLASSES, ClammTruth, Classes, read_truth
from evaluation.protocols.clamm.distances import SplitDistances, distance_metrics
from evaluation.protocols.clamm.submission import ClammAnswers, SubmissionReader
from evaluation.tallies import SplitTallies, Totals

DISTANCE_METRICS = (
    Metric("intraclass_distance", "Intraclass distance", higher_is_better=False, significant=True),
    Metric("retrieval_map", "Retrieval mAP"),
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


ClammOptionsT = TypeVar("ClammOptionsT", bound=ClammOptions)


class Clamm(Protocol[ClammOptionsT, ClammTruth, ClammAnswers, ScoredT]):
    fuzzy: ClassVar[bool]
    version = 3
    truth_type = ClammTruth
    content_limits = (*ON_TABLES, "total_characters")
    parts = (Part("Labels", SUFFIXES), Part("Distance matrix", SUFFIXES))
    truth_parts = (Part("Labels", SUFFIXES),)

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> ClammTruth:
        return read_truth(files, Classes(self.options.classes), 2 if self.fuzzy else 1, findings)

    def read_submission(self, files: Sequence[InputFile], truth: ClammTruth | None, findings: Findings) -> ClammAnswers:
        index = SampleIndex(truth.samples, truth.dropped_samples) if truth else None
        classes = Classes(self.options.classes)
        return SubmissionReader(classes, index, findings, self.fuzzy, self.options.strict).read(files)

    def score_split(self, truth: ClammTruth, answers: ClammAnswers, chosen: Bools) -> SplitTallies | None:
        return SplitDistances(answers.distances, truth, chosen).tallies() if answers.distances else None

    def compute(self, totals: Totals) -> dict[str, Floats]:
        of_labels = self.label_metrics(totals) if "correct" in totals else {}
        return of_labels | (distance_metrics(totals, per_image=self.fuzzy) if "distance" in totals else {})

    @abstractmethod
    def label_metrics(self, totals: Totals) -> dict[str, Floats]: ...

    def breakdowns_whole(self, truth: ClammTruth, answers: ClammAnswers, chosen: Bools) -> dict[str, dict[str, float]]:
        return (
            {"class_distances": SplitDistances(answers.distances, truth, chosen).class_table()}
            if answers.distances
            else {}
        )

    def summarize(self, truth: ClammTruth) -> dict[str, int | str]:
        seconds = truth.second_codes[truth.second_codes != truth.codes]
        sizes = np.bincount(np.concatenate([truth.codes, seconds]), minlength=len(truth.classes)).tolist()
        return {
            "Samples": len(truth.samples),
            **({"Samples with two labels": len(seconds)} if self.fuzzy else {}),
            **{f"Class {code + 1}: {name}": sizes[code] for code, name in enumerate(truth.classes)},
        }

    def labels(self, truth: ClammTruth) -> list[str]:
        return truth.label_names()
