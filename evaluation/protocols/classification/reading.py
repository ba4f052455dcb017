"""Tables of labels or, where the classes are public, of a score for each class."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evaluation.findings import Findings, first_few
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex
from evaluation.formats.rows import report_rows
from evaluation.formats.table import Body, Table, counts_up, heading_key, shown, whole_number_plain
from evaluation.formats.table_numbers import NumberLayout, all_numbers, read_numbers
from evaluation.formats.table_pairs import PairFormat, Pairs
from evaluation.formats.text import cleaned


def label_key(label: str) -> str:
    """Labels with one key are the same."""
    return re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", whole_number_plain(cleaned(label))).casefold()


@dataclass(frozen=True)
class ListedLabels(PairFormat):
    """A value is one of `classes`, or an array of their scores. For truth, `list_headings` is empty."""

    classes: Sequence[str] = ()

    def read(
        self, files: Sequence[InputFile], index: SampleIndex | None, findings: Findings, *, as_truth: bool = False
    ) -> Pairs:
        pairs = super().read(files, index, findings, as_truth=as_truth)
        findings.refuse_if_any()
        listed = set(map(label_key, self.classes))
        labels = [value if isinstance(value, str) else self.classes[0] for value in pairs.values]
        unlisted = {label for label in set(labels) if label_key(label) not in listed}
        expected = f"one of the task's {len(self.classes):,} classes ({first_few(self.classes)})"
        advice = "; add it to the option `classes`, or clear that option" if as_truth else ""
        rows = np.flatnonzero([label in unlisted for label in labels])
        report_rows(rows, pairs.place, lambda row: f"found {shown(labels[row])}; expected {expected}{advice}", findings)
        return pairs

    def read_rows(self, table: Table, body: Body, pairs: Pairs) -> None:
        if not (self.list_headings and (layout := self._headed(table, body) or self._unheaded(table, body))):
            PairFormat.read_rows(replace(self, list_headings=()), table, body, pairs)
            return
        table.findings.add_to_total("total_scores", len(self.classes) * (table.line_count - body.start), table.file)
        rows, scores = read_numbers(table, body.start, layout)
        pairs.add_cells(table, rows.lines, rows.names)
        pairs.values += list(scores)

    def _headed(self, table: Table, body: Body) -> NumberLayout | None:
        """Scores under the names of their classes."""
        if not (header := body.header):
            return None
        name = table.column(header, self.name_headings) or 0
        by_key = {label_key(label): code for code, label in enumerate(self.classes)}
        found = [(by_key.get(label_key(cell)), column) for column, cell in enumerate(header.cells) if column != name]
        columns = sorted((code, column) for code, column in found if code is not None)
        others = {heading_key(header.cells[column]) for code, column in found if code is None}
        has_labels = not others.isdisjoint(map(heading_key, self.value_headings))
        if [code for code, _ in columns] == list(range(len(self.classes))):
            if has_labels:
                table.findings.warn(f"{table.file} has both labels and scores. The highest score is the answer.")
            return self._layout(name, [column for _, column in columns], len(header.cells))
        if len(columns) > 1 and not has_labels:
            absent = [self.classes[code] for code in sorted(set(by_key.values()) - dict(columns).keys())]
            fault = f"has no column for {first_few(absent)}" if absent else "has two columns for one class"
            table.refuse(header.line, f"{fault}; expected a label, or a score under the name of each class")
        return None

    def _unheaded(self, table: Table, body: Body) -> NumberLayout | None:
        """Scores with no header, or with one that only numbers them, as a JSON list gets."""
        first, width = next(table.rows(body.start)), len(self.classes) + 1
        numbers = [cell.removeprefix("label") for cell in body.header.cells[1:]] if body.header else []
        # In a format check, with no samples to look for, a first row of scores is taken for a header.
        is_data = all_numbers(numbers) and body.header and table.column(body.header, self.name_headings) is None
        is_headed = numbers and not counts_up(numbers) and not is_data
        if is_headed or len(first.cells) != width or not all_numbers(first.cells[1:]):
            return None
        # Where numbers name the classes, this may be a label and its confidence.
        if all(label_key(row.cell(1)) in self.classes for row in table.head if row.line > body.start):
            table.refuse(first.line, "could hold labels or scores; expected a header that names the columns")
        order = first_few(self.classes)
        table.findings.warn(
            f"{table.file} names no classes. Its numbers were taken as scores for {order}, in that order."
        )
        return self._layout(0, range(1, width), width)

    def _layout(self, name: int, columns: Sequence[int], width: int) -> NumberLayout:
        return NumberLayout(name, columns, width, f"an id and {len(columns):,} scores", signed=True)
