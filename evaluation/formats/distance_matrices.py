"""A square table of the distances between all samples, with their names beside it, above it, or both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from evaluation.arrays import Floats, Ints
from evaluation.findings import LISTED_PROBLEMS, Findings, counted, first_few
from evaluation.formats.named_rows import NamedRows
from evaluation.formats.names import SampleIndex
from evaluation.formats.table import DELIMITERS, Body, Row, Table, is_file_name, names_sample
from evaluation.formats.table_numbers import NumberLayout, number, read_numbers

# In a format check, where no truth gives the size.
MOST_IMAGES_UNMATCHED = 10_000


@dataclass(frozen=True)
class Distances:
    """Row i and column i are both `samples[i]`."""

    values: Floats
    samples: Ints


@dataclass(frozen=True)
class MatrixPlace:
    """Where a distance matrix stands in a table."""

    table: Table
    start: int
    layout: NumberLayout
    column_names: NamedRows | None = None

    @property
    def size(self) -> int:
        return len(self.layout.columns)


@dataclass(frozen=True)
class MatrixReader:
    """With no index, only the format is checked."""

    index: SampleIndex | None
    findings: Findings

    def read_matrix(self, matrix: MatrixPlace, *, signed: bool = False) -> tuple[Floats, Ints | None]:
        """The values, with rows in the order of the columns, and their samples unless it has no names."""
        table, size, named = matrix.table, matrix.size, matrix.layout.name_column is not None
        self._refuse_oversized(matrix)
        rows, values = read_numbers(table, matrix.start, replace(matrix.layout, signed=signed))
        index = self.index or (SampleIndex(rows.names) if named else None)
        row_samples = rows.locate(self.index, self.findings) if named else None
        column_samples = matrix.column_names.locate(index, self.findings) if matrix.column_names else row_samples
        self.findings.refuse_if_any()
        wanted = _expected_size(index, size)
        if values.shape != (wanted, wanted):
            found = f"found {counted(len(values), 'row')} of {counted(size, 'distance')}"
            absent = self.absent(column_samples if len(values) == wanted else row_samples)
            self.findings.refuse(table.file, "", f"{found}; expected {wanted:,} x {wanted:,}, for every image{absent}")
        if row_samples is not None and column_samples is not None and (row_samples != column_samples).any():
            values = values[np.argsort(row_samples)[column_samples]]
        return values, column_samples

    def without_dropped(self, distances: Distances, file: str) -> Distances:
        if self.index is None or (scored := self.index.is_scored(distances.samples)).all():
            return distances
        if absent := self.absent(distances.samples):
            self.findings.refuse(file, "", f"expected distances for every image{absent}")
        return Distances(distances.values[np.ix_(scored, scored)], distances.samples[scored])

    def under_names(self, table: Table, body: Body) -> MatrixPlace | None:
        """A matrix whose header names samples. It may lack a corner cell or row names, and may have other columns."""
        rows = list(islice(table.rows(body.start), 2))
        header, below = (body.header, rows[0]) if body.header else (rows[0], rows[-1])
        if header == below:
            return None
        cornerless = body.header is None and len(below.cells) == len(header.cells) + 1
        # NumPy puts "# " before a header, and between spaces that is a cell of its own.
        first, *rest = header.cells
        headings = [""] * cornerless + [first.removeprefix("# "), *rest]
        if first == "#" and len(rest) == len(below.cells):
            headings = rest
        # Each is looked up among the samples, which takes as long as reading a line.
        self.findings.add_to_total("total_records", len(headings), table.file)
        columns = [column for column, cell in enumerate(headings) if is_file_name(cell) or self.may_name_sample(cell)]
        if self.index is None and below.cells[0] in headings[1:]:
            columns = list(range(1, len(headings)))
        if len(columns) < 2:
            return None
        others = sorted(set(range(len(headings))) - set(columns))
        name_column = self._name_column(below, others, {headings[column] for column in columns})
        # Where numbers name samples, a row of labels, weights or distances must not pass for a header.
        by_numbers = any(number(headings[column]) is not None for column in columns)
        if by_numbers and (name_column is None or len(columns) != self.size(table, header.end)):
            return None
        names = NamedRows()
        for column in columns:
            names.add(table, header.line, headings[column])
        return MatrixPlace(table, header.end, matrix_layout(name_column, columns, len(headings)), names)

    def _name_column(self, row: Row, candidates: list[int], column_names: set[str]) -> int | None:
        """Failing a sample's name, any text will do, so that the refusal is about the name."""
        for fits in (column_names.__contains__, self.may_name_sample, lambda cell: number(cell) is None):
            for column in candidates:
                if row.cell(column) and fits(row.cell(column)):
                    return column
        return None

    def size(self, table: Table, start: int) -> int:
        """How many images a matrix should have."""
        return _expected_size(self.index, filled_lines(table, start))

    def may_name_sample(self, cell: str) -> bool:
        if self.index is None:
            return cell.isdecimal() or is_file_name(cell)
        return names_sample(cell, self.index)

    def _refuse_oversized(self, matrix: MatrixPlace) -> None:
        """Before any number is read. A matrix that is nearly right goes on, to have its odd names listed."""
        most = len(self.index.names) if self.index else MOST_IMAGES_UNMATCHED
        rows = filled_lines(matrix.table, matrix.start)
        if max(rows, matrix.size) > most + LISTED_PROBLEMS:
            found = f"found {counted(rows, 'row')} of {counted(matrix.size, 'distance')}"
            self.findings.refuse(matrix.table.file, "", f"{found}; the limit is {most:,} images")

    def absent(self, found: Ints | None) -> str:
        """The end of a message that names the samples left out, if any are."""
        if self.index is None or found is None:
            return ""
        present = set(found.tolist())
        absent = sorted(name for sample, name in enumerate(self.index.samples) if sample not in present)
        return f" (missing: {first_few(absent)})" if absent else ""


def _expected_size(index: SampleIndex | None, found: int) -> int:
    """A matrix may still hold images that were dropped from the truth."""
    return found if index is None or len(index.samples) <= found <= len(index.names) else len(index.samples)


def matrix_layout(name_column: int | None, columns: Sequence[int], width: int) -> NumberLayout:
    expected = ("" if name_column is None else "a file name and ") + counted(len(columns), "distance")
    return NumberLayout(name_column, columns, width, expected)


def filled_lines(table: Table, start: int) -> int:
    return sum(bool(line.strip(DELIMITERS + " ")) for line in table.lines[start:])
