"""Scoring one label a sample. CLaMM, CVSI and `classification` all count here."""

from typing import ClassVar, TypeVar

import numpy as np

from evaluation.arrays import Floats, Ints, ratio
from evaluation.findings import first_few, quoted
from evaluation.limits import ON_TABLES
from evaluation.protocol import AnswersT, Metric, OptionsT, Protocol, Ranking, Scored, Truth
from evaluation.tallies import Grouping, Tallies, Totals

NO_ANSWER = -1
OTHER_LABEL = -2
NOT_A_CLASS = {NO_ANSWER: "(no answer)", OTHER_LABEL: "(other)"}
MOST_CONFUSION_CELLS = 500
LABEL_HEADINGS = ("label", "class", "prediction", "predicted", "predictedlabel", "category", "target", "answer")

ACCURACY = Metric("accuracy", "Accuracy (%)", decimals=2)


class LabelTruth(Truth, kw_only=True):
    """`codes` gives each sample's class, as a position in `classes`."""

    classes: list[str]
    codes: Ints


class LabelScored(Scored):
    """For each row of the tallies, the answered class or a key of NOT_A_CLASS."""

    answered: Ints


class ClassificationScored(LabelScored):
    """`other_labels` has what was given for each sample with OTHER_LABEL, as it was compared. An audit needs it."""

    other_labels: dict[int, str] = {}


LabelTruthT = TypeVar("LabelTruthT", bound=LabelTruth)
LabelScoredT = TypeVar("LabelScoredT", bound=LabelScored)


class LabelProtocol(Protocol[OptionsT, LabelTruthT, AnswersT, LabelScoredT]):
    """Its `score` counts with `tally`, unless the submission has left its labels out."""

    scored_type: ClassVar[type[Scored]] = LabelScored
    content_limits: ClassVar[tuple[str, ...]] = (*ON_TABLES, "total_characters")
    metrics: tuple[Metric, ...] = (ACCURACY, Metric("mean_class_accuracy", "Mean class accuracy (%)", decimals=2))
    rankings: tuple[Ranking, ...] = (Ranking("accuracy", "Accuracy"),)

    @property
    def public_classes(self) -> bool:
        """False where the classes come from the truth, so that one split's results must not name another's."""
        return True

    def compute(self, totals: Totals) -> dict[str, Floats]:
        if "correct" not in totals:
            return {}
        sizes = totals.by("class", "answers")
        by_class = ratio(totals.by("class", "correct"), sizes)
        return {
            "accuracy": ratio(100 * totals["correct"], totals["answers"]),
            "mean_class_accuracy": 100 * ratio(by_class.sum(axis=-1), (sizes > 0).sum(axis=-1)),
        }

    def breakdowns(self, totals: Totals) -> dict[str, dict[str, float]]:
        if "correct" not in totals:
            return {}
        return {"accuracy_by_class": accuracy_by(totals, "class"), "confusion": confusion(totals, self.public_classes)}

    def labels(self, truth: LabelTruthT) -> list[str]:
        return [truth.classes[code] for code in truth.codes.tolist()]

    def correct(self, truth: LabelTruthT, sample: int, word: int, value: str) -> None:
        if value not in truth.classes:
            raise ValueError(f"found {quoted(value)}; expected a class, such as {first_few(truth.classes)}")
        truth.codes[sample] = truth.classes.index(value)


def tally(classes: list[str], true: Ints, answered: Ints) -> Tallies:
    return Tallies(
        {"answers": np.ones(len(true)), "correct": (true == answered).astype(np.float64)},
        {"class": Grouping(classes, true), "confusion": _cells(true, answered)},
    )


def accuracy_by(totals: Totals, grouping: str) -> dict[str, float]:
    """For the groups that have samples."""
    sizes = totals.by(grouping, "answers")
    percentages = ratio(100 * totals.by(grouping, "correct"), sizes)
    return {name: float(percentages[group]) for group, name in enumerate(totals.names(grouping)) if sizes[group]}


def confusion(totals: Totals, public_classes: bool = True) -> dict[str, float]:
    """The largest cells, keyed `true → answered`. A secret class is named only if the samples at hand have it."""
    classes, sizes = totals.names("class"), totals.by("class", "answers")
    counts, cells = totals.by("confusion", "answers"), totals.names("confusion")
    merged: dict[tuple[int, int], float] = {}
    for cell in np.flatnonzero(counts).tolist():
        true, answered = map(int, cells[cell].split())
        if answered >= 0 and not public_classes and not sizes[answered]:
            answered = OTHER_LABEL
        merged[true, answered] = merged.get((true, answered), 0) + float(counts[cell])
    largest = sorted(merged, key=lambda pair: (-merged[pair], pair))[:MOST_CONFUSION_CELLS]
    return {
        f"{classes[true]} → {NOT_A_CLASS.get(answered) or classes[answered]}": merged[true, answered]
        for true, answered in sorted(largest)
    }


def _cells(true: Ints, answered: Ints) -> Grouping:
    """Only the cells that occur, so that a thousand classes do not make a million groups."""
    span = int(answered.max(initial=0)) - OTHER_LABEL + 1
    cells, codes = np.unique(true * span + answered - OTHER_LABEL, return_inverse=True)
    return Grouping([f"{cell // span} {cell % span + OTHER_LABEL}" for cell in cells.tolist()], codes)
