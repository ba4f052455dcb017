"""A submission's one table: each sample's name, and then its distances or its vector."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaluation.arrays import Floats, Ints
from evaluation.findings import counted, first_few
from evaluation.formats.distance_matrices import Distances, MatrixPlace, MatrixReader, filled_lines, matrix_layout
from evaluation.formats.files import InputFile
from evaluation.formats.table import DELIMITERS, NAME_HEADINGS, Body, Row, Table, heading_key
from evaluation.formats.table_files import tables_with_rows
from evaluation.formats.table_numbers import NumberLayout, all_numbers, is_name_and_numbers, read_numbers

# Fewer rows can look like another kind of table by chance.
FEWEST_TELLING_ROWS = 5
NEARLY_ZERO = 1e-6
RANK_LISTS = "looks like lists of sample numbers, from the nearest to the furthest"


@dataclass(frozen=True)
class Vectors:
    """Row i is `samples[i]`."""

    values: Floats
    samples: Ints


class RetrievalReader(MatrixReader):
    def distances(self, files: Sequence[InputFile]) -> Distances:
        table, body = self._table(files, "a name and its distance to each sample")
        rows, width = filled_lines(table, body.start), len(next(table.rows(body.start)).cells)
        # Where numbers name the samples, a first row of distances could pass for a header.
        matrix = None if width == rows + 1 and not body.header else self.under_names(table, body)
        if matrix is None:
            self._require_names(table, body)
            if width - 1 not in (rows, self.size(table, body.start)):
                found = f"found {counted(rows, 'row')} of a name and {counted(width - 1, 'number')}"
                # ICDAR 2019's writer retrieval allowed a count of relevant images before the distances.
                cause = "no other column, such as a count" if width == rows + 2 else "not a vector"
                self.findings.refuse(table.file, "", f"{found}; expected a distance to each sample, and {cause}")
            matrix = MatrixPlace(table, body.start, matrix_layout(0, range(1, width), width))
        values, samples = self.read_matrix(matrix, signed=True)
        assert samples is not None, "The rows or the columns have names."
        self._require_all(samples, table)
        if len(values) >= FEWEST_TELLING_ROWS and (mistake := _mistake_in_matrix(values)):
            self.findings.refuse(table.file, "", mistake)
        if np.mean(values.diagonal() > values.mean(axis=1)) > 1 / 4:
            self.findings.warn(
                f"{table.file}: many samples are further from themselves than from the others on average. "
                "Check that these are distances and not similarities, and that the columns are in the right order."
            )
        return self.without_dropped(Distances(values, samples), table.file)

    def vectors(self, files: Sequence[InputFile]) -> Vectors:
        table, body = self._table(files, "a name and a vector")
        self._require_names(table, body)
        layout = self._vector_layout(table, body)
        self.findings.add_to_total("total_numbers", len(layout.columns) * filled_lines(table, body.start), table.file)
        rows, values = read_numbers(table, body.start, layout)
        if len(values) == values.shape[1] >= FEWEST_TELLING_ROWS and _is_distance_matrix(values):
            self.findings.refuse(
                table.file, "", "looks like a distance matrix; this task takes a vector for each sample"
            )
        if min(values.shape) >= FEWEST_TELLING_ROWS and _lists_samples(values):
            self.findings.refuse(table.file, "", f"{RANK_LISTS}; expected a vector for each sample")
        # pandas writes its index first, which may pass for the names where those are numbers.
        if len(values) >= FEWEST_TELLING_ROWS and {f"{value:g}" for value in values[:, 0]} == set(rows.names):
            found = "has two columns that could each name the samples"
            self.findings.refuse(table.file, "", f"{found}; expected one, so leave out any row numbers")
        samples = rows.locate(self.index, self.findings)
        self.findings.refuse_if_any()
        self._require_all(samples, table)
        if zeros := sorted(rows.names[row] for row in np.flatnonzero(~values.any(axis=1))):
            found = f"found only zeros for {counted(len(zeros), 'sample')}: {first_few(zeros)}"
            self.findings.warn(f"{table.file}: {found}. Such a vector is at distance 1 from every other.")
        kept = self.index.is_scored(samples) if self.index else slice(None)
        return Vectors(values[kept], samples[kept])

    def _table(self, files: Sequence[InputFile], expected: str) -> tuple[Table, Body]:
        def is_header(row: Row) -> bool:
            return len(row.cells) > 1 and any(
                heading_key(cell) in NAME_HEADINGS for cell in (*row.cells[:2], row.cells[-1])
            )

        def find_body(table: Table) -> Body | None:
            return table.body(self.index, is_header, is_name_and_numbers)

        tables = tables_with_rows(files, self.findings, DELIMITERS + " ", find_body, expected, self.index)
        table, body = next(tables)
        if second := next(tables, None):
            self.findings.refuse(second[0].file, "", f"is a second table beside {table.file}; expected all rows in one")
        return table, body

    def _require_names(self, table: Table, body: Body) -> None:
        cells = [row.cells[0] for row in table.head if row.line > body.start]
        has_heading = body.header and table.column(body.header, NAME_HEADINGS) is not None
        if (
            not has_heading
            and all_numbers(cells)
            and not all(map(self.may_name_sample, cells))
            and "." in "".join(cells)
        ):
            table.refuse(body.start + 1, "found only numbers; expected each row to start with its sample's name")

    def _require_all(self, samples: Ints, table: Table) -> None:
        if absent := self.absent(samples):
            self.findings.refuse(table.file, "", f"expected a row for every sample{absent}")
        if self.index:
            self.index.warn_of_missing(samples, "", self.findings)

    def _vector_layout(self, table: Table, body: Body) -> NumberLayout:
        first = next(table.rows(body.start))
        headings = body.header.cells if body.header and len(body.header.cells) >= len(first.cells) else []
        width = len(headings or first.cells)
        name = (table.column(body.header, NAME_HEADINGS) or 0) if body.header and headings else 0
        columns = [column for column in range(width) if column != name]
        # Beside f0, f1 and so on, a column such as a class or pandas's "Unnamed: 0" is no part of the vector.
        others = [
            column
            for column, heading in enumerate(headings)
            if column != name and (not heading[-1:].isdecimal() or heading.startswith("Unnamed"))
        ]
        if 0 < 2 * len(others) < len(columns):
            skipped = first_few([headings[column] for column in others])
            self.findings.warn(f"{table.file}: only the numbered columns make the vectors, and not {skipped}.")
            columns = sorted(set(columns) - set(others))
        if len(columns) < 2:
            table.refuse(first.line, f"found {counted(width, 'cell')}; expected a name and two or more numbers")
        return NumberLayout(name, columns, width, f"a name and {counted(len(columns), 'number')}", signed=True)


def _mistake_in_matrix(values: Floats) -> str:
    own = values.diagonal()
    if _is_triangular(values) != _is_triangular(values.T):
        return "has only zeros on one side of its diagonal; expected both halves"
    # Each sample's rank is a distance like any other, and then the samples give themselves the same one.
    if np.mean(own == np.median(own)) <= 1 / 2 and _lists_samples(values):
        return f"{RANK_LISTS}; expected in each column the distance to that column's sample, or its rank"
    if np.mean(abs(own) < NEARLY_ZERO) > 1 / 2 and values.min() > -NEARLY_ZERO:
        return ""
    if np.mean((own == values.max(axis=1)) & (own > values.min(axis=1))) > 3 / 4:
        # Distances whose diagonal was filled to leave each query out look the same.
        found = "looks like similarities, as it is highest on its diagonal"
        return f"{found}; negate them or, if they are distances already, give the diagonal the lowest value"
    if _is_distance_matrix(values):
        return "has its zeros off the diagonal; expected the columns in the order of the header or else of the rows"
    return ""


def _lists_samples(values: Floats) -> bool:
    """Whole numbers, none of them twice in a row, and no more different ones than there are samples."""
    seen: set[float] = set()
    for row in values:
        seen |= (numbers := set(row.tolist()))
        if len(numbers) < len(row) or len(seen) > len(values) or (row % 1).any():
            return False
    return True


def _is_triangular(values: Floats) -> bool:
    return not any(row[:diagonal].any() for diagonal, row in enumerate(values))


def _is_distance_matrix(values: Floats) -> bool:
    """Whatever the order of its rows, such a matrix has a 0 in each row and column, and is otherwise mostly above 0."""
    is_zero = abs(values) < NEARLY_ZERO
    has_zeros = is_zero.any(axis=0).all() and is_zero.any(axis=1).all()
    return bool(has_zeros and (is_zero | (values > 0)).all() and is_zero.sum() < 1.5 * len(values))
