"""Tells the tables of an upload that hold its data from the copies, settings and logs that come along.

1. Every text table that has rows is read.
2. If there is none, the sheet or JSON file that looks most like data is read, with those that continue it.
3. Any other is read only if it adds answers. One that is skipped gets a warning.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import Findings, Refusal, counted, first_few
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex
from evaluation.formats.table import (
    MOST_LINES,
    NAME_HEADINGS,
    TEXT_SUFFIXES,
    Body,
    Table,
    heading_key,
    whole_number_plain,
)
from evaluation.formats.table_conversion import open_tables

SEARCHED_COLUMNS = 20


class _Traits(NamedTuple):
    """Of a sheet or a JSON file. The first three tell how much it looks like data, in that order."""

    names_samples: bool
    has_name_heading: bool
    lines: int
    headings: set[str]
    table: Table
    body: Body


def tables_with_rows(
    files: Sequence[InputFile],
    findings: Findings,
    delimiters: str,
    find_body: Callable[[Table], Body | None],
    expected: str,
    index: SampleIndex | None = None,
    adds_answers: Callable[[Table], bool] = lambda _: False,
    opener: Callable[[InputFile, Findings, str], list[Table]] = open_tables,
) -> Iterator[tuple[Table, Body]]:
    """The tables to read, one at a time, so that `adds_answers` can tell what those before it have answered."""
    empty, spare, others, lines, has_text = [], [], [], 0, False
    for file in sorted(files, key=lambda file: file.suffix not in TEXT_SUFFIXES):
        try:
            tables = opener(file, findings, delimiters)
        except Refusal as refusal:
            if file.suffix in TEXT_SUFFIXES or not has_text or findings.problem_count:
                raise
            findings.warn(f"Skipped a file that cannot be read: {refusal.problems[0]}.")
            continue
        for table in tables:
            if (lines := lines + table.line_count) > MOST_LINES:
                findings.refuse(file.name, "", f"makes too many lines in all files; the limit is {MOST_LINES:,}")
            if not ((body := find_body(table)) and next(table.rows(body.start), None)):
                empty.append(table.file)
            elif file.suffix in TEXT_SUFFIXES:
                has_text = True
                yield table, body
            else:
                # Looking for samples is slow, and a lone table is read in any case.
                others.append(_traits(table, body, index if len(files) * len(tables) > 1 else None))
    if not (has_text or others):
        findings.refuse(", ".join(file.name for file in files[:3]), "", f"names no sample; expected rows of {expected}")
    main = None if has_text else max(others, key=lambda other: other[:3])
    for other in sorted(others, key=lambda other: other is not main):
        if (main and _continues(other, main)) or adds_answers(other.table):
            yield other.table, other.body
        else:
            spare.append(other.table.file)
    for skipped, reason in ((empty, "with no rows of data"), (spare, "taken for a copy or for notes")):
        if skipped:
            findings.warn(f"Skipped {counted(len(skipped), 'file')} {reason}: {first_few(skipped)}.")


def samples_in_head(table: Table, index: SampleIndex) -> Ints:
    """The samples in the first rows of the column that names the most."""
    columns = range(min(table.width, SEARCHED_COLUMNS))
    found = [index.find([whole_number_plain(row.cell(column)) for row in table.head]) for column in columns]
    return max((samples[samples >= 0] for samples in found), key=len, default=np.zeros(0, np.int64))


def _traits(table: Table, body: Body, index: SampleIndex | None) -> _Traits:
    headings = set(map(heading_key, body.header.cells)) if body.header else set()
    has_name_heading = any(key in NAME_HEADINGS or key.endswith("id") for key in headings)
    names_samples = index is not None and len(samples_in_head(table, index)) > 0
    return _Traits(names_samples, has_name_heading, table.line_count, headings, table, body)


def _continues(other: _Traits, main: _Traits) -> bool:
    is_alike = (other.headings, other.table.is_keyed) == (main.headings, main.table.is_keyed)
    if other.names_samples:
        # The epochs of a log may look like ids, but are not headed as such.
        return is_alike or other.has_name_heading or not other.headings
    if main.names_samples:
        # Under the same written header its rows are meant as answers, and are refused as unknown.
        return is_alike and bool(other.headings) and not other.table.is_keyed
    # Truth, or a format check: there are no samples to look for.
    return is_alike or (not other.headings and other.table.lists_files)
