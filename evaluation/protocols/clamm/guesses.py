"""The labels part of a submission: one class for each image, or a weight for each class."""

import re

import numpy as np

from evaluation.arrays import Floats, Ints
from evaluation.findings import counted, first_few
from evaluation.formats.named_rows import NamedRows
from evaluation.formats.table import NAME_HEADINGS, Body, Row, Table, heading_key
from evaluation.formats.table_numbers import NumberLayout, read_numbers
from evaluation.formats.table_pairs import PairFormat, Pairs
from evaluation.labels.labelling import LABEL_HEADINGS, NO_ANSWER
from evaluation.protocols.clamm.classes import Classes, label_columns

TOLERANCE = 1e-3


def read_guesses(
    table: Table, body: Body, classes: Classes, *, weights_only: bool, strict: bool
) -> tuple[NamedRows, Ints]:
    """The rows, and the first and the second guess of each."""
    layout = _weights_layout(table, body.header, classes)
    if layout:
        rows, weights = read_numbers(table, body.start, layout)
        _check_sums(table, rows, weights, strict)
        return rows, _two_heaviest(weights)
    if weights_only:
        expected = f"expected a file name and {len(classes)} weights; this may be a file for the crisp task"
        table.refuse(body.start + 1, f"found one class for each image; {expected}")
    headings = [body.header.cells[column] for column in label_columns(body.header)] if body.header else []
    pairs = Pairs()
    labels = PairFormat(("SCRIPT_TYPE", *headings, *LABEL_HEADINGS), ("FILENAME", *NAME_HEADINGS), "a name and a class")
    labels.read_rows(table, body, pairs)
    known = {value: classes.code(value) for value in set(pairs.values)}
    codes = np.full((len(pairs.values), 2), NO_ANSWER, dtype=np.int64)
    for row, value in enumerate(pairs.values):
        if (code := known[value]) is None:
            table.problem(pairs.lines[row], classes.complaint(value))
        else:
            codes[row, 0] = code
    return pairs, codes


def _weights_layout(table: Table, header: Row | None, classes: Classes) -> NumberLayout | None:
    """None for a file of labels."""
    count = len(classes)
    expected = f"a file name and {count} weights"
    if header is None:
        return NumberLayout(0, range(1, count + 1), count + 1, expected) if table.width > 2 else None
    name_column = table.column(header, NAME_HEADINGS) or 0
    headings = {column: cell for column, cell in enumerate(header.cells) if cell and column != name_column}
    by_class = sorted((code, column) for column, cell in headings.items() if (code := _code(cell, classes)) is not None)
    endings = {column: re.search(r"\d{1,6}$", cell) for column, cell in headings.items()}
    numbered = ((int(ending[0]), column) for column, ending in endings.items() if ending)
    by_number = sorted((ending, column) for ending, column in numbered if ending <= count)
    if [code for code, _ in by_class] == list(range(count)):
        columns = [column for _, column in by_class]
    elif [ending for ending, _ in by_number] in (list(range(count)), list(range(1, count + 1))):
        columns = [column for _, column in by_number]
    elif len(by_class) > 1:
        absent = [name for code, name in enumerate(classes.names) if code not in dict(by_class)]
        fault = f"has no column for {first_few(absent)}" if absent else "has two columns for one class"
        table.refuse(header.line, f"{fault}; expected {expected}, headed SCRIPT_TYPE1 to SCRIPT_TYPE{count}")
    elif len(headings) == count > 2 and not label_columns(header):
        columns = list(headings)
    else:
        return None
    return NumberLayout(name_column, columns, len(header.cells), expected)


def _code(heading: str, classes: Classes) -> int | None:
    numbered = re.fullmatch(r"script(?:type)?(\d{1,6})", heading_key(heading))
    return classes.code(numbered[1] if numbered else heading)


def _check_sums(table: Table, rows: NamedRows, weights: Floats, strict: bool) -> None:
    with np.errstate(over="ignore"):
        sums = weights.sum(axis=1)
    # The slack lets a sum of exactly 0.999 pass, whatever its rounding in binary.
    wrong = np.flatnonzero(abs(sums - 1) > TOLERANCE + 1e-12).tolist()
    if strict:
        for row in wrong:
            table.problem(rows.lines[row], f"the weights sum to {sums[row]:.6g}; expected 1")
    elif wrong:
        example = f"{table.where(rows.lines[wrong[0]])} sums to {sums[wrong[0]]:.6g}"
        table.findings.warn(
            f"{table.file}: the weights do not sum to 1 in {counted(len(wrong), 'row')} ({example}). "
            "Only their order counts."
        )


def _two_heaviest(weights: Floats) -> Ints:
    # A stable sort gives ties to the lower class number.
    order = np.argsort(-weights, axis=1, kind="stable")[:, :2]
    return np.where(np.take_along_axis(weights, order, axis=1) > 0, order, NO_ANSWER)
