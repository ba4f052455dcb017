"""Per-image text files whose lines hold some numbers and then a text, as in ICDAR 2013 and 2015.

The text is the rest of the line, and may hold the separator without quotes. So these files are no CSV, unless a
header says otherwise.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from math import isfinite

from evaluation.findings import Findings, counted, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.table import (
    DELIMITERS,
    NAME_HEADINGS,
    ONE_DECIMAL_MARK,
    Table,
    heading_key,
    is_typographic,
    lines_of,
)

# A number and a separator. Between semicolons or tabs a comma is a decimal mark, but "1,290" may be a thousand.
STYLES = (
    (r'"[^"]*+"|[^;"\s]++', r" *+[;\t] *+"),
    (r'"(?:[^",]|,(?!\d{3}"))*+"|[^,;"\s]++', r"\s*+,\s*+"),
    (r'"[^",]*+"|[^,;"\s]++', r"\s++"),
)
BEFORE_TEXT = r"\s*+[,;]\s*+|\s++(?=\D)"
SEPARATOR = re.compile(r"\s*+[,;]\s*+|\s++")
LIKE_A_BOX = re.compile(r'\b\d++(?:\.\d++)?(?:[",;\s]++-?\d++(?:\.\d++)?){2}|^\W*+(nan|inf|infinity)\b', re.IGNORECASE)
NAMES_A_WIDTH = re.compile(r"(?<![a-z])(w|width)\W.{0,20}(?<![a-z])(h|height)\b", re.IGNORECASE)
LONGEST_HEADING = 1_000
INDEX_HEADINGS = ("", "index", "unnamed:0", *NAME_HEADINGS)
SYNONYMS = {"score": "confidence", "conf": "confidence", "transcription": "text", "word": "text", "label": "text"}
UNREADABLE_MARK = re.compile(r'["“„, ]*+###["”“,;\s]*+')
DOUBLED_QUOTES = re.compile(r'(?:[^"\\]|"")*+')
ESCAPE = re.compile(r'\\(["\\])')

# A line's number from 1, its numbers, and its text in any quotes, or None if the line ends with its last number.
Line = tuple[int, list[float], str | None]


@dataclass(frozen=True)
class CoordinateLines:
    """`headers` are the ways in which a header may name the numbers. Messages use the first, and `expected`."""

    headers: Sequence[Sequence[str]]
    expected: str

    def read(self, file: InputFile, findings: Findings) -> Iterator[Line]:
        """Lines with problems are reported and left out."""
        numbered = enumerate(map(str.strip, lines_of(file, findings)), 1)
        lines = [(number, line) for number, line in numbered if line.strip(DELIMITERS + " ")]
        headings = []
        for number, line in takewhile(lambda numbered: _is_heading(numbered[1]), lines):
            # Telling a title from a box takes many times as long as reading a box.
            findings.add_to_total("total_characters", len(line), file.name)
            headings.append((number, line))
        keys = _heading_keys(headings[-1][1]) if headings else []
        columns = self._columns(keys)
        if columns and [column for column in columns if column is not None] != list(range(len(keys))):
            yield from self._under_header(Table(file, findings, DELIMITERS + " "), headings[-1][0], columns)
            return
        if not columns and len(keys) > self._width and keys[0] in INDEX_HEADINGS:
            findings.problem(file.name, f"line {headings[-1][0]}", f"has other columns; expected {self.expected}")
            return
        # In a file of nothing but words, such as an error message, they are faults and not a title.
        lines = lines[len(headings) :] if columns or len(headings) < len(lines) else lines
        padding = common_padding([line for _, line in lines])
        marks: set[str] = set()
        for number, line in lines:
            if parsed := self._parsed(line[:-padding] if padding else line, marks):
                yield number, *parsed
            elif NAMES_A_WIDTH.search(line[:LONGEST_HEADING]):
                self.report(file.name, number, f"found {quoted(line)}, which gives a width and a height", findings)
            else:
                self.report(file.name, number, self._fault(self._cells(line)) if findings.room else "", findings)
        check_marks(file.name, marks, findings)

    def report(self, file: str, line: int, found: str, findings: Findings) -> None:
        findings.problem(file, f"line {line}", f"{found}; expected {self.expected}")

    @cached_property
    def _width(self) -> int:
        return len(self.headers[0])

    @cached_property
    def _patterns(self) -> list[re.Pattern[str]]:
        return [
            re.compile(f"(?:{separator})".join([f"({cell})"] * self._width) + f"(?:(?:{separator}|{BEFORE_TEXT})(.*))?")
            for cell, separator in STYLES
        ]

    def _splits(self, line: str, marks: set[str]) -> Iterator[Sequence[str]]:
        """The ways to cut a line into numbers and a text, other than at plain commas."""
        for pattern in self._patterns:
            if match := pattern.fullmatch(line):
                *numbers, text = match.groups()
                yield [*with_points(numbers, marks), *([] if text is None else [text])]

    def _parsed(self, line: str, marks: set[str]) -> tuple[list[float], str | None] | None:
        width = self._width
        cells: Sequence[str] = line.split(",", width)
        if len(numbers := _finite(cells[:width])) < width:
            cells = next((cut for cut in self._splits(line, marks) if _finite(cut[:width])), ())
            numbers = _finite(cells[:width])
        return (numbers, cells[width].strip() if len(cells) > width else None) if numbers else None

    def _cells(self, line: str) -> Sequence[str]:
        """The cut that gets furthest, to explain a line that none fits."""
        cuts = [line.split(",", self._width), *self._splits(line, set()), SEPARATOR.split(line, self._width)]
        return max(cuts, key=lambda cells: len(list(takewhile(lambda cell: _finite([cell]), cells))))

    def _fault(self, cells: Sequence[str]) -> str:
        for name, cell in zip(self.headers[0], cells, strict=False):
            if not _finite([cell]):
                cause = " (in typographic quotes)" if is_typographic(cell.strip()) else ""
                return f"{name} is {quoted(cell.strip())}{cause}, which is not a finite number"
        if len(cells) >= self._width:
            return "found numbers with unlike separators between them, or with a space inside one"
        return f"found only {counted(len(cells), 'number')}"

    def _columns(self, keys: list[str]) -> list[int | None]:
        """The column of each number and then of the text, if a header names the numbers."""
        for header in self.headers:
            if set(header) <= set(keys):
                return [*map(keys.index, header), keys.index("text") if "text" in keys else None]
        return []

    def _under_header(self, table: Table, header_line: int, columns: list[int | None]) -> Iterator[Line]:
        *numbers, text = columns
        marks: set[str] = set()
        for row in table.rows(header_line):
            cells = with_points([row.cell(column or 0) for column in numbers], marks)
            if values := _finite(cells):
                yield row.line, values, None if text is None else _in_quotes(row.cell(text))
            else:
                self.report(table.file, row.line, self._fault(cells), table.findings)
        check_marks(table.file, marks, table.findings)


def _is_heading(line: str) -> bool:
    """A title or header, unless it could be a box, or says that the boxes are given in another way."""
    if len(line) > LONGEST_HEADING or not line.lstrip('",;#/= \t-')[:1].isalpha():
        return False
    return not (LIKE_A_BOX.search(line) or NAMES_A_WIDTH.search(line))


def _heading_keys(line: str) -> list[str]:
    line = line.replace('"', "").removeprefix("#").strip().rstrip(DELIMITERS + " ")
    cells = re.split(f"[{DELIMITERS}]" if re.search(f"[{DELIMITERS}]", line) else " +", line)
    return [SYNONYMS.get(key, key) for key in map(heading_key, cells)]


def common_padding(lines: list[str]) -> int:
    """How many empty cells end every line. In a file of one or two lines, a single comma may be part of the text."""
    if not lines or not all(line.endswith((",", ";")) for line in lines):
        return 0
    count = min(len(line) - len(line.rstrip(",;")) for line in lines)
    return count if count > 1 or len(lines) > 2 else 0


def with_points(cells: Sequence[str], marks: set[str]) -> list[str]:
    """Adds the decimal marks that the cells had to `marks`."""
    marks.update({".", ","}.intersection("".join(cells)))
    return [cell.strip('"').replace(",", ".") for cell in cells]


def check_marks(file: str, marks: set[str], findings: Findings) -> None:
    if len(marks) > 1:
        findings.problem(file, "", f"has both points and commas in its numbers; {ONE_DECIMAL_MARK}")


def _finite(cells: Sequence[str]) -> list[float]:
    """Empty unless all are finite numbers."""
    try:
        numbers = list(map(float, cells))
    except ValueError:
        return []
    return numbers if isfinite(sum(numbers)) else []


def _in_quotes(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def unquoted(text: str) -> str:
    if "###" in text and UNREADABLE_MARK.fullmatch(text):
        return "###"
    if len(text) < 2 or text[0] != '"' or text[-1] != '"':
        return text
    # A spreadsheet doubles the quotes inside, where ICDAR escapes them.
    inner = text[1:-1]
    if '"' not in inner and "\\" not in inner:
        return inner
    return inner.replace('""', '"') if DOUBLED_QUOTES.fullmatch(inner) else ESCAPE.sub(r"\1", inner)
