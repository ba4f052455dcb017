"""Rewrites a workbook's sheets or a JSON file as CSV, so that one reader serves all."""

import json
import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import msgspec
from msgspec import Struct

from evaluation.findings import Findings, printable
from evaluation.formats.files import InputFile
from evaluation.formats.json_lists import split_entries
from evaluation.formats.table import (
    MOST_CONVERTED_CELLS,
    MOST_LINES,
    Table,
    write_table,
)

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
        rows, where = _json_rows(file)
        return [_table(file, rows, where, findings, has_header=True)]
    from evaluation.formats.workbooks import read_sheets  # Slow to import.

    sheets = read_sheets(file)
    tables = []
    for sheet in sheets:
        name = f"{file.name} [{printable(sheet.name)}]" if len(sheets) > 1 else file.name
        rows = list(sheet.rows)

        def row_number(row: int, first: int = sheet.first_row) -> str:
            return f"row {first + row}"

        # Lines that were pasted into the first column are still to be split.
        pasted = delimiters if len(rows[0]) == 1 else ""
        tables.append(_table(replace(file, name=name), rows, row_number, findings, pasted_with=pasted))
    return tables or [_table(file, [[]], str, findings)]


def _table(
    file: InputFile,
    rows: list[list[str]],
    where: Callable[[int], str],
    findings: Findings,
    *,
    has_header: bool = False,
    pasted_with: str = "",
) -> Table:
    last_lines, line = [], 0
    for row in rows:
        if "\r" in (joined := "".join(row)):
            row[:] = [cell.replace("\r\n", "\n").replace("\r", "\n") for cell in row]
            joined = "".join(row)
        line += 1 + joined.count("\n")
        last_lines.append(line)
    data = "\n".join(row[0] for row in rows).encode() if pasted_with else write_table(rows)
    return Table(
        replace(file, read=lambda: data, encoding=""),
        findings,
        pasted_with or ",",
        drop_margin=not has_header,
        has_header=has_header,
        where=lambda line: where(min(bisect_left(last_lines, line), len(rows) - 1)),
    )


def _json_rows(file: InputFile) -> tuple[list[list[str]], Callable[[int], str]]:
    """A header of all keys and a row for each record, and each row's place."""
    findings = Findings()
    entries = split_entries(file, Record, findings, KEYED_AS)
    if len(entries.values) > MOST_LINES:
        findings.refuse(file.name, "", f"has too many entries; the limit is {MOST_LINES:,}")
    records, headings = [], {}
    for position, entry in enumerate(entries.values):
        try:
            record = RECORD.decode(entry)
        except (msgspec.DecodeError, RecursionError):
            findings.problem(file.name, entries.place(position), "found something else; expected an object")
            continue
        records.append(_with_list_spread(record) if len(record) == 2 else record)
        headings.update(dict.fromkeys(records[-1]))
        if len(headings) * len(entries.values) > MOST_CONVERTED_CELLS:
            found = f"has {len(entries.values):,} entries with {len(headings):,} keys or more"
            findings.refuse(file.name, "", f"{found}; the limit is {MOST_CONVERTED_CELLS:,} cells, so save it as CSV")
    findings.refuse_if_any()
    rows = [_cells(map(record.get, headings)) for record in records]
    return [list(headings), *rows], lambda row: entries.place(row - 1) if row else ""


def _with_list_spread(record: dict[str, Any]) -> dict[str, Any]:
    """A sample's several labels, or its weights, get a numbered column each."""
    spread = {}
    for key, value in record.items():
        if isinstance(value, list) and len(value) > 1:
            spread.update({f"{key}{number}": item for number, item in enumerate(value, 1)})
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
