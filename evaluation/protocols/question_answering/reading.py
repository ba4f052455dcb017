"""Questions and answers, as DocVQA, ST-VQA, InfographicVQA and DUDE list them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import msgspec

from evaluation.findings import Findings, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex
from evaluation.formats.table import Body, Table, heading_key
from evaluation.formats.table_conversion import JsonTable
from evaluation.formats.table_pairs import PairFormat, Pairs

IMAGE_HEADINGS = ("image", "image_local_name", "file_path", "file_name", "image_name")
PREDICTION_HEADINGS = ("prediction", "predicted_answer", "pred_answer", "pred")
TRUTH_HEADINGS = ("question", "answer_type", "docId", *IMAGE_HEADINGS)
# "[1]" and "[sic]" are answers like any other.
WRITTEN_LIST = re.compile(r"""\[\s*(['"].*['"]\s*)?\]""", re.DOTALL)


class AnswerFormat(PairFormat):
    def read(
        self, files: Sequence[InputFile], index: SampleIndex | None, findings: Findings, *, as_truth: bool = False
    ) -> Pairs:
        if not as_truth:
            for file in files:
                if file.suffix == ".json":
                    # Decoding makes an object of each item, long before a list's length can be checked.
                    findings.add_to_total("total_records", sum(map(file.read().count, b",[")), file.name)
            pairs = super().read(files, index, findings)
            if not any(pairs.values):
                findings.warn("Every answer is empty, which says that no question can be answered.")
            return pairs
        for_truth = replace(self, value_headings=("answers", "answer"), extra_headings=("answer", *TRUTH_HEADINGS))
        pairs = PairFormat.read(for_truth, files, index, findings, as_truth=True)
        # A test set is published without answers, and its one other column must not be taken for them.
        if pairs.names and heading_key(pairs.headings[1]) not in for_truth.value_headings:
            findings.refuse(pairs.files[0], "", f'has {quoted(pairs.headings[1])} but no "answers"; expected those')
        return pairs

    def read_rows(self, table: Table, body: Body, pairs: Pairs) -> None:
        start, own = len(pairs.values), [heading for heading in self.value_headings if heading in PREDICTION_HEADINGS]
        # Evaluation tools write the true "answer" beside a method's own.
        has_own = body.header and table.column(body.header, own) is not None
        PairFormat.read_rows(replace(self, value_headings=own) if has_own else self, table, body, pairs)
        values, others = pairs.values[start:], pairs.extras[self.extra_headings[0]][start:]
        if not isinstance(table, JsonTable):
            pairs.values[start:] = map(partial(_value_in_cell, table), values, pairs.lines[start:])
        elif all(None in pair for pair in zip(values, others, strict=True)):
            # Some records have "answer", and the others "answers".
            pairs.values[start:] = (
                other if value is None else value for value, other in zip(values, others, strict=True)
            )


def _value_in_cell(table: Table, cell: str, line: int) -> str | list[str]:
    try:
        return msgspec.json.decode(cell, type=list[str]) if WRITTEN_LIST.fullmatch(cell) else cell
    except msgspec.DecodeError:
        table.problem(line, f'found {quoted(cell)}; expected a list as JSON, such as ["a", "b"], from json.dumps')
        return cell
