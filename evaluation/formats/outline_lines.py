"""Per-image text files whose lines hold any number of points and then a text, as in Total-Text and CTW1500."""

import re
from collections.abc import Iterator

import msgspec

from evaluation.findings import Findings
from evaluation.formats.coordinate_lines import check_marks, common_padding, with_points
from evaluation.formats.files import InputFile
from evaluation.formats.json_points import NUMBERS
from evaluation.formats.table import DELIMITERS, lines_of

NUMBER = r"[-+]?(?:[0-9]++{mark}?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
# Adding each line's points to the upload's total would slow reading down.
POINTS_A_CHECK = 10_000
HEADER = re.compile(r"[\W_]*x_?([01])\W+y_?\1\W", re.IGNORECASE)
DECIMAL_CELL = re.compile(r"(?<!\d)\d++[.,]\d++(?= *+[;\t])")
THOUSANDS = re.compile(r"[1-9][.,]\d{3}")

# The coordinates; the text as written; and the text as one or two numbers, if it is nothing else.
Cut = tuple[list[float], str, list[float]]


class _Style:
    """A decimal mark, and what stands between x and y and after y."""

    def __init__(self, mark: str, between: str, after: str) -> None:
        self.number = re.compile(NUMBER.format(mark=mark))
        cell = f'(?:{self.number.pattern}|"{self.number.pattern}")'
        self.points = re.compile(f"(?:{cell}{between}{cell}(?:{after}))*+")
        self.last_cells = re.compile(f"{cell}(?:{between}{cell})?")


STYLES = (
    _Style(r"\.", r"\s*+,\s*+", r"\s*+,\s*+"),
    _Style("[.,]", r" *+[;\t] *+", r" *+[;\t] *+|,(?!\d)"),
    _Style(r"\.", " ++", r" *+[,;\t] *+| ++"),
)


def read_outlines(file: InputFile, findings: Findings, *, needs_text: bool) -> Iterator[tuple[int, Cut]]:
    """Each line's number from 1, and its parts. The coordinates are the longest even run that leaves a cell."""
    numbered = enumerate(map(_stripped, lines_of(file, findings)), 1)
    lines = {number: line for number, line in numbered if line.strip(DELIMITERS + " ")}
    is_padded = not needs_text or _is_padded(list(lines.values()))
    padding = 0 if is_padded else common_padding(list(lines.values()))
    marks: set[str] = set()
    points = 0
    for position, (number, written) in enumerate(lines.items()):
        if position or not HEADER.match(written):
            line = written.rstrip(DELIMITERS + " ") if is_padded else written
            coordinates, text, as_numbers = _cut_plain(line) or _cut(line, marks)
            points += (len(coordinates) + len(as_numbers)) // 2
            if points > POINTS_A_CHECK:
                findings.add_to_total("total_points", points, file.name)
                points = 0
            yield number, (coordinates, text[: -padding or None].strip(), as_numbers)
    findings.add_to_total("total_points", points, file.name)
    check_marks(file.name, marks, findings)
    if marks:
        _check_thousands(file, lines, findings)


def _check_thousands(file: InputFile, lines: dict[int, str], findings: Findings) -> None:
    """If 1.102 and its like are the only numbers with a mark, a spreadsheet has grouped their digits."""
    cells = [(number, cell) for number, line in lines.items() for cell in DECIMAL_CELL.findall(line)]
    if cells and all(THOUSANDS.fullmatch(cell) for _, cell in cells):
        number, cell = cells[0]
        findings.problem(file.name, f"line {number}", f"found {cell}; expected numbers without a thousands separator")


def _stripped(line: str) -> str:
    """Between tabs, a last tab leaves an empty text."""
    return line.lstrip() if "\t" in (bare := line.strip()) else bare


def _is_padded(lines: list[str]) -> bool:
    """A spreadsheet fills each row with empty cells to the length of the longest. A word may end in a comma too."""
    ends = [line[-2:] for line in lines if line[-1] in DELIMITERS and not line[-2].isdigit()]
    is_likely = len(lines) > 2 or (len(lines) == 2 and any(end[0] == end[1] for end in ends))
    return bool(ends) and is_likely and len({line.count(ends[0][1]) for line in lines}) == 1


def _cut_plain(line: str) -> Cut | None:
    """As `_cut`, many times faster, for the usual line, whose numbers would be valid in a JSON list."""
    start, _, text = line.rpartition(",")
    try:
        if not text[-1:].isdigit():
            numbers = NUMBERS.decode(f"[{start}]")
            return (numbers, text, []) if numbers and len(numbers) % 2 == 0 else None
        numbers = NUMBERS.decode(f"[{line}]")
    except msgspec.DecodeError:
        return None
    if len(numbers) % 2:
        return numbers[:-1], text, numbers[-1:]
    return numbers[:-2], f"{start.rpartition(',')[2]},{text}", numbers[-2:]


def _cut(line: str, marks: set[str]) -> Cut:
    ends = [found.end() if (found := style.points.match(line)) else 0 for style in STYLES]
    end = max(ends)
    style, text = STYLES[ends.index(end)], line[end:].strip()

    def numbers(part: str) -> list[float]:
        return list(map(float, with_points(style.number.findall(part), marks)))

    return numbers(line[:end].rstrip(",")), text, numbers(text) if style.last_cells.fullmatch(text) else []
