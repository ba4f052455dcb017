"""Finds the tables of an upload that hold data."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import Findings, Refusal, counted, first_few
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex
from evaluation.formats.table import MOST_LINES, TEXT_SUFFIXES, Body, Table, whole_number_plain
from evaluation.formats.table_conversion import converted_tables

SEARCHED_COLUMNS = 20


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

    Workbooks and JSON files often come along as copies or as settings. Beside a text table, one is read only if it
    `adds_answers`. Beside others of its kind, it is enough that it names a sample of the `index`.
    """
    empty, spare, lines = [], [], 0
    has_data = has_text = False

    def is_spare(table: Table) -> bool:
        may_belong = not has_text and (index is None or len(samples_in_head(table, index)) > 0)
        return not (may_belong or adds_answers(table))

    for file in sorted(files, key=lambda file: file.suffix not in TEXT_SUFFIXES):
        tables = _tables_in(file, findings, delimiters, may_skip=has_text)
        is_optional = file.suffix not in TEXT_SUFFIXES and max(len(files), len(tables)) > 1
        for table in tables:
            lines += len(table.lines) - 1
            if lines > MOST_LINES:
                findings.refuse(file.name, "", f"makes too many lines in all files; the limit is {MOST_LINES:,}")
            if is_optional and is_spare(table):
                spare.append(table.file)
            elif (body := find_body(table)) and next(table.rows(body.start), None):
                has_data, has_text = True, has_text or file.suffix in TEXT_SUFFIXES
                yield table, body
            else:
                empty.append(table.file)
    if not has_data:
        names = ", ".join(file.name for file in files[:3])
        findings.refuse(names, "", f"names no sample; expected rows of {expected}")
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
