"""Finds the tables of an upload that hold data."""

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
from evaluation.formats.table_conversion import converted_tables

SEARCHED_COLUMNS = 20


class _Candidate(NamedTuple):
    """A sheet or a JSON file that has rows, which may be data, a copy, settings or a log."""

    table: Table
    body: Body
    names_samples: bool

    @property
    def headings(self) -> set[str]:
        return set(map(heading_key, self.body.header.cells)) if self.body.header else set()

    @property
    def has_name_heading(self) -> bool:
        return any(key in NAME_HEADINGS or key.endswith("id") for key in self.headings)

    def likelihood(self) -> tuple[bool, bool, int]:
        return self.names_samples, self.has_name_heading, len(self.table.lines)

    def continues(self, main: "_Candidate") -> bool:
        """Under the same headings, unknown samples are a fault. Under others, a log's epochs may look like ids."""
        is_alike = (self.headings, self.table.is_keyed) == (main.headings, main.table.is_keyed)
        if not main.names_samples:
            return is_alike or (not self.headings and self.table.lists_files)
        if self.names_samples:
            return is_alike or not self.headings or self.has_name_heading
        return is_alike and bool(self.headings) and not self.table.is_keyed


def tables_with_rows(
    files: Sequence[InputFile],
    findings: Findings,
    delimiters: str,
    find_body: Callable[[Table], Body | None],
    expected: str,
    index: SampleIndex | None = None,
    adds_answers: Callable[[Table], bool] = lambda _: False,
) -> Iterator[tuple[Table, Body]]:
    """The tables that hold data, those of text files first. Others are skipped with a warning if any does.

    Sheets and JSON files often come along as copies or as settings. Beside a text table, one is read only if it
    `adds_answers`. With no text table, the likeliest is read, and so are those that continue it.
    """
    empty, spare, candidates, lines = [], [], [], 0
    has_text = False
    for file in sorted(files, key=lambda file: file.suffix not in TEXT_SUFFIXES):
        for table in _tables_in(file, findings, delimiters, may_skip=has_text):
            lines += len(table.lines) - 1
            if lines > MOST_LINES:
                findings.refuse(file.name, "", f"makes too many lines in all files; the limit is {MOST_LINES:,}")
            if not ((body := find_body(table)) and next(table.rows(body.start), None)):
                empty.append(table.file)
            elif file.suffix in TEXT_SUFFIXES:
                has_text = True
                yield table, body
            else:
                candidates.append(_Candidate(table, body, index is not None and len(samples_in_head(table, index)) > 0))
    if not (has_text or candidates):
        names = ", ".join(file.name for file in files[:3])
        findings.refuse(names, "", f"names no sample; expected rows of {expected}")
    main = None if has_text else max(candidates, key=_Candidate.likelihood)
    for candidate in sorted(candidates, key=lambda candidate: candidate is not main):
        if (main and candidate.continues(main)) or adds_answers(candidate.table):
            yield candidate.table, candidate.body
        else:
            spare.append(candidate.table.file)
    if empty:
        findings.warn(f"Skipped {counted(len(empty), 'file')} with no rows of data: {first_few(empty)}.")
    if spare:
        findings.warn(f"Skipped {counted(len(spare), 'file')} taken for a copy or for notes: {first_few(spare)}.")


def samples_in_head(table: Table, index: SampleIndex) -> Ints:
    """The samples in the first rows of the column that names the most."""
    columns = range(min(table.width, SEARCHED_COLUMNS))
    found = [index.find([whole_number_plain(row.cell(column)) for row in table.head]) for column in columns]
    return max((samples[samples >= 0] for samples in found), key=len, default=np.zeros(0, np.int64))


def _tables_in(file: InputFile, findings: Findings, delimiters: str, *, may_skip: bool) -> list[Table]:
    if file.suffix in TEXT_SUFFIXES:
        return [Table(file, findings, delimiters, drop_margin=True)]
    try:
        return converted_tables(file, findings, delimiters)
    except Refusal as refusal:
        if not may_skip or findings.problem_count:
            raise
        findings.warn(f"Skipped a file that cannot be read: {refusal.problems[0]}.")
        return []
