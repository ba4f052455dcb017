"""Tells a submission's two parts apart by their shape, and matches both to the samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import LISTED_PROBLEMS, Findings, counted, first_few
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex
from evaluation.formats.table import DELIMITERS, Body, Row, Table, counts_up, is_file_name, names_sample
from evaluation.formats.table_files import samples_in_head, tables_with_rows
from evaluation.formats.table_numbers import NumberLayout, all_numbers, number, read_numbers
from evaluation.formats.table_pairs import NamedRows
from evaluation.labels.labelling import NO_ANSWER
from evaluation.protocols.clamm.classes import Classes, is_header
from evaluation.protocols.clamm.distances import Distances, repair
from evaluation.protocols.clamm.guesses import read_guesses

# In a format check, where no truth gives the size.
MOST_IMAGES_UNMATCHED = 10_000
EXPECTED = "a file name and a class, a file name and a weight for each class, or a distance matrix"


@dataclass(frozen=True)
class ClammAnswers:
    """`guesses` has each sample's first and second class. A part that was left out is None."""

    guesses: Ints | None
    distances: Distances | None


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
class SubmissionReader:
    """With no index, only the format is checked."""

    classes: Classes
    index: SampleIndex | None
    findings: Findings
    weights_only: bool
    strict: bool

    def read(self, files: Sequence[InputFile]) -> ClammAnswers:
        labels: list[tuple[Table, Body]] = []
        matrices: list[MatrixPlace] = []

        def adds_part(table: Table) -> bool:
            body = self._body(table)
            if not (body and next(table.rows(body.start), None)):
                return False
            if matrix := self._matrix(table, body):
                # A confusion matrix or a log is a table of numbers too, but has far too few columns.
                return not matrices and 2 * matrix.size > self._size(table, matrix.start)
            return not labels and (len(samples_in_head(table, self.index)) > 0 if self.index else table.lists_files)

        tables = tables_with_rows(files, self.findings, DELIMITERS + " ", self._body, EXPECTED, self.index, adds_part)
        for table, body in tables:
            if matrix := self._matrix(table, body):
                matrices.append(matrix)
            else:
                labels.append((table, body))
            self._refuse_second([table for table, _ in labels], "labels")
            self._refuse_second([matrix.table for matrix in matrices], "distances")
        guesses, order = self._read_labels(*labels[0]) if labels else (None, None)
        return ClammAnswers(guesses, self._read_distances(matrices[0], order) if matrices else None)

    def _refuse_second(self, tables: list[Table], part: str) -> None:
        if len(tables) > 1:
            advice = "expected one such file, so send each proposal as a submission of its own"
            self.findings.refuse(tables[1].file, "", f"holds {part}, as {tables[0].file} does; {advice}")

    def _body(self, table: Table) -> Body | None:
        def is_data(row: Row) -> bool:
            if len(row.cells) == 2:
                return self.classes.code(row.cells[1]) is not None or all_numbers(row.cells)
            numbers_columns = len(row.cells) > 3 and counts_up(row.cells[1:4]) and number(row.cells[0]) is None
            return bool(row.cells[0]) and all_numbers(row.cells[1:]) and not numbers_columns

        return table.body(self.index, is_header, is_data)

    def _matrix(self, table: Table, body: Body) -> MatrixPlace | None:
        """None for labels, which a file that could be either is."""
        rows = list(islice(table.rows(body.start), 2))
        if matrix := self._under_names(table, body, rows):
            return matrix
        if _numbers_columns(table, rows[0], rows[0].cells):
            body = Body(None, rows[0].end)
        elif body.header and is_header(body.header) and not _numbers_columns(table, body.header, body.header.cells[1:]):
            return None
        width = len(next(table.rows(body.start)).cells)
        first_cells = [row.cells[0] for row in table.head if row.line > body.start]
        named = not all_numbers(first_cells) or (
            len(set(first_cells)) == len(first_cells) and all(map(self._may_name_sample, first_cells))
        )
        if width == 1 or (named and width in (2, len(self.classes) + 1)):
            return None
        size = self._size(table, body.start)
        if not named and width == size + 1 and counts_up(first_cells):
            return MatrixPlace(table, body.start, _layout(None, range(1, width), width))
        if all_numbers(first_cells) and (width == size or not named):
            return MatrixPlace(table, body.start, _layout(None, range(width), width))
        if width == size + 1 or width > 2 * (len(self.classes) + 1):
            return MatrixPlace(table, body.start, _layout(0, range(1, width), width))
        return None

    def _under_names(self, table: Table, body: Body, rows: list[Row]) -> MatrixPlace | None:
        """A matrix whose header names samples. It may lack a corner cell or row names, and may have other columns."""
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
        columns = [column for column, cell in enumerate(headings) if is_file_name(cell) or self._may_name_sample(cell)]
        if self.index is None and below.cells[0] in headings[1:]:
            columns = list(range(1, len(headings)))
        if len(columns) < 2:
            return None
        others = sorted(set(range(len(headings))) - set(columns))
        name_column = self._name_column(below, others, {headings[column] for column in columns})
        # Where numbers name samples, a row of labels, weights or distances must not pass for a header.
        by_numbers = any(number(headings[column]) is not None for column in columns)
        if by_numbers and (name_column is None or len(columns) != self._size(table, header.end)):
            return None
        names = NamedRows()
        for column in columns:
            names.add(table, header.line, headings[column])
        return MatrixPlace(table, header.end, _layout(name_column, columns, len(headings)), names)

    def _name_column(self, row: Row, candidates: list[int], column_names: set[str]) -> int | None:
        """Failing a sample's name, any text will do, so that the refusal is about the name."""
        for fits in (column_names.__contains__, self._may_name_sample, lambda cell: number(cell) is None):
            for column in candidates:
                if row.cell(column) and fits(row.cell(column)):
                    return column
        return None

    def _size(self, table: Table, start: int) -> int:
        """How many images a matrix should have."""
        return _expected_size(self.index, _filled_lines(table, start))

    def _may_name_sample(self, cell: str) -> bool:
        if self.index is None:
            return cell.isdecimal() or is_file_name(cell)
        return names_sample(cell, self.index)

    def _read_labels(self, table: Table, body: Body) -> tuple[Ints, Ints]:
        """Each sample's guesses, and the samples in the file's order."""
        rows, codes = read_guesses(table, body, self.classes, weights_only=self.weights_only, strict=self.strict)
        found = rows.locate(self.index, self.findings)
        self.findings.refuse_if_any()
        if self.index is None:
            return codes, found
        self.index.warn_of_missing(found, "score as wrong", self.findings)
        guesses = np.full((len(self.index.names), 2), NO_ANSWER, dtype=np.int64)
        guesses[found] = codes
        return guesses[: len(self.index.samples)], found

    def _read_distances(self, matrix: MatrixPlace, labels_order: Ints | None) -> Distances:
        table, size, named = matrix.table, matrix.size, matrix.layout.name_column is not None
        self._refuse_oversized(matrix)
        rows, values = read_numbers(table, matrix.start, matrix.layout)
        index = self.index or (SampleIndex(rows.names) if named else None)
        row_samples = rows.locate(self.index, self.findings) if named else None
        column_samples = matrix.column_names.locate(index, self.findings) if matrix.column_names else row_samples
        self.findings.refuse_if_any()
        wanted = _expected_size(index, size)
        if values.shape != (wanted, wanted):
            found = f"found {counted(len(values), 'row')} of {counted(size, 'distance')}"
            absent = self._absent(column_samples if len(values) == wanted else row_samples)
            self.findings.refuse(table.file, "", f"{found}; expected {wanted:,} x {wanted:,}, for every image{absent}")
        if column_samples is None:
            column_samples = self._unnamed_order(table.file, size, labels_order)
        elif row_samples is not None and (row_samples != column_samples).any():
            values = values[np.argsort(row_samples)[column_samples]]
        repair(values, table.file, self.strict, self.findings)
        return self._without_dropped(Distances(values, column_samples), table.file)

    def _without_dropped(self, distances: Distances, file: str) -> Distances:
        if self.index is None or (scored := self.index.is_scored(distances.samples)).all():
            return distances
        if absent := self._absent(distances.samples):
            self.findings.refuse(file, "", f"expected distances for every image{absent}")
        return Distances(distances.values[np.ix_(scored, scored)], distances.samples[scored])

    def _refuse_oversized(self, matrix: MatrixPlace) -> None:
        """Before any number is read. A matrix that is nearly right goes on, to have its odd names listed."""
        most = len(self.index.names) if self.index else MOST_IMAGES_UNMATCHED
        rows = _filled_lines(matrix.table, matrix.start)
        if max(rows, matrix.size) > most + LISTED_PROBLEMS:
            found = f"found {counted(rows, 'row')} of {counted(matrix.size, 'distance')}"
            self.findings.refuse(matrix.table.file, "", f"{found}; the limit is {most:,} images")

    def _absent(self, found: Ints | None) -> str:
        if self.index is None or found is None:
            return ""
        present = set(found.tolist())
        absent = sorted(name for sample, name in enumerate(self.index.samples) if sample not in present)
        return f" (missing: {first_few(absent)})" if absent else ""

    def _unnamed_order(self, file: str, size: int, labels_order: Ints | None) -> Ints:
        if labels_order is not None:
            if len(labels_order) != size:
                found = f"has no names, so it follows the labels file, which has {counted(len(labels_order), 'row')}"
                self.findings.refuse(file, "", f"{found}; expected {size:,} there, or names in the matrix")
            self.findings.warn(f"{file} has no names. Its rows were taken in the order of the labels file.")
            return labels_order
        self.findings.warn(f"{file} has no names. Its rows were taken in the order of file names, by code point.")
        if self.index is None:
            return np.arange(size)
        if size not in (len(self.index.samples), len(self.index.names)):
            self.findings.refuse(file, "", "has no names, so it does not tell which dropped images it holds; add them")
        keys = [(name.replace("\\", "/").rpartition("/")[2], name) for name in self.index.names]
        return np.array(sorted(range(size), key=keys.__getitem__), dtype=np.int64)


def _expected_size(index: SampleIndex | None, found: int) -> int:
    """A matrix may still hold images that were dropped from the truth."""
    return found if index is None or len(index.samples) <= found <= len(index.names) else len(index.samples)


def _layout(name_column: int | None, columns: Sequence[int], width: int) -> NumberLayout:
    expected = ("" if name_column is None else "a file name and ") + counted(len(columns), "distance")
    return NumberLayout(name_column, columns, width, expected)


def _numbers_columns(table: Table, header: Row, cells: list[str]) -> bool:
    """Whether these cells are the column numbers that a data frame puts above a square matrix."""
    return counts_up(cells) and _filled_lines(table, header.end) == len(cells)


def _filled_lines(table: Table, start: int) -> int:
    return sum(bool(line.strip(DELIMITERS + " ")) for line in table.lines[start:])
