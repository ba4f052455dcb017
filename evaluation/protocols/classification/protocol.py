"""An organizer's own task: one label for each id."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any
from unicodedata import normalize

import numpy as np
from msgspec import Meta

from evaluation.arrays import Bools, Floats, Ints, ratio
from evaluation.bases.values import ValueProtocol
from evaluation.curves import RankedPredictions, rank_predictions
from evaluation.findings import Findings, first_few
from evaluation.formats.files import InputFile
from evaluation.formats.table import NAME_HEADINGS, SUFFIXES, whole_number_plain
from evaluation.formats.table_pairs import PairFormat, Pairs
from evaluation.labels import labelling
from evaluation.labels.labelling import (
    LABEL_HEADINGS,
    NO_ANSWER,
    OTHER_LABEL,
    ClassificationScored,
    LabelProtocol,
    LabelTruth,
)
from evaluation.limits import Limits, total
from evaluation.options import Options
from evaluation.protocol import Metric, Part
from evaluation.protocols.classification.reading import ListedLabels, label_key
from evaluation.tallies import Grouping, Totals

# NFKC can take quadratic time.
LONGEST_COMPARED = 200
MOST_SUMMARY_CLASSES = 30
# A longer list would swamp the task's page.
MOST_CLASSES_FROM_TRUTH = 1_000

# A label, or a score for each class.
Answer = str | Floats


class ClassificationOptions(Options, frozen=True):
    id_column: Annotated[str, Meta(title="Id column", description="The heading of the column of sample names.")] = "id"
    label_column: Annotated[str, Meta(title="Label column", description="The heading of the labels.")] = "label"
    classes: Annotated[
        tuple[str, ...],
        Meta(
            title="Classes",
            description=(
                "The public list of labels. With it, another label is refused, and entries may give a score for each "
                "class. A new task takes it from its first truth. Clear it to keep the labels secret."
            ),
        ),
    ] = ()

    def __post_init__(self) -> None:
        if len(self.classes) == 1 or len(set(map(label_key, self.classes)) - {""}) < len(self.classes):
            raise ValueError("expected no classes, or two or more, each with a different name")

    def stated(self) -> dict[str, Any]:
        columns = {"id_column": self.id_column, "label_column": self.label_column}
        return columns | {"classes": self.classes or "Not published"}


class ClassificationLimits(Limits, frozen=True):
    total_scores: Annotated[int, total("scores for classes")] = 5_000_000


class ClassificationTruth(LabelTruth, kw_only=True):
    """A submission may head its columns as the truth does."""

    headings: tuple[str, ...]


class Classification(
    LabelProtocol[ClassificationOptions, ClassificationTruth, list[Answer], ClassificationScored],
    ValueProtocol[ClassificationOptions, ClassificationTruth, Answer, ClassificationScored],
):
    title = "Classification"
    version = 3
    submission_help = """\
A CSV file with one row for each sample, in any order. The header is optional, and labels ignore letter case.

```
id,label
1,letter
2,"invoice, paid"
```

If the task lists its classes, you may give a score for each instead. The highest is your answer, and the entry gets a
macro AUC too.

```
id,invoice,letter,memo
1,0.1,0.7,0.2
```

An `.xlsx` sheet with these columns will do as well, and so will JSON such as `{"1": "letter"}` or a list of records.
"""
    truth_help = """\
A CSV file with a header row, such as `id,label`, and one row for each sample. If it has more than two columns, name
these two in the options. An `.xlsx` sheet or JSON such as `{"1": "letter"}` will do as well.
"""
    options_type = ClassificationOptions
    value_format = PairFormat(LABEL_HEADINGS, expected="an id and a label", labels=True)
    truth_type = ClassificationTruth
    scored_type = ClassificationScored
    limits_type = ClassificationLimits
    explanation = "evaluation.labels.explanation:ClassificationExplanation"
    parts = (Part("Labels", SUFFIXES),)
    metrics = (*LabelProtocol.metrics, Metric("macro_f1", "Macro F1"), Metric("macro_auc", "Macro AUC"))

    @property
    def public_classes(self) -> bool:
        return bool(self.options.classes)

    def format_for(self, truth: ClassificationTruth | None) -> PairFormat:
        own, classes = truth.headings if truth else (), self.options.classes
        listed = ListedLabels(**vars(self.value_format) | {"list_headings": classes}, classes=classes)
        return replace(
            listed if classes else self.value_format,
            name_headings=(*own[:1], self.options.id_column, *NAME_HEADINGS),
            value_headings=(*own[1:], self.options.label_column, *LABEL_HEADINGS),
        )

    def make_truth(self, pairs: Pairs, findings: Findings) -> ClassificationTruth:
        labels = pairs.values
        _warn_of_lookalikes(labels, findings)
        spellings = {label_key(label): whole_number_plain(label) for label in sorted(set(labels))}
        classes = list(self.options.classes) or [spellings[key] for key in sorted(spellings)]
        codes = np.array(_codes(labels, classes), dtype=np.int64)
        return ClassificationTruth(samples=pairs.names, classes=classes, codes=codes, headings=pairs.headings)

    def read_submission(
        self, files: Sequence[InputFile], truth: ClassificationTruth | None, findings: Findings
    ) -> list[Answer]:
        # With no public list, an unknown label is just wrong: a warning would tell which labels the truth has.
        answers = super().read_submission(files, truth, findings)
        _warn_of_lookalikes([answer for answer in answers if isinstance(answer, str)], findings)
        return answers

    def score(self, truth: ClassificationTruth, answers: list[Answer]) -> ClassificationScored:
        labels = [answer if isinstance(answer, str) else "" for answer in answers]
        answered = np.array(_codes(labels, truth.classes), dtype=np.int64)
        ranked = {}
        if rows := [row for row, answer in enumerate(answers) if not isinstance(answer, str)]:
            scores = np.array([answers[row] for row in rows])
            answered[rows] = scores.argmax(axis=1)
            ranked["scores"] = _ranked(truth.codes, rows, scores)
        tallies = labelling.tally(truth.classes, truth.codes, answered)
        tallies.columns["claims"] = (answered >= 0).astype(np.float64)
        tallies.groupings["answered"] = Grouping(truth.classes, np.maximum(answered, 0))
        tallies.ranked = ranked
        others = np.flatnonzero(answered == OTHER_LABEL).tolist()
        keys = {label: label_key(label) for label in {labels[row] for row in others}}
        return ClassificationScored(tallies, answered, {row: keys[labels[row]] for row in others})

    def compute(self, totals: Totals) -> dict[str, Floats]:
        values = super().compute(totals)
        # Results that version 2 stored have no claims.
        if "claims" in totals and totals.wants("macro_f1"):
            sizes = totals.by("class", "answers")
            by_class = ratio(2 * totals.by("class", "correct"), sizes + totals.by("answered", "claims"))
            values["macro_f1"] = ratio(by_class.sum(axis=-1), (sizes > 0).sum(axis=-1))
        if "scores" in totals and totals.wants("macro_auc"):
            areas = totals.curves("scores").roc_area()
            values["macro_auc"] = np.nansum(areas, axis=(-2, -1)) / np.isfinite(areas).sum(axis=(-2, -1))
        return values

    def correct(self, truth: ClassificationTruth, sample: int, word: int, value: str) -> None:
        """With no public list, any label will do, as in the truth's own files."""
        if value and value not in truth.classes:
            [code] = _codes([value], truth.classes)
            if code >= 0:
                value = truth.classes[code]
            elif not self.public_classes:
                truth.classes.append(value)
        super().correct(truth, sample, word, value)

    def options_from_truth(self, truth: ClassificationTruth, public: Bools) -> dict[str, Any]:
        """Listing a class that no public sample has would tell that a private one has it."""
        all_public = len(np.unique(truth.codes[public])) == len(truth.classes)
        # The task's form has a line for each class.
        fits = 1 < len(truth.classes) <= MOST_CLASSES_FROM_TRUTH and all(
            len(name.splitlines()) == 1 for name in truth.classes
        )
        return {"classes": truth.classes} if all_public and fits and not self.options.classes else {}

    def summarize(self, truth: ClassificationTruth) -> dict[str, int | str]:
        sizes = zip(
            truth.classes[:MOST_SUMMARY_CLASSES],
            np.bincount(truth.codes, minlength=len(truth.classes)).tolist(),
            strict=False,
        )
        counts = {"Samples": len(truth.samples), "Classes": len(truth.classes)}
        counts |= {f"Class {name}": size for name, size in sizes}
        shown = "public, on the task's page" if self.public_classes else "not published"
        return {"Id column": truth.headings[0], "Label column": truth.headings[1], "List of classes": shown, **counts}


def _ranked(true: Ints, rows: list[int], given: Floats) -> RankedPredictions:
    """A sample with no scores is ranked last in its own class and first in the others, so leaving it out never pays."""
    count, worst = given.shape[1], np.finfo(np.float64).max
    hits = true[:, None] == np.arange(count)
    scores = np.where(hits, -worst, worst)
    scores[rows] = given
    samples, classes = np.indices(hits.shape).reshape(2, -1)
    with np.errstate(over="ignore"):
        return rank_predictions(samples, classes, scores.ravel(), hits.ravel(), class_count=count)


def _warn_of_lookalikes(labels: list[str], findings: Findings) -> None:
    """Labels of one file that differ only in letter width, punctuation or spacing are likely a slip."""
    alike = defaultdict(list)
    for key in sorted({label_key(label) for label in set(labels) if len(label) <= LONGEST_COMPARED}):
        alike[re.sub(r"[\s\x00-\x1f_*.,;:'\"-]", "", normalize("NFKC", key))].append(key)
    groups = [keys for letters, keys in alike.items() if len(keys) > 1 and letters and not letters.isdigit()]
    if groups:
        findings.warn(f"Some labels look alike but count as different, such as {first_few(groups[0])}.")


def _codes(labels: list[str], classes: list[str]) -> list[int]:
    by_key = {label_key(name): code for code, name in enumerate(classes)} | {"": NO_ANSWER}
    by_label = {label: by_key.get(label_key(label), OTHER_LABEL) for label in set(labels)}
    return [by_label[label] for label in labels]
