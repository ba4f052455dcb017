"""Reads the sheets of an .xlsx workbook. calamine builds each sheet whole, so its size is checked first."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from xml.parsers import expat
from zipfile import ZipFile, ZipInfo

from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from evaluation.findings import Findings, printable, quoted, refuse
from evaluation.formats import file_kinds, zips
from evaluation.formats.files import InputFile
from evaluation.formats.table import MOST_CONVERTED_CELLS

MOST_SHEETS = 100
MOST_TAGS = 8 * MOST_CONVERTED_CELLS
CELL_NAME = re.compile(r"([A-Za-z]{1,3})([0-9]{1,7})")
TOO_LARGE = f"the limit is {MOST_CONVERTED_CELLS:,} cells, empty ones included; clear stray cells, or save it as CSV"


class Sheet(NamedTuple):
    name: str
    first_row: int
    rows: Iterator[list[str]]


def read_sheets(file: InputFile) -> list[Sheet]:
    """The visible sheets that hold anything. Raises Refusal."""
    try:
        workbook = CalamineWorkbook.from_filelike(_checked_copy(file))
        if len(workbook.sheets_metadata) > MOST_SHEETS:
            refuse(file.name, "", f"has {len(workbook.sheets_metadata):,} sheets; the limit is {MOST_SHEETS}")
        sheets, cells = [], 0
        for position, about in enumerate(workbook.sheets_metadata):
            if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
                continue
            sheet = workbook.get_sheet_by_index(position, load_merged_cells=False)
            cells += sheet.height * sheet.width
            if cells > MOST_CONVERTED_CELLS:
                refuse(file.name, "", f"has {cells:,} cells or more in its sheets; {TOO_LARGE}")
            if sheet.start:
                rows = sheet.to_python(preserve_errors=True)
                sheets.append(Sheet(about.name, sheet.start[0] + 1, (list(map(_as_text, row)) for row in rows)))
        return sheets
    except (CalamineError, expat.ExpatError, ValueError, OverflowError) as error:
        refuse(file.name, "", f"cannot be read as a workbook ({printable(str(error)[:200])}); save it again, or as CSV")


def _checked_copy(file: InputFile) -> io.BytesIO:
    """A new zip of the XML parts, so that calamine sees nothing but what was checked."""
    if not file_kinds.ZIP.match(packed := file.read()):
        refuse(file.name, "", "is named as a workbook, but is none, or has a password; if it is text, name it .csv")
    members = zips.read_members(file.name, io.BytesIO(packed), file.unpacked, Findings())
    parts = {member.name: member for member in members if member.name.lower().endswith((".xml", ".rels"))}
    copy, tags = io.BytesIO(), 0
    uses: Counter[int] = Counter()
    string_tables = []
    with ZipFile(copy, "w") as archive:
        for name, member in parts.items():
            data = member.read()
            tags += data.count(b"<")
            if tags > MOST_TAGS:
                refuse(file.name, "", f"is too large; {TOO_LARGE}")
            survey = _Survey(data)
            if survey.height * survey.width > MOST_CONVERTED_CELLS:
                refuse(
                    file.name, "", f"has a sheet of {survey.height:,} rows and {survey.width:,} columns; {TOO_LARGE}"
                )
            uses.update(survey.string_uses)
            string_tables.append(survey.string_sizes)
            archive.writestr(ZipInfo(name), data)
    # A text is stored once, but copied into each cell that shows it.
    file.unpacked.add(sum(size * uses[index] for sizes in string_tables for index, size in enumerate(sizes)))
    copy.seek(0)
    return copy


class _Survey:
    """How far the filled cells of an XML part reach, and the shared texts that it holds or uses."""

    def __init__(self, data: bytes) -> None:
        self.height = self.width = 0
        self.string_sizes: list[int] = []
        self.string_uses: Counter[int] = Counter()
        self._row = self._column = self._cell_row = 0
        self._is_shared = False
        self._text: list[str] = []
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text.append
        parser.StartDoctypeDeclHandler = self._doctype
        parser.Parse(data, True)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        match tag.rpartition(":")[2]:
            case "c":
                self._cell_row, self._column = self._row, self._column + 1
                self._is_shared = attributes.get("t") == "s"
                if name := attributes.get("r"):
                    if not (parts := CELL_NAME.fullmatch(name)):
                        raise ValueError(f"a cell is named {quoted(name)}")
                    self._cell_row, self._column = int(parts[2]), _column_number(parts[1])
            case "v" | "is":
                self.height, self.width = max(self.height, self._cell_row), max(self.width, self._column)
                self._text.clear()
            case "row":
                self._row, self._column = int(attributes.get("r") or self._row + 1), 0
            case "si":
                self._text.clear()

    def _end(self, tag: str) -> None:
        match tag.rpartition(":")[2]:
            case "v" if self._is_shared:
                self.string_uses[int("".join(self._text) or 0)] += 1
            case "si":
                self.string_sizes.append(sum(map(len, self._text)))

    def _doctype(self, *_: object) -> None:
        raise ValueError("it has a DOCTYPE, and entities are never expanded")


@lru_cache(maxsize=4096)
def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _as_text(cell: object) -> str:
    """As a spreadsheet would write it to CSV. It holds every number as a float."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, bool):
        return str(cell).upper()
    return cell.value if isinstance(cell, CellError) else str(cell)
