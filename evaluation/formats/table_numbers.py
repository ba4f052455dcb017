"""Tables of numbers, with or without a name for each row."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from math import isfinite

import numpy as np

from evaluation.arrays import Floats
from evaluation.findings import counted
from evaluation.formats.named_rows import NamedRows
from evaluation.formats.table import ONE_DECIMAL_MARK, Row, Table, counts_up, shown

# Below this many cells, importing PyArrow takes longer than it saves.
BULK_CELLS = 200_000
BLOCK_CELLS = 50_000
BULK_THREADS = 2


@dataclass(frozen=True)
class NumberLayout:
    """Each row has `width` cells at most: numbers in `columns`, and perhaps a name. `expected` describes them."""

    name_column: int | None
    columns: Sequence[int]
    width: int
    expected: str
    # Allows negative numbers.
    signed: bool = False


def number(cell: str) -> float | None:
    """A cell's value, with a decimal point or comma. NaN and infinity count, so that they get their own message."""
    try:
        return None if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        return None


def all_numbers(cells: Sequence[str]) -> bool:
    return bool(cells) and all(number(cell) is not None for cell in cells)


def is_name_and_numbers(row: Row) -> bool:
    """False for a header, even one that numbers its columns."""
    numbers_columns = len(row.cells) > 3 and counts_up(row.cells[1:4]) and number(row.cells[0]) is None
    return bool(row.cells[0]) and all_numbers(row.cells[1:]) and not numbers_columns


def read_numbers(table: Table, start: int, layout: NumberLayout) -> tuple[NamedRows, Floats]:
    """The rows after `start` lines, whose numbers must be finite. Raises Refusal."""
    if layout.width * (len(table.lines) - start) >= BULK_CELLS and (read := _in_bulk(table, start, layout)):
        return read
    return _row_by_row(table, start, layout)


def _row_by_row(table: Table, start: int, layout: NumberLayout) -> tuple[NamedRows, Floats]:
    named, values = NamedRows(), []
    first_with: dict[str, int] = {}
    needed = max(layout.columns) + 1
    for row in table.rows(start):
        if not needed <= len(row.cells) <= layout.width:
            table.problem(row.line, f"found {counted(len(row.cells), 'cell')}; expected {layout.expected}")
            continue
        if layout.name_column is not None:
            named.add(table, row.line, row.cell(layout.name_column))
        cells = [row.cells[column] for column in layout.columns]
        joined = "\0".join(cells)
        for mark in ".,":
            if mark in joined:
                first_with.setdefault(mark, row.line)
        values.append(_row_values(table, row, joined, layout))
    if len(first_with) > 1:
        found = f"has a comma in a number, and {table.where(first_with['.'])} has a point"
        table.problem(first_with[","], f"{found}; {ONE_DECIMAL_MARK}")
    table.findings.refuse_if_any()
    return named, np.array(values)


def _row_values(table: Table, row: Row, joined: str, layout: NumberLayout) -> Floats:
    with suppress(ValueError):
        values = np.array(joined.replace(",", ".").split("\0"), dtype=np.float64)
        if "_" not in joined and len(values) == len(layout.columns) and _acceptable(values, layout):
            return values
    for column in layout.columns:
        value = number(row.cells[column])
        if value is None or not isfinite(value) or (value < 0 and not layout.signed):
            expected = "no negative number" if value and value < 0 and not layout.signed else "a finite number"
            table.problem(row.line, f"found {shown(row.cells[column])} in column {column + 1}; expected {expected}")
            break
    return np.zeros(0)


def _acceptable(values: Floats, layout: NumberLayout) -> bool:
    least = values.min()
    return bool(isfinite(least) and isfinite(values.max()) and (layout.signed or least >= 0))


def _in_bulk(table: Table, start: int, layout: NumberLayout) -> tuple[NamedRows, Floats] | None:
    """The same result through PyArrow, or None for anything unusual, which `_row_by_row` then reads or explains."""
    delimiter, count = table.delimiter, len(layout.columns)
    leading = layout.width - count
    numbered = enumerate((line.rstrip(delimiter + " ") for line in table.lines[start:]), start + 1)
    lines = {position: line for position, line in numbered if line}
    texts = list(lines.values())
    if list(layout.columns) != list(range(leading, layout.width)) or not texts:
        return None
    if any(text.count(delimiter) != layout.width - 1 for text in texts):
        return None
    values, names = np.empty((len(texts), count)), [""] * len(texts)
    step = max(BLOCK_CELLS // count, 1)
    comma = delimiter != "," and any("," in text.split(delimiter, leading)[-1] for text in texts[:100])

    def read_block(first: int) -> None:
        rows = [text.split(delimiter, leading) for text in texts[first : first + step]]
        numbers = _parse_cells([row.pop() for row in rows], delimiter, "," if comma else ".")
        values[first : first + step] = numbers.reshape(len(rows), count)
        others = [list(map(_unquoted, row)) for row in rows]
        if layout.name_column is not None:
            names[first : first + step] = [row[layout.name_column] for row in others]

    try:
        with ThreadPoolExecutor(BULK_THREADS) as pool:
            list(pool.map(read_block, range(0, len(texts), step)))
    except ValueError:
        return None
    if not _acceptable(values, layout):
        return None
    named = NamedRows()
    if layout.name_column is not None:
        named.add_cells(table, list(lines), names)
    return named, values


def _parse_cells(rows: list[str], delimiter: str, decimal_mark: str) -> Floats:
    """All cells as one column, which PyArrow reads twice as fast as thousands of columns."""
    import pyarrow.csv

    data = "\n".join(rows).replace(delimiter, "\n").encode()
    parsed = pyarrow.csv.read_csv(
        pyarrow.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=["cell"], use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(delimiter=delimiter),
        pyarrow.csv.ConvertOptions(column_types={"cell": "float64"}, null_values=[], decimal_point=decimal_mark),
    )
    return np.asarray(parsed.column(0), dtype=np.float64)


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    inner = cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell
    if '"' in inner:
        raise ValueError("the quotes may hide a delimiter")
    return inner.strip()
