"""Tells a submission's two parts apart by their shape, and matches both to the samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import counted
from evaluation.formats.distance_matrices import Distances, MatrixPlace, MatrixReader, filled_lines, matrix_layout
from evaluation.formats.files import InputFile
from evaluation.formats.table import DELIMITERS, Body, Row, Table, counts_up
from evaluation.formats.table_files import samples_in_head, tables_with_rows
from evaluation.formats.table_numbers import all_numbers, is_name_and_numbers
from evaluation.labels.labelling import NO_ANSWER
from evaluation.protocols.clamm.classes import Classes, is_header
from evaluation.protocols.clamm.distances import repair
from evaluation.protocols.clamm.guesses import read_guesses

EXPECTED = "a file name and a class, a file name and a weight for each class, or a distance matrix"


@dataclass(frozen=True)
class ClammAnswers:
    """`guesses` has each sample's first and second class. A part that was left out is None."""

    guesses: Ints | None
    distances: Distances | None


@dataclass(frozen=True)
class SubmissionReader(MatrixReader):
    classes: Classes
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
                return not matrices and 2 * matrix.size > self.size(table, matrix.start)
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
            return is_name_and_numbers(row)

        return table.body(self.index, is_header, is_data)

    def _matrix(self, table: Table, body: Body) -> MatrixPlace | None:
        """None for labels, which a file that could be either is."""
        if matrix := self.under_names(table, body):
            return matrix
        first = next(table.rows(body.start))
        if _numbers_columns(table, first, first.cells):
            body = Body(None, first.end)
        elif body.header and is_header(body.header) and not _numbers_columns(table, body.header, body.header.cells[1:]):
            return None
        width = len(next(table.rows(body.start)).cells)
        first_cells = [row.cells[0] for row in table.head if row.line > body.start]
        named = not all_numbers(first_cells) or (
            len(set(first_cells)) == len(first_cells) and all(map(self.may_name_sample, first_cells))
        )
        if width == 1 or (named and width in (2, len(self.classes) + 1)):
            return None
        size = self.size(table, body.start)
        if not named and width == size + 1 and counts_up(first_cells):
            return MatrixPlace(table, body.start, matrix_layout(None, range(1, width), width))
        if all_numbers(first_cells) and (width == size or not named):
            return MatrixPlace(table, body.start, matrix_layout(None, range(width), width))
        if width == size + 1 or width > 2 * (len(self.classes) + 1):
            return MatrixPlace(table, body.start, matrix_layout(0, range(1, width), width))
        return None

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
        values, samples = self.read_matrix(matrix)
        if samples is None:
            samples = self._unnamed_order(matrix.table.file, matrix.size, labels_order)
        repair(values, matrix.table.file, self.strict, self.findings)
        return self.without_dropped(Distances(values, samples), matrix.table.file)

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


def _numbers_columns(table: Table, header: Row, cells: list[str]) -> bool:
    """Whether these cells are the column numbers that a data frame puts above a square matrix."""
    return counts_up(cells) and filled_lines(table, header.end) == len(cells)
