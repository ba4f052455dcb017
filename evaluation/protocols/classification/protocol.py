"""An organizer's own task: one label for each id."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any
from unicodedata import normalize

import numpy as np
from msgspec import Meta

from evaluation.bases.values import ValueProtocol
from evaluation.findings import Findings, first_few
from evaluation.formats.files import InputFile
from evaluation.formats.table import NAME_HEADINGS, SUFFIXES, whole_number_plain
from evaluation.formats.table_pairs import PairFormat, Pairs
from evaluation.labels import labelling
from evaluation.labels.labelling import LABEL_HEADINGS, NO_ANSWER, OTHER_LABEL, LabelProtocol, LabelScored, LabelTruth
from evaluation.options import Options
from evaluation.protocol import Part

# NFKC can take quadratic time.
LONGEST_COMPARED = 200
MOST_SUMMARY_CLASSES = 30


class ClassificationOptions(Options, frozen=True):
    id_column: Annotated[str, Meta(title="Id column", description="The heading of the column of sample names.")] = "id"
    label_column: Annotated[str, Meta(title="Label column", description="The heading of the labels.")] = "label"

    def stated(self) -> dict[str, Any]:
        return super().stated() | {"id_column": self.id_column, "label_column": self.label_column}


class ClassificationTruth(LabelTruth, kw_only=True):
    """A submission may head its columns as the truth does."""

    headings: tuple[str, ...]


class Classification(
    LabelProtocol[ClassificationOptions, ClassificationTruth, list[str], LabelScored],
    ValueProtocol[ClassificationOptions, ClassificationTruth, str, LabelScored],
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

An `.xlsx` sheet with these columns will do as well, and so will JSON such as `{"1": "letter"}` or a list of records.
"""
    truth_help = """\
A CSV file with a header row, such as `id,label`, and one row for each sample. If it has more than two columns, name
these two in the options. An `.xlsx` sheet or JSON such as `{"1": "letter"}` will do as well.
"""
    options_type = ClassificationOptions
    value_format = PairFormat(LABEL_HEADINGS, expected="an id and a label", labels=True)
    truth_type = ClassificationTruth
    public_classes = False
    explanation = "evaluation.labels.explanation:ClassificationExplanation"
    parts = (Part("Labels", SUFFIXES),)

    def format_for(self, truth: ClassificationTruth | None) -> PairFormat:
        own = truth.headings if truth else ()
        return replace(
            self.value_format,
            name_headings=(*own[:1], self.options.id_column, *NAME_HEADINGS),
            value_headings=(*own[1:], self.options.label_column, *LABEL_HEADINGS),
        )

    def make_truth(self, pairs: Pairs, findings: Findings) -> ClassificationTruth:
        labels = pairs.values
        _warn_of_lookalikes(labels, findings)
        spellings = {_key(label): whole_number_plain(label) for label in sorted(set(labels))}
        classes = [spellings[key] for key in sorted(spellings)]
        codes = np.array(_codes(labels, classes), dtype=np.int64)
        return ClassificationTruth(samples=pairs.names, classes=classes, codes=codes, headings=pairs.headings)

    def read_submission(
        self, files: Sequence[InputFile], truth: ClassificationTruth | None, findings: Findings
    ) -> list[str]:
        # An unknown label is just wrong: a warning would tell which labels the truth has.
        labels = super().read_submission(files, truth, findings)
        _warn_of_lookalikes(labels, findings)
        return labels

    def score(self, truth: ClassificationTruth, answers: list[str]) -> LabelScored:
        answered = np.array(_codes(answers, truth.classes), dtype=np.int64)
        return LabelScored(labelling.tally(truth.classes, truth.codes, answered), answered)

    def summarize(self, truth: ClassificationTruth) -> dict[str, int | str]:
        sizes = zip(truth.classes[:MOST_SUMMARY_CLASSES], np.bincount(truth.codes).tolist(), strict=False)
        counts = {"Samples": len(truth.samples), "Classes": len(truth.classes)}
        counts |= {f"Class {name}": size for name, size in sizes}
        return {"Id column": truth.headings[0], "Label column": truth.headings[1], **counts}


def _key(label: str) -> str:
    return re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", whole_number_plain(label)).casefold()


def _warn_of_lookalikes(labels: list[str], findings: Findings) -> None:
    """Labels of one file that differ only in letter width, punctuation or spacing are likely a slip."""
    alike = defaultdict(list)
    for key in sorted({_key(label) for label in set(labels) if len(label) <= LONGEST_COMPARED}):
        alike[re.sub(r"[\s\x00-\x1f_*.,;:'\"-]", "", normalize("NFKC", key))].append(key)
    groups = [keys for letters, keys in alike.items() if len(keys) > 1 and letters and not letters.isdigit()]
    if groups:
        findings.warn(f"Some labels look alike but count as different, such as {first_few(groups[0])}.")


def _codes(labels: list[str], classes: list[str]) -> list[int]:
    by_key = {_key(name): code for code, name in enumerate(classes)} | {"": NO_ANSWER}
    by_label = {label: by_key.get(_key(label), OTHER_LABEL) for label in set(labels)}
    return [by_label[label] for label in labels]
