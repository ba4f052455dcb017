"""Tables that give each sample one value, such as a label or a transcription."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import Findings, first_few
from evaluation.formats import printed
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex, require_distinct
from evaluation.formats.rows import report_rows
from evaluation.formats.table import (
    DELIMITERS,
    NAME_HEADINGS,
    Body,
    Row,
    Table,
    heading_key,
    is_typographic,
    shown,
    whole_number_plain,
)
from evaluation.formats.table_files import samples_in_head, tables_with_rows
from evaluation.formats.text import cleaned
from evaluation.protocol import Truth


@dataclass
class NamedRows:
    """The sample that each row names, and where the row stands."""

    names: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    # By file, how a line is named.
    wheres: dict[str, Callable[[int], str]] = field(default_factory=dict)

    def add(self, table: Table, line: int, name: str) -> None:
        if not name or is_typographic(name):
            table.problem(line, f"found {shown(name)} as the sample's name; expected a name in each row")
        self.names.append(whole_number_plain(cleaned(name)))
        self.files.append(table.file)
        self.lines.append(line)
        self.wheres[table.file] = table.where

    def place(self, row: int) -> tuple[str, str]:
        return self.files[row], self.wheres[self.files[row]](self.lines[row])

    def locate(self, index: SampleIndex | None, findings: Findings) -> Ints:
        """Each row's sample. With no index, the rows are the samples. Reports unknown and repeated names."""
        if index is None:
            require_distinct(self.names, self.place, findings)
            return SampleIndex(self.names).find(self.names)
        return index.locate(self.names, self.place, findings)


@dataclass
class Pairs(NamedRows):
    values: list[str] = field(default_factory=list)
    # What the last header called the two columns.
    headings: tuple[str, ...] = ()
    # A column for each of the format's `extra_headings`, empty where a table lacks it.
    extras: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class PairFormat:
    """Rows of a sample name and a value. Headings are listed by preference.

    Where `is_value` knows the possible values, truth needs no header. `blanks` allows an empty value.
    `labels` refuses a value that is a printed Python object. Columns under `extra_headings` are read too, and are
    never taken for the values.
    """

    value_headings: Sequence[str]
    name_headings: Sequence[str] = NAME_HEADINGS
    expected: str = "a sample name and its value"
    blanks: bool = False
    labels: bool = False
    extra_headings: Sequence[str] = ()
    delimiters: str = DELIMITERS
    is_value: Callable[[str], bool] | None = None

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> tuple[list[str], list[str]]:
        """The sample names, sorted, and their values."""
        pairs = self.read(files, None, findings, as_truth=True)
        return sorted_pairs(pairs, findings)

    def read_answers(self, files: Sequence[InputFile], truth: Truth | None, findings: Findings) -> list[str]:
        """A value for each sample of the truth, in its order. A missing one is empty, with a warning."""
        index = SampleIndex(truth.samples, truth.dropped_samples) if truth else None
        pairs = self.read(files, index, findings)
        found = pairs.locate(index, findings)
        findings.refuse_if_any()
        if index is None:
            return pairs.values
        index.warn_of_missing(found, "score as wrong", findings)
        values = [""] * len(index.names)
        for sample, value in zip(found.tolist(), pairs.values, strict=True):
            values[sample] = value
        return values[: len(index.samples)]

    def read(
        self, files: Sequence[InputFile], index: SampleIndex | None, findings: Findings, *, as_truth: bool = False
    ) -> Pairs:
        """Every row of every file. Names are not checked yet."""
        pairs = Pairs()
        find_body = partial(self._body, index=index, as_truth=as_truth)

        @cache
        def answered_before(index: SampleIndex) -> set[int]:
            return set(index.find(pairs.names).tolist())

        def adds_answers(table: Table) -> bool:
            samples = samples_in_head(table, index).tolist() if index else []
            return bool(samples) and answered_before(index).isdisjoint(samples)

        tables = tables_with_rows(files, findings, self.delimiters, find_body, self.expected, index, adds_answers)
        for table, body in tables:
            if as_truth and not body.header and not self.is_value:
                example = f"{self.name_headings[0]},{self.value_headings[0]}"
                table.refuse(body.start + 1, f'looks like data; expected a header row first, such as "{example}"')
            self.read_rows(table, body, pairs)
        if self.labels:
            _report_printed(pairs, findings)
        return pairs

    def read_rows(self, table: Table, body: Body, pairs: Pairs) -> None:
        name_column, value_column = self._columns(table, body.header)
        width = max(len(body.header.cells), 2) if body.header else 2
        if body.header:
            pairs.headings = (body.header.cell(name_column), body.header.cell(value_column))
        extras = [
            (pairs.extras.setdefault(heading, []), table.column(body.header, [heading]) if body.header else None)
            for heading in self.extra_headings
        ]
        first = len(pairs.values)
        for row in table.rows(body.start):
            value = row.cell(value_column)
            if len(row.cells) > width:
                table.problem(row.line, self._surplus(row, table.delimiter.join(row.cells[value_column:])))
            elif not value and not self.blanks:
                table.problem(row.line, f"found only {shown(row.cell(name_column))}; expected {self.expected}")
            elif is_typographic(value) and not self.blanks:
                table.problem(row.line, f"found {shown(value)}; expected straight quotes or none")
            else:
                pairs.add(table, row.line, row.cell(name_column))
                pairs.values.append(cleaned(value))
                for cells, column in extras:
                    cells.append("" if column is None else row.cell(column))
        table.findings.add_to_total("total_characters", sum(map(len, pairs.values[first:])), table.file)

    def _surplus(self, row: Row, value: str) -> str:
        if printed.is_printed_object(value):
            return printed.complaint(value)
        advice = "quote a value that holds the separator, and give extra columns a header"
        return f"found {len(row.cells)} cells; expected {self.expected} ({advice})"

    def _body(self, table: Table, index: SampleIndex | None, as_truth: bool) -> Body | None:
        name_keys, value_keys = set(map(heading_key, self.name_headings)), set(map(heading_key, self.value_headings))

        def is_header(row: Row) -> bool:
            keys = set(map(heading_key, row.cells)) - {""}
            return bool(keys & name_keys and keys & value_keys)

        def is_data(row: Row) -> bool:
            if len(row.cells) < 2 or not row.cells[0]:
                return False
            if self.is_value:
                return (as_truth and not table.lists_files) or any(map(self.is_value, row.cells[:2]))
            later = {other.cell(1).casefold() for other in table.head if other.line > row.line}
            return row.cells[0].isdecimal() or row.cells[1].casefold() in later

        return table.body(index, is_header, is_data)

    def _columns(self, table: Table, header: Row | None) -> tuple[int, int]:
        if header is None:
            swapped = self.is_value and all(self.is_value(row.cells[0]) for row in table.head[-3:])
            return (1, 0) if swapped else (0, 1)
        name, value = table.column(header, self.name_headings), table.column(header, self.value_headings)
        name = None if name == value else name
        taken = (name, value, *(table.column(header, [heading]) for heading in self.extra_headings))
        others = [column for column, cell in enumerate(header.cells) if cell and column not in taken]
        if name is None and (len(others) == 1 + (value is None) or (value and others[:1] == [0])):
            name = others.pop(0)
        if value is None and len(others) == 1:
            value = others[0]
        if name is None and value == 1:
            name = 0  # A data frame's index has no heading.
        if name is None or value is None:
            wanted = f'"{self.name_headings[0]}" and "{self.value_headings[0]}"'
            table.refuse(header.line, f"has the columns {first_few(header.cells, 6)}; expected {wanted} among them")
        return name, value


def _report_printed(pairs: Pairs, findings: Findings) -> None:
    """By their form alone, so that the refusal tells nothing of the truth."""
    if objects := printed.printed_objects(set(pairs.values)):
        rows = np.flatnonzero([value in objects for value in pairs.values])
        report_rows(rows, pairs.place, lambda row: printed.complaint(pairs.values[row]), findings)


def sorted_pairs(pairs: Pairs, findings: Findings) -> tuple[list[str], list[str]]:
    """Truth in name order, since a file's own order often follows its labels."""
    pairs.locate(None, findings)
    findings.refuse_if_any()
    values = dict(zip(pairs.names, pairs.values, strict=True))
    samples = sorted(values)
    return samples, [values[sample] for sample in samples]
