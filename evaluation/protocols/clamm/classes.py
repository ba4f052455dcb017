"""CLaMM's classes, by number or by name, and the truth that assigns them."""

import re
from collections.abc import Sequence

import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import Findings, counted, first_few
from evaluation.formats.files import InputFile
from evaluation.formats.table import DELIMITERS, NAME_HEADINGS, Body, Row, Table, heading_key, shown
from evaluation.formats.table_files import tables_with_rows
from evaluation.formats.table_numbers import number
from evaluation.formats.table_pairs import Pairs
from evaluation.labels.labelling import LABEL_HEADINGS, LabelTruth

DEFAULT_CLASSES = (
    *("Caroline", "Cursiva", "Humanistic", "Humanistic Cursive", "Hybrida", "Uncial", "Praegothica"),
    *("Southern Textualis", "Half-Uncial", "Semihybrida", "Semitextualis", "Textualis"),
)
NUMBER_AND_NAME = re.compile(r"(\d{1,6})[\s_.:-]+(\D+)")
NO_SECOND_LABEL = ("", "0", "-", "na", "n/a", "nan", "none")


class ClammTruth(LabelTruth, kw_only=True):
    """An image with one label has it in `second_codes` too."""

    second_codes: Ints


class Classes:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._by_key = {heading_key(name): code for code, name in enumerate(names)}

    def __len__(self) -> int:
        return len(self.names)

    def code(self, cell: str) -> int | None:
        """The position of a class given as `3`, `Humanistic` or `3_Humanistic`."""
        if (value := number(cell)) is not None and value.is_integer() and 1 <= value <= len(self):
            return self._by_key.get(cell, int(value) - 1)
        if both := NUMBER_AND_NAME.fullmatch(cell):
            by_number = self.code(both[1])
            agreed = by_number if self._by_key.get(heading_key(both[2]), by_number) == by_number else None
            return self._by_key.get(heading_key(cell), agreed)
        return self._by_key.get(cell if value is not None else heading_key(cell))

    def complaint(self, cell: str) -> str:
        expected = f"a class number from 1 to {len(self)}, or a name ({first_few(self.names)})"
        cause = ""
        if number(cell) == 0:
            cause = "; classes count from 1"
        elif (both := NUMBER_AND_NAME.fullmatch(cell)) and (code := self.code(both[2])) is not None:
            cause = f"; this task numbers its classes differently, and {self.names[code]} is {code + 1}"
        return f"found {shown(cell)}; expected {expected}{cause}"


def is_header(row: Row) -> bool:
    return len(row.cells) > 1 and any(heading_key(cell) in NAME_HEADINGS for cell in row.cells)


def label_columns(header: Row) -> list[int]:
    keys = [heading_key(cell) for cell in header.cells]
    by_script = [column for column, key in enumerate(keys) if key.startswith("script")]
    by_label = [column for column, key in enumerate(keys) if key.rstrip("12") in LABEL_HEADINGS]
    return sorted(by_script or by_label, key=keys.__getitem__)


def read_truth(files: Sequence[InputFile], classes: Classes, most_labels: int, findings: Findings) -> ClammTruth:
    pairs = Pairs()
    expected = "a file name and " + ("one class" if most_labels == 1 else "one or two classes")

    def find_body(table: Table) -> Body | None:
        def is_data(row: Row) -> bool:
            return classes.code(row.cell(1)) is not None if table.lists_files else bool(row.cell(1))

        return table.body(None, lambda row: is_header(row) and bool(label_columns(row)), is_data)

    for table, (header, start) in tables_with_rows(files, findings, DELIMITERS + " ", find_body, expected):
        name_column = (table.column(header, NAME_HEADINGS) or 0) if header else 0
        columns = label_columns(header) if header else []
        if header and not columns and (len(header.cells) > 2 or name_column):
            found = f"has the columns {first_few(header.cells, 6)}"
            table.refuse(
                header.line, f'{found}; expected "FILENAME", and labels under headings that start with "SCRIPT"'
            )
        for row in table.rows(start):
            if header and len(row.cells) > len(header.cells):
                table.problem(row.line, f"found {len(row.cells)} cells; the header has {len(header.cells)}")
            first, *others = [row.cell(column) for column in columns] or row.cells[1:] or [""]
            if len(others) + 1 == len(classes) > 2:
                table.refuse(row.line, f"found a value for each class, as in a belonging matrix; expected {expected}")
            cells = [first, *(cell for cell in others if cell.lower() not in NO_SECOND_LABEL)]
            pairs.add(table, row.line, row.cell(name_column))
            pairs.values.append(_codes(table, row.line, cells, classes, most_labels))
    pairs = pairs.sorted(findings)
    first, second = np.array([(codes[0], codes[-1]) for codes in pairs.values], dtype=np.int64).T
    return ClammTruth(samples=pairs.names, classes=classes.names, codes=first, second_codes=second)


def _codes(table: Table, line: int, cells: list[str], classes: Classes, most_labels: int) -> list[int]:
    codes = []
    for cell in dict.fromkeys(cells):
        code = classes.code(cell)
        if code is None:
            table.problem(line, classes.complaint(cell))
            break
        if code not in codes:
            codes.append(code)
    if len(codes) > most_labels:
        cause = "; this may be the truth of the fuzzy task" if len(codes) == 2 else ""
        table.problem(line, f"found {counted(len(codes), 'label')}; expected at most {most_labels}{cause}")
    return codes
