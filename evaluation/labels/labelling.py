"""Scoring one label a sample. CLaMM, CVSI and `classification` all count here."""

import zlib
from collections.abc import Sequence

import numpy as np

from evaluation.arrays import Floats, Ints, ratio
from evaluation.protocol import Metric, Ranking, Scored, Truth
from evaluation.tallies import Grouping, Tallies, Totals

NO_ANSWER = -1
OTHER_LABEL = -2
NOT_A_CLASS = {NO_ANSWER: "(no answer)", OTHER_LABEL: "(other)"}
MOST_CONFUSION_CELLS = 500
MOST_SUMMARY_CLASSES = 30
LABEL_HEADINGS = ("label", "class", "prediction", "predicted", "predictedlabel", "category", "target", "answer")

ACCURACY = Metric("accuracy", "Accuracy (%)", decimals=2)
MEAN_CLASS_ACCURACY = Metric("mean_class_accuracy", "Mean class accuracy (%)", decimals=2)
BY_ACCURACY = Ranking("accuracy", "Accuracy")


class LabelTruth(Truth, kw_only=True):
    """`codes` gives each sample's class, as a position in `classes`."""

    classes: list[str]
    codes: Ints

    def label_names(self) -> list[str]:
        return [self.classes[code] for code in self.codes.tolist()]

    def summary(self) -> dict[str, int | str]:
        sizes = np.bincount(self.codes, minlength=len(self.classes)).tolist()
        listed = zip(self.classes[:MOST_SUMMARY_CLASSES], sizes, strict=False)
        return {
            "Samples": len(self.samples),
            "Classes": len(self.classes),
            **{f"Class {name}": size for name, size in listed},
        }


class LabelScored(Scored):
    """For each row of the tallies, the true and the answered class. An answer may also be a key of NOT_A_CLASS."""

    true: Ints
    answered: Ints


def tally(classes: list[str], true: Ints, answered: Ints) -> Tallies:
    return Tallies(
        {"answers": np.ones(len(true)), "correct": (true == answered).astype(np.float64)},
        {"class": Grouping(classes, true), "confusion": _cells(true, answered)},
    )


def accuracies(totals: Totals) -> dict[str, Floats]:
    sizes = totals.by("class", "answers")
    by_class = ratio(totals.by("class", "correct"), sizes)
    return {
        "accuracy": ratio(100 * totals["correct"], totals["answers"]),
        "mean_class_accuracy": 100 * ratio(by_class.sum(axis=-1), (sizes > 0).sum(axis=-1)),
    }


def accuracy_by(totals: Totals, grouping: str) -> dict[str, float]:
    """For the groups that have samples."""
    sizes = totals.by(grouping, "answers")
    percentages = ratio(100 * totals.by(grouping, "correct"), sizes)
    return {name: float(percentages[group]) for group, name in enumerate(totals.names(grouping)) if sizes[group]}


def confusion(totals: Totals, *, public_classes: bool = True) -> dict[str, float]:
    """The largest cells, keyed `true → answered`.

    Unless the list of classes is public, an answer is named only if it is a class of the samples at hand. Otherwise
    the table would tell which classes the other samples have.
    """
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


def label_breakdowns(totals: Totals, *, public_classes: bool = True) -> dict[str, dict[str, float]]:
    return {
        "accuracy_by_class": accuracy_by(totals, "class"),
        "confusion": confusion(totals, public_classes=public_classes),
    }


def invented(sample: str, choices: Sequence[str]) -> str:
    """An answer for a sample file, which depends on the name alone."""
    return choices[zlib.crc32(sample.encode()) % len(choices)]


def _cells(true: Ints, answered: Ints) -> Grouping:
    """Only the cells that occur, so that a thousand classes do not make a million groups."""
    span = int(answered.max(initial=0)) - OTHER_LABEL + 1
    cells, codes = np.unique(true * span + answered - OTHER_LABEL, return_inverse=True)
    return Grouping([f"{cell // span} {cell % span + OTHER_LABEL}" for cell in cells.tolist()], codes)
