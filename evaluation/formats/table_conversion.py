"""Rewrites a workbook's sheets or a JSON file as CSV, so that one reader serves all."""

import json
import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import accumulate
from typing import Any

import msgspec
from msgspec import Struct

from evaluation.findings import Findings, printable
from evaluation.formats.files import InputFile
from evaluation.formats.json_lists import Entries, split_entries
from evaluation.formats.table import MOST_CONVERTED_CELLS, MOST_LINES, Table, write_table
from evaluation.formats.text import count_line_ends

# The headings under which the members of a JSON object keyed by sample are read.
KEYED_AS = ("id", "label")
NESTED_CHARACTERS = 200
# With a hook, a number out of range becomes infinity instead of an error.
RECORD = msgspec.json.Decoder(dict[str, Any], float_hook=float)


class Record(Struct):
    """Its keys are headings, so none is required."""


def converted_tables(file: InputFile, findings: Findings, delimiters: str) -> list[Table]:
    """Raises Refusal. A fault of the file itself is not added to the findings, so that the caller may skip it."""
    if file.suffix == ".json":
        return [_json_table(file, findings)]
    from evaluation.formats.workbooks import read_sheets  # Slow to import.

    sheets = read_sheets(file)
    tables = []
    for sheet in sheets:
        name = f"{file.name} [{printable(sheet.name)}]" if len(sheets) > 1 else file.name
        tables.append(_sheet_table(replace(file, name=name), list(sheet.rows), sheet.first_row, findings, delimiters))
    return tables or [_sheet_table(file, [[]], 1, findings, delimiters)]


def _sheet_table(file: InputFile, rows: list[list[str]], first_row: int, findings: Findings, delimiters: str) -> Table:
    where = _by_line(rows, lambda row: f"row {first_row + row}")
    # Lines that were pasted into the first column are still to be split.
    if len(rows[0]) == 1:
        data = "\n".join(row[0] for row in rows).encode()
    else:
        data, delimiters = write_table(rows), ","
    return Table(_holding(file, data), findings, delimiters, drop_margin=True, where=where)


def _json_table(file: InputFile, findings: Findings) -> Table:
    entries, rows = _json_rows(file)
    where = _by_line(rows, lambda row: entries.place(row - 1) if row else "")
    as_csv = _holding(file, write_table(rows))
    return Table(as_csv, findings, ",", has_header=True, is_keyed=entries.is_keyed, where=where)


def _holding(file: InputFile, data: bytes) -> InputFile:
    return replace(file, read=lambda: data, encoding="")


def _by_line(rows: list[list[str]], place: Callable[[int], str]) -> Callable[[int], str]:
    """From a line of the CSV to the place of its row, since a cell may span several lines."""
    last_lines = list(accumulate(1 + count_line_ends(",".join(row)) for row in rows))
    return lambda line: place(min(bisect_left(last_lines, line), len(last_lines) - 1))


def _json_rows(file: InputFile) -> tuple[Entries, list[list[str]]]:
    """The entries, and a header of all their keys with a row for each."""
    findings = Findings()
    entries = split_entries(file, Record, findings, KEYED_AS)
    if len(entries.values) > MOST_LINES:
        findings.refuse(file.name, "", f"has too many entries; the limit is {MOST_LINES:,}")
    records = []
    for position, entry in enumerate(entries.values):
        try:
            records.append(RECORD.decode(entry))
        except (msgspec.DecodeError, RecursionError):
            findings.problem(file.name, entries.place(position), "found something else; expected an object")
    findings.refuse_if_any()
    pairs = (pair for record in records if len(record) == 2 for pair in record.items())
    lists = {key for key, value in pairs if isinstance(value, list) and len(value) > 1}
    headings = {}
    for position, record in enumerate(records):
        records[position] = _with_lists_spread(record, lists) if lists else record
        headings.update(dict.fromkeys(records[position]))
        if len(headings) * len(records) > MOST_CONVERTED_CELLS:
            found = f"has {len(records):,} entries with {len(headings):,} keys or more"
            findings.refuse(file.name, "", f"{found}; the limit is {MOST_CONVERTED_CELLS:,} cells, so save it as CSV")
    return entries, [list(headings), *(_cells(map(record.get, headings)) for record in records)]


def _with_lists_spread(record: dict[str, Any], lists: set[str]) -> dict[str, Any]:
    """Where some sample has several labels, or weights, each gets a numbered column."""
    spread = {}
    for key, value in record.items():
        if key in lists:
            items = value if isinstance(value, list) else [value]
            spread.update({f"{key}{number}": item for number, item in enumerate(items, 1)})
        else:
            spread[key] = value
    return spread


def _cells(values: Iterable[object]) -> list[str]:
    return [value if isinstance(value, str) else _cell(value) for value in values]


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return ""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= NESTED_CHARACTERS else text[:NESTED_CHARACTERS] + text[-1]
