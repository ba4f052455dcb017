"""Delimited text as people save it: any of several separators, quotes, titles, blank rows and padding."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import islice, takewhile
from operator import methodcaller
from typing import Any, NamedTuple, NoReturn

from evaluation.findings import Findings, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.names import EXTENSION, UNKNOWN, SampleIndex
from evaluation.formats.printed import is_printed_object
from evaluation.formats.text import cleaned

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SUFFIXES = (*TEXT_SUFFIXES, ".xlsx", ".json")
# Ties go to the first: a comma in a file with semicolons is a decimal comma.
DELIMITERS = "\t;,"
MOST_LINES = 2_000_000
MOST_LINE_CHARACTERS = 2_000_000
# In a workbook or a JSON file, where each cell becomes an object.
MOST_CONVERTED_CELLS = 10_000_000
# The head of a table decides its layout.
HEAD_LINES = 40
HEAD_CHARACTERS = 200_000
DECIMAL = re.compile(r"(?P<whole>-?\d{1,99}+)(?!$)(?:[.,](?P<fraction>\d++))?(?P<exponent>[eE]\+\d\d)?")
ONE_DECIMAL_MARK = "expected one decimal mark throughout, and no thousands separator"
NAME_HEADINGS = (
    *("filename", "id", "file", "image", "imagename", "imageid", "imagefile", "sample", "sampleid", "samplename"),
    *("testsample", "testsamplename", "path", "name"),
)


class Row(NamedTuple):
    """`line` counts from 1. `end` is the row's last line, since a quoted cell may span several."""

    line: int
    end: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Body(NamedTuple):
    """A table's header, if it has one, and how many lines come before its data."""

    header: Row | None
    start: int


class Table:
    """Rows of cells. `where` names a line's place in the file as it was sent, and `head` holds the first rows."""

    # Whether the header was made up, for a JSON object keyed by sample.
    is_keyed = False

    def __init__(
        self,
        file: InputFile,
        findings: Findings,
        delimiters: str = DELIMITERS,
        *,
        drop_margin: bool = False,
        where: Callable[[int], str] = "line {}".format,
    ) -> None:
        self.file, self.findings, self.where = file.name, findings, where
        self.lines = lines_of(file, findings)
        self.line_count = len(self.lines) - (not self.lines[-1])
        first_lines = _first_lines(self.lines)
        self.delimiter = delimiters if len(delimiters) == 1 else _likeliest_delimiter(first_lines, delimiters)
        findings.add_to_total("total_cells", sum(map(methodcaller("count", self.delimiter), self.lines)), file.name)
        self.head = list(takewhile(lambda row: row.line <= len(first_lines), self.rows()))
        if drop_margin and (margin := _margin(self.head)):
            cells = re.compile(rf'^(?:[\d" ]*+{re.escape(self.delimiter)}){{{margin}}}')
            self.lines = [cells.sub("", line, count=1) for line in self.lines]
            self.head = [row._replace(cells=row.cells[margin:]) for row in self.head]

    @cached_property
    def width(self) -> int:
        return _usual_width([row.cells for row in self.head])[0]

    @property
    def lists_files(self) -> bool:
        """Whether samples are named as files, so that a row which starts otherwise may be a title or a header."""
        return bool(self.head) and is_file_name(self.head[-1].cells[0])

    def rows(self, start: int = 0) -> Iterator[Row]:
        """The rows after `start` lines that are not blank, with cells stripped and trailing empty ones dropped."""
        return (Row(line, end, cells) for line, end, raw in self.split(start) if (cells := trimmed(raw)))

    def split(self, start: int) -> Iterator[tuple[int, int, list[str]]]:
        """As `rows`, but with blank rows and padding left in, which is faster."""
        # The csv module refuses spaces after a closing quote.
        padding = rf"[^\S{self.delimiter}]++(?={re.escape(self.delimiter)}|$)"
        is_padded, quoted_cell = re.compile(f'"{padding}').search, re.compile(f'("[^"]*+")(?:{padding})?')
        lines = (quoted_cell.sub(r"\1", line) if is_padded(line) else line for line in islice(self.lines, start, None))
        reader = csv.reader(map("{}\n".format, lines), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        end = start
        try:
            for cells in reader:
                line, end = end + 1, start + reader.line_num
                yield line, end, cells
        except csv.Error as error:
            advice = 'a cell that opens with " must close with ", and a " inside it is written ""'
            self.refuse(end + 1, f"cannot be split into cells ({error}); {advice}")

    def body(
        self, index: SampleIndex | None, is_header: Callable[[Row], bool], is_data: Callable[[Row], bool]
    ) -> Body | None:
        """Find where the data starts, or None if nothing looks like a table. A row that names a sample is data.

        A header that `is_header` knows may stand under any title. Otherwise the first row of full width is the
        header, unless `is_data` holds for it.
        """
        for row in takewhile(lambda row: not names_sample(row.cells[0], index), self.head):
            # A data frame with no names for its columns numbers them.
            if is_header(row) or (row.cells[0] == "0" and counts_up(row.cells) and self.lists_files):
                return Body(row, row.end)
        for row in self.head:
            if names_sample(row.cells[0], index) or is_file_name(row.cells[0]) or is_data(row):
                return Body(None, row.line - 1)
            if len(row.cells) >= self.width > 1:
                return Body(row, row.end)
        return None

    def column(self, header: Row, headings: Sequence[str]) -> int | None:
        """The column under the first of these headings that the header has."""
        keys = [heading_key(cell) for cell in header.cells]
        found = next((key for key in map(heading_key, headings) if key and key in keys), None)
        if found and keys.count(found) > 1:
            self.refuse(header.line, f"has two columns headed {quoted(header.cells[keys.index(found)])}; expected one")
        return keys.index(found) if found else None

    def problem(self, line: int, message: str) -> None:
        self.findings.problem(self.file, self.where(line), message)

    def refuse(self, line: int, message: str) -> NoReturn:
        self.findings.refuse(self.file, self.where(line), message)


class UnquotedTable(Table):
    """A quotation mark is text. With no header, so is all that follows the first separator of a line."""

    def __init__(self, file: InputFile, findings: Findings, delimiter: str, *, has_header: bool) -> None:
        self._most_splits = -1 if has_header else 1
        super().__init__(file, findings, delimiter)

    def split(self, start: int) -> Iterator[tuple[int, int, list[str]]]:
        lines = enumerate(islice(self.lines, start, None), start + 1)
        return ((number, number, line.lstrip(" ").split(self.delimiter, self._most_splits)) for number, line in lines)


def lines_of(file: InputFile, findings: Findings) -> list[str]:
    lines = file.text().split("\n", MOST_LINES)
    if len(lines) > MOST_LINES and lines[-1]:
        findings.refuse(file.name, "", f"has too many lines; the limit is {MOST_LINES:,}")
    findings.add_to_total("total_records", len(lines) - (not lines[-1]), file.name)
    if max(map(len, lines)) > MOST_LINE_CHARACTERS:
        findings.refuse(file.name, "", f"has too long a line; the limit is {MOST_LINE_CHARACTERS:,} characters")
    return lines


@lru_cache(maxsize=4096)
def heading_key(text: str) -> str:
    """Headings and class names ignore case, spaces, `_` and `-`. NumPy puts `#` before a header."""
    return re.sub(r"^#|[\s_<>-]", "", cleaned(text).casefold())


def names_sample(cell: str, index: SampleIndex | None) -> bool:
    # "N/A" fills the corner of a matrix, and is not the path of a sample "a".
    if index is None or cell.upper() in ("", "N/A"):
        return False
    return bool(index.find([whole_number_plain(cell)])[0] != UNKNOWN)


def is_file_name(cell: str) -> bool:
    return EXTENSION.search(cell.lower()) is not None


def counts_up(cells: Sequence[str]) -> bool:
    """Whether these are the row or column numbers that a data frame writes, from 0 or from 1."""
    return len(cells) > 1 and any(
        all(cell == str(position) for position, cell in enumerate(cells, first)) for first in (0, 1)
    )


def whole_number_plain(cell: str) -> str:
    """Spreadsheets and data frames write 7 as 7.0 or 7,0, and NumPy as 7.000e+00. R writes 100000 as 1e+05."""
    if not (match := DECIMAL.fullmatch(cell)):
        return cell
    if not match["exponent"]:
        return cell if match["fraction"].strip("0") else match["whole"]
    value = Decimal(cell.replace(",", "."))
    return str(int(value)) if value == int(value) else cell


def shown(cell: str) -> str:
    """A cell for a message, with the likely cause if it is in typographic quotes or was printed by Python."""
    if not cell:
        return "nothing"
    if is_printed_object(cell):
        return f"{quoted(cell)} (a printed Python object)"
    return quoted(cell) + (" (in typographic quotes)" if is_typographic(cell) else "")


def is_typographic(cell: str) -> bool:
    return cell.startswith(("“", "”", "„", "‘"))


def _margin(head: list[Row]) -> int:
    """How many columns stand left of the table: empty ones, or a data frame's row numbers before file names."""
    if not head or head[0].cells[0]:
        return 0
    if head[1:] and all(row.cells[0].isdecimal() and is_file_name(row.cell(1)) for row in head[1:]):
        return 1
    return min(next(column for column, cell in enumerate(row.cells) if cell) for row in head)


def trimmed(raw: list[str]) -> list[str]:
    cells = list(map(str.strip, raw))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _first_lines(lines: list[str]) -> list[str]:
    filled = characters = 0
    for count, line in enumerate(lines, 1):
        filled += bool(line.strip(DELIMITERS + " "))
        characters += len(line)
        if filled >= HEAD_LINES or (filled > 3 and characters > HEAD_CHARACTERS):
            return lines[:count]
    return lines


def _likeliest_delimiter(lines: list[str], delimiters: str) -> str:
    """The one that splits the most lines into equally many cells. A space is only ever the last resort."""
    unquoted = [re.sub(r'"[^"]*+"', "_", line) for line in lines]

    def agreeing_rows(delimiter: str) -> int:
        rows = (trimmed(line.split(delimiter)) for line in unquoted if delimiter in line)
        # In "a,<tab>1" the tab is padding.
        return _usual_width([cells for cells in rows if cells and not cells[0].endswith(tuple(delimiters))])[1]

    agreement = {delimiter: agreeing_rows(delimiter) for delimiter in delimiters.strip(" ")}
    best = max(agreement, key=agreement.__getitem__)
    return " " if " " in delimiters and not agreement[best] else best


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it. Ties go to later rows: titles are first."""
    widths = Counter(len(cells) for cells in reversed(rows) if len(cells) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def write_table(rows: Iterable[Iterable[object]], *, lineterminator: str = "\n", **dialect: Any) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator=lineterminator, **dialect).writerows(rows)
    return text.getvalue().encode()
