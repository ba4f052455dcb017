"""Opens text, a workbook's sheets and JSON as tables, so that one reader serves all."""

import json
import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, chain, count, islice
from types import NoneType
from typing import Any

import msgspec
from msgspec import Struct

from evaluation.findings import Findings, counted, printable, quoted, refuse
from evaluation.formats.files import InputFile
from evaluation.formats.json_lists import Entries, split_entries
from evaluation.formats.json_problems import decoder
from evaluation.formats.table import HEAD_LINES, MOST_CONVERTED_CELLS, MOST_LINES, Body, Row, Table, write_table
from evaluation.formats.text import with_plain_line_ends

# The usual headings for a JSON object keyed by sample.
KEYED_AS = ("id", "label")
# With a hook, a number out of range becomes infinity instead of an error.
RECORD = msgspec.json.Decoder(dict[str, Any], float_hook=float)
TEXTS = msgspec.json.Decoder(dict[str, str])
# `json.dumps` would make an encoder for each cell.
ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False)
# By heading, the value in each record.
Columns = dict[str, list[Any]]


class Record(Struct):
    """Its keys are headings, so none is required."""


def open_tables(file: InputFile, findings: Findings, delimiters: str) -> list[Table]:
    """Raises Refusal. A broken workbook or JSON file is not added to the findings, so that the caller may skip it."""
    if file.suffix == ".json":
        return [JsonTable(file, findings)]
    if file.suffix != ".xlsx":
        return [Table(file, findings, delimiters, drop_margin=True)]
    from evaluation.formats.workbooks import Sheet, read_sheets  # Slow to import.

    sheets = read_sheets(file) or [Sheet("", 1, iter([[]]))]
    tables = []
    for sheet in sheets:
        name = f"{file.name} [{printable(sheet.name)}]" if len(sheets) > 1 else file.name
        tables.append(_sheet_table(replace(file, name=name), list(sheet.rows), sheet.first_row, findings, delimiters))
    return tables


def _sheet_table(file: InputFile, rows: list[list[str]], first_row: int, findings: Findings, delimiters: str) -> Table:
    # Lines that were pasted into the first column are still to be split.
    if len(rows[0]) == 1:
        data = "\n".join(row[0] for row in rows).encode()
    else:
        data, delimiters = write_table(rows), ","
    # A cell may span several lines.
    last_lines = list(accumulate(1 + with_plain_line_ends(",".join(row)).count("\n") for row in rows))

    def where(line: int) -> str:
        return f"row {first_row + min(bisect_left(last_lines, line), len(rows) - 1)}"

    return Table(replace(file, read=lambda: data, encoding=""), findings, delimiters, drop_margin=True, where=where)


class JsonTable(Table):
    """Line 1 is a header of all the records' keys, and each further line is a record.

    An object keyed by sample gets the headings `keyed_as`. Unless `nested`, a list gets a column for each item.
    """

    delimiter = "\t"

    def __init__(
        self, file: InputFile, findings: Findings, keyed_as: tuple[str, str] = KEYED_AS, *, nested: bool = False
    ) -> None:
        self._values, entries = _read_texts(file, keyed_as) or _read_records(file, keyed_as, nested=nested)
        self._columns = [[heading, *_cells(values)] for heading, values in self._values.items()]
        self.file, self.findings, self.is_keyed = file.name, findings, entries.is_keyed
        self.where = lambda line: entries.place(line - 2) if line > 1 else ""
        self.line_count = max(map(len, self._columns), default=1)
        findings.add_to_total("total_records", self.line_count, file.name)
        findings.add_to_total("total_cells", len(self._columns[1:]) * self.line_count, file.name)
        self.head = list(islice(self.rows(), HEAD_LINES))

    @cached_property
    def lines(self) -> list[str]:  # type: ignore[override]
        return list(map(self.delimiter.join, zip(*self._columns, strict=True)))

    def split(self, start: int) -> Iterator[tuple[int, int, list[str]]]:
        return islice(zip(count(1), count(1), map(list, zip(*self._columns, strict=True))), start, None)

    def body(self, index: object, is_header: Callable[[Row], bool], is_data: Callable[[Row], bool]) -> Body | None:
        return Body(self.head[0], self.head[0].end) if self.head else None

    def with_nested(self, cells: list[str], lines: list[int], column: int, *, nulls: bool) -> list[Any]:
        """Cells of one column, with the lists, the objects and perhaps the nulls among them as they were sent."""
        kept = (list, dict, NoneType) if nulls else (list, dict)
        sent = self._values[self._columns[column][0]]
        if set(map(type, sent)).isdisjoint(kept):
            return cells
        values = (sent[line - 2] for line in lines)
        return [value if isinstance(value, kept) else cell for value, cell in zip(values, cells, strict=True)]


def _read_texts(file: InputFile, keyed_as: tuple[str, str]) -> tuple[Columns, Entries] | None:
    """A quick way with the usual large file: one object of texts, each key once. None for any other."""
    data = file.utf8()
    # An object with a repeated key has more strings than its dict.
    members = data.replace(b"\\\\", b"").replace(b'\\"', b"").count(b'"') // 4 if data.startswith(b"{") else 0
    with suppress(msgspec.DecodeError):
        if HEAD_LINES < members <= MOST_LINES and len(texts := TEXTS.decode(data)) == members:
            names = list(texts)
            entries = Entries([], lambda position: f"[{quoted(names[position])}]", is_keyed=True)
            return {keyed_as[0]: names, keyed_as[1]: list(texts.values())}, entries
    return None


def _read_records(file: InputFile, keyed_as: tuple[str, str], *, nested: bool) -> tuple[Columns, Entries]:
    findings = Findings()
    entries = split_entries(file, Record, findings, keyed_as)
    if len(entries.values) > MOST_LINES:
        findings.refuse(file.name, "", f"has too many entries; the limit is {MOST_LINES:,}")
    # Where values are given as they are, a decimal number keeps its digits.
    records, record_decoder = [], decoder(dict[str, Any]) if nested else RECORD
    for position, entry in enumerate(entries.values):
        try:
            records.append(record_decoder.decode(entry))
        except (msgspec.DecodeError, RecursionError):
            findings.problem(file.name, entries.place(position), "found something else; expected an object")
    findings.refuse_if_any()
    records = records if nested else _with_lists_spread(records, file.name)
    headings = dict.fromkeys(chain.from_iterable(records))
    _check_cells(file.name, rows=len(records), columns=len(headings))
    return {heading: [record.get(heading) for record in records] for heading in headings}, entries


def _check_cells(file: str, *, rows: int, columns: int) -> None:
    if rows * columns > MOST_CONVERTED_CELLS:
        found = f"makes a table of {counted(rows, 'row')} and {counted(columns, 'column')}"
        refuse(file, "", f"{found}; the limit is {MOST_CONVERTED_CELLS:,} cells, so save it as CSV")


def _with_lists_spread(records: list[dict[str, Any]], file: str) -> list[dict[str, Any]]:
    """Where some sample has several labels, or weights, each gets a numbered column."""
    members = chain.from_iterable(record.items() for record in records if len(record) == 2)
    lists: dict[str, int] = {}
    for key, value in members:
        if isinstance(value, list) and len(value) > lists.get(key, 1):
            lists[key] = len(value)
    # Numbering millions of columns would take half a minute.
    _check_cells(file, rows=len(records), columns=sum(lists.values()))

    def spread(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        for key, value in record.items():
            for number, item in enumerate(value if key in lists and isinstance(value, list) else [value], 1):
                yield f"{key}{number}" if key in lists else key, item

    return [dict(spread(record)) for record in records] if lists else records


def _cells(values: list[object]) -> list[str]:
    return [value if isinstance(value, str) and "\r" not in value else _cell(value) for value in values]


def _cell(value: object) -> str:
    if isinstance(value, str):
        return with_plain_line_ends(value)
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    return str(value) if type(value) is int else ENCODER.encode(value)
