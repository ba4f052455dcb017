"""SROIE's task 3 and other forms: which pairs of a field and a value were found."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from evaluation.arrays import Floats, ratio
from evaluation.bases.values import ValueProtocol, ValueTruth
from evaluation.findings import Findings
from evaluation.formats.files import InputFile
from evaluation.formats.table_pairs import Pairs
from evaluation.formats.text import collapsed
from evaluation.limits import Limits, total
from evaluation.options import Options
from evaluation.protocol import Metric, Part, Ranking, Scored
from evaluation.protocols.key_information.reading import Document, Fields, KeyedDocuments, document, read_object
from evaluation.tallies import Grouping, Tallies, Totals

MOST_SUMMARY_FIELDS = 30
OTHER_FIELDS = "(other fields)"


class FieldOptions(Options, frozen=True):
    case_sensitive: Annotated[
        bool, Meta(title="Case-sensitive", description="Whether letter case counts, in values and in field names.")
    ] = True


class FieldLimits(Limits, frozen=True):
    total_values: Annotated[int, total("commas and opening brackets")] = 3_000_000


class ScoredFields(Scored):
    """The tallies have a row for each field of each document."""

    answers: list[Fields]


class KeyInformation(ValueProtocol[FieldOptions, ValueTruth[Fields], Fields, ScoredFields]):
    title = "Key information extraction"
    submission_help = """\
One JSON object with the fields of each document. Or a zip with a `.json` or `.txt` file for each document, which is
named after it and holds its object.

```json
{
  "receipt_1": {"company": "Corner Books", "date": "25/12/2018", "total": "9.00"},
  "receipt_2": {"company": "Mill Cafe", "items": [{"name": "tea"}, {"name": "bun"}]}
}
```

A value counts if it equals the truth, apart from extra white space: `9.0` is not `9.00`. A list gives several values,
in any order. Nested objects give dotted names, such as `items.name`. An empty text or `null` is no value.
"""
    truth_help = """\
A zip with a `.json` or `.txt` file for each document, as in SROIE's task 3, or one JSON object keyed by document.
Each document is an object such as `{"company": "Corner Books", "total": "9.00"}`. Values may be lists and objects.
"""
    options_type = FieldOptions
    value_format = KeyedDocuments((), expected="an object of fields for each document")
    value_type = Fields
    missing_value, missing_answers = {}, "count as documents with nothing found"
    file_suffixes = (".json", ".txt")
    parts = (Part("Fields", file_suffixes),)
    scored_type = ScoredFields
    limits_type = FieldLimits
    content_limits = ("total_characters",)
    explanation = "evaluation.protocols.key_information.explanation:FieldExplanation"
    metrics = (Metric("f1", "F1"), Metric("precision", "Precision"), Metric("recall", "Recall"))
    rankings = (Ranking("f1", "F1"),)

    def read_file(self, file: InputFile, name: str, findings: Findings) -> list[Document]:
        return [document(file, name, "", read_object(file, findings), findings)]

    def parse(self, given: Fields) -> Fields:
        if self.options.case_sensitive:
            return given
        fields: Fields = {}
        for field, values in given.items():
            fields.setdefault(field.casefold(), []).extend(values)
        return fields

    def make_truth(self, pairs: Pairs, findings: Findings) -> ValueTruth[Fields]:
        documents_with = Counter(field for fields in pairs.values for field in fields)
        if not documents_with:
            findings.refuse(pairs.files[0], "", "the truth has no value at all; expected some fields to be filled")
        if max(documents_with.values()) == 1 and all("." in field for field in documents_with):
            findings.warn(
                "No field occurs in two documents. Check that the documents' names were not taken for fields: "
                "an object keyed by document must be the only file, and the whole of it."
            )
        return super().make_truth(pairs, findings)

    def comparable(self, values: Iterable[str]) -> Iterable[str]:
        return values if self.options.case_sensitive else map(str.casefold, values)

    def score(self, truth: ValueTruth[Fields], answers: list[Fields]) -> ScoredFields:
        names = sorted({field for fields in truth.values for field in fields})
        codes = {field: code for code, field in enumerate(names)}
        rows = []
        for sample, (true_fields, given_fields) in enumerate(zip(truth.values, answers, strict=True)):
            for field in true_fields | given_fields:
                true, given = true_fields.get(field, []), given_fields.get(field, [])
                rows.append((sample, codes.get(field, len(names)), len(true), len(given), self._shared(true, given)))
        samples, fields, *counts = np.array(rows).T.copy()
        columns = dict(zip(("true", "given", "correct"), np.array(counts, np.float64), strict=True))
        return ScoredFields(Tallies(columns, {"field": Grouping([*names, OTHER_FIELDS], fields)}, samples), answers)

    def compute(self, totals: Totals) -> dict[str, Floats]:
        true, given, correct = totals["true"], totals["given"], totals["correct"]
        return {
            "f1": ratio(2 * correct, true + given),
            "precision": ratio(correct, given),
            "recall": ratio(correct, true),
        }

    def breakdowns(self, totals: Totals) -> dict[str, dict[str, float]]:
        """Only fields that these documents have: naming another would tell that a hidden document has it."""
        true, given, correct = (totals.by("field", column) for column in ("true", "given", "correct"))
        names, scores = totals.names("field"), ratio(2 * correct, true + given)
        return {"f1_by_field": {names[code]: float(scores[code]) for code in np.flatnonzero(true)}}

    def correct_field(self, truth: ValueTruth[Fields], sample: int, field: str, value: str) -> None:
        """Each line of `value` is one of the field's values."""
        fields = truth.values[sample]
        if field not in fields:
            # The correction may have been made while letter case did not count, or the reverse.
            [field] = self.parse({next((own for own in fields if own.casefold() == field.casefold()), field): []})
        fields[field] = list(filter(None, map(collapsed, value.splitlines())))
        if not fields[field]:
            del fields[field]

    def summarize(self, truth: ValueTruth[Fields]) -> dict[str, int | str]:
        sizes = Counter(field for fields in truth.values for field, values in fields.items() for _ in values)
        counts = {"Documents": len(truth.samples), "Fields": len(sizes), "Values": sizes.total()}
        counts |= {f"Field {field}": size for field, size in sizes.most_common(MOST_SUMMARY_FIELDS)}
        return {"Read as": truth.layout, **counts}

    def labels(self, truth: ValueTruth[Fields]) -> list[str]:
        in_order = ({field: sorted(fields[field]) for field in sorted(fields)} for fields in truth.values)
        return [msgspec.json.encode(fields).decode() for fields in in_order]

    def _shared(self, true: list[str], given: list[str]) -> int:
        # Most fields are simply right, or on one side only.
        if true == given or not (true and given):
            return min(len(true), len(given))
        return (Counter(self.comparable(true)) & Counter(self.comparable(given))).total()
