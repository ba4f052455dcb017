"""Tables that give each sample one value, such as a label or a transcription."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from evaluation.findings import Findings, first_few
from evaluation.formats import printed
from evaluation.formats.files import InputFile
from evaluation.formats.named_rows import Pairs
from evaluation.formats.names import SampleIndex
from evaluation.formats.table import (
    DELIMITERS,
    HEAD_LINES,
    NAME_HEADINGS,
    TEXT_SUFFIXES,
    Body,
    Row,
    Table,
    UnquotedTable,
    heading_key,
    is_typographic,
    shown,
    trimmed,
)
from evaluation.formats.table_conversion import KEYED_AS, JsonTable, open_tables
from evaluation.formats.table_files import samples_in_head, tables_with_rows
from evaluation.formats.text import all_cleaned

if TYPE_CHECKING:
    from evaluation.protocol import Truth

__all__ = ["PairFormat", "Pairs"]

# Such as `line_id` or `image path`.
LONGER_NAME_HEADING = re.compile(r"[a-z]+[_ ](id|name|path)", re.IGNORECASE)


@dataclass(frozen=True)
class PairFormat:
    """Rows of a sample name and a value. Headings are listed by preference."""

    value_headings: Sequence[str]
    name_headings: Sequence[str] = NAME_HEADINGS
    # Follows the word "expected" in messages.
    expected: str = "a sample name and its value"
    # Allows an empty value.
    blanks: bool = False
    # Refuses a value that is a printed Python object.
    labels: bool = False
    # Further columns to read, which are never taken for the values.
    extra_headings: Sequence[str] = ()
    delimiters: str = DELIMITERS
    # Knows the possible values, so that truth needs no header and the columns may be swapped.
    is_value: Callable[[str], bool] | None = None
    # A row is a header only if it has known headings, and truth needs none.
    known_headers_only: bool = False
    # Text files may be lines of a name, a tab or a space, and the value. Between tabs, a quotation mark is text.
    lines: bool = False
    # Lists and objects in JSON are values as they are. Everything else is given as text.
    nested: bool = False
    # With `nested`, a null, a NaN and a key or a column that is left out are None, and not an empty text.
    nulls: bool = False
    # Under a header with all of these, such as a score for each class, the value is the list of their cells.
    list_headings: Sequence[str] = ()

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> tuple[list[str], list[str]]:
        """The sample names, sorted, and their values."""
        pairs = self.read(files, None, findings, as_truth=True).sorted(findings)
        return pairs.names, pairs.values

    def read_answers(self, files: Sequence[InputFile], truth: "Truth | None", findings: Findings) -> list[str]:
        """A value for each sample of the truth, in its order. A missing one is empty, with a warning."""
        index = SampleIndex(truth.samples, truth.dropped_samples) if truth else None
        return self.read(files, index, findings).answers(index, findings)

    def read(
        self, files: Sequence[InputFile], index: SampleIndex | None, findings: Findings, *, as_truth: bool = False
    ) -> Pairs:
        """Every row of every file. Names are not checked yet."""
        pairs, needs_header = Pairs(), not (self.is_value or self.known_headers_only)
        find_body = partial(self._body, index=index, as_truth=as_truth)

        @cache
        def answered_before(index: SampleIndex) -> set[int]:
            return set(index.find(pairs.names).tolist())

        def adds_answers(table: Table) -> bool:
            samples = samples_in_head(table, index).tolist() if index else []
            return bool(samples) and answered_before(index).isdisjoint(samples)

        for table, body in tables_with_rows(
            files, findings, self.delimiters, find_body, self.expected, index, adds_answers, self._open
        ):
            if as_truth and needs_header and not (body.header or isinstance(table, UnquotedTable)):
                example = f"{self.name_headings[0]},{self.value_headings[0]}"
                table.refuse(body.start + 1, f'looks like data; expected a header row first, such as "{example}"')
            self.read_rows(table, body, pairs)
        if self.labels:
            printed.report_printed_labels(pairs.values, pairs.place, findings)
        return pairs

    def read_rows(self, table: Table, body: Body, pairs: Pairs) -> None:
        header = body.header or Row(0, 0, [])
        name, *values = self._columns(table, body.header)
        extras = {heading: table.column(header, [heading]) for heading in self.extra_headings}
        wanted = [name, *values, *(column for column in extras.values() if column is not None)]
        lines, cells = self._read_cells(table, body.start, max(len(header.cells), 2), wanted, values[-1])
        columns = {column: cells[position :: len(wanted)] for position, column in enumerate(wanted)}
        characters = sum(sum(map(len, columns[column])) for column in values)
        table.findings.add_to_total("total_characters", characters, table.file)

        def read(column: int) -> list[Any]:
            texts = all_cleaned(columns[column])
            if self.nested and isinstance(table, JsonTable):
                return table.with_nested(texts, lines, column, nulls=self.nulls)
            return texts

        pairs.add_cells(table, lines, columns[name])
        pairs.values += read(values[0]) if len(values) == 1 else map(list, zip(*map(read, values), strict=True))
        blank = None if self.nulls else ""
        for heading, column in extras.items():
            pairs.extras.setdefault(heading, []).extend([blank] * len(lines) if column is None else read(column))
        if body.header:
            pairs.headings = (header.cell(name), header.cell(values[0]))
            pairs.layout = f"a table with the columns {first_few(pairs.headings)}"

    def _read_cells(
        self, table: Table, start: int, width: int, wanted: list[int], value_column: int
    ) -> tuple[list[int], list[str]]:
        """The lines of the sound rows, and their wanted cells in one flat list. The first wanted is the name."""
        lines: list[int] = []
        cells: list[str] = []
        pick, name_column = itemgetter(*wanted), wanted[0]
        for line, end, raw in table.split(start):
            # Most rows are plainly sound, and are spared the checks.
            if len(raw) == width and raw[name_column].strip() and (self.blanks or raw[value_column][:1].isalnum()):
                cells += pick(raw)
            elif not (row := Row(line, end, trimmed(raw))).cells:
                continue
            elif fault := self._fault(row, table.delimiter, width, name_column, value_column):
                table.problem(line, fault)
                continue
            else:
                cells += map(row.cell, wanted)
            lines.append(line)
        return lines, cells

    def _fault(self, row: Row, delimiter: str, width: int, name_column: int, value_column: int) -> str:
        value = row.cell(value_column)
        if len(row.cells) > width:
            if printed.is_printed_object(rest := delimiter.join(row.cells[value_column:])):
                return printed.complaint(rest)
            advice = "quote a value that holds the separator, and give extra columns a header"
            return f"found {len(row.cells)} cells; expected {self.expected} ({advice})"
        if not (value or self.blanks):
            return f"found only {shown(row.cell(name_column))}; expected {self.expected}"
        if is_typographic(value) and not self.blanks:
            return f"found {shown(value)}; expected straight quotes or none"
        return ""

    def _open(self, file: InputFile, findings: Findings, delimiters: str) -> list[Table]:
        if file.suffix == ".json":
            own = (self.name_headings[0], self.value_headings[0])
            keyed_as = KEYED_AS if KEYED_AS[1] in self.value_headings else own
            return [JsonTable(file, findings, keyed_as, nested=self.nested)]
        if self.lines and file.suffix in (*TEXT_SUFFIXES, ".md"):
            text = file.text()
            head = text.lstrip().split("\n", HEAD_LINES)[:HEAD_LINES]
            if self._heads_names(head[0].split("\t")) or any(self._is_header(line.split("\t")) for line in head):
                return [UnquotedTable(file, findings, "\t", has_header=True)]
            is_csv = file.suffix == ".csv" and "\t" not in head[0]
            cells = re.split("[,;]", head[0].replace('"', ""))
            if not (is_csv or self._is_header(cells) or self._heads_names(cells)):
                return [UnquotedTable(file, findings, "\t" if "\t" in text else " ", has_header=False)]
        return open_tables(file, findings, delimiters)

    def _is_header(self, cells: list[str]) -> bool:
        keys = set(map(heading_key, cells)) - {""}
        known = (self.name_headings, (*self.value_headings, *self.list_headings[:1]))
        return all(not keys.isdisjoint(map(heading_key, headings)) for headings in known)

    def _heads_names(self, cells: list[str]) -> bool:
        """Whether a first line is a header by its first cell, whatever it calls the values."""
        is_known = heading_key(cells[0]) in map(heading_key, self.name_headings)
        return len(cells) > 1 and (is_known or bool(LONGER_NAME_HEADING.fullmatch(cells[0].strip())))

    def _body(self, table: Table, index: SampleIndex | None, as_truth: bool) -> Body | None:
        def is_data(row: Row) -> bool:
            if isinstance(table, UnquotedTable):
                return not self._heads_names(row.cells)
            if self.lines and any(map(str.isdecimal, row.cells[0])):
                return True
            if len(row.cells) < 2 or not row.cells[0]:
                return False
            if self.is_value:
                return (as_truth and not table.lists_files) or any(map(self.is_value, row.cells[:2]))
            # A heading is no number, and does not come again as a value.
            later = {other.cell(1).casefold() for other in table.head if other.line > row.line}
            return self.known_headers_only or row.cells[0].isdecimal() or row.cells[1].casefold() in later

        return table.body(index, lambda row: self._is_header(row.cells), is_data)

    def _columns(self, table: Table, header: Row | None) -> list[int]:
        """That of the names, and then that or those of the values."""
        if header is None:
            swapped = self.is_value and all(self.is_value(row.cells[0]) for row in table.head[-3:])
            return [1, 0] if swapped else [0, 1]
        name, value = table.column(header, self.name_headings), table.column(header, self.value_headings)
        listed = [column for heading in self.list_headings if (column := table.column(header, [heading])) is not None]
        if len(listed) == len(self.list_headings) > 1:
            return [name or 0, *listed]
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
        return [name, value]
