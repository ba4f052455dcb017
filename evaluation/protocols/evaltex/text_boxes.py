"""ICDAR 2013 text files: `left, top, right, bottom[, "text"]`, with inclusive corners."""

import re
from itertools import dropwhile

from evaluation.findings import Findings, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.per_image import numbered_lines, sample_name
from evaluation.limits import Limits
from evaluation.protocols.evaltex.box_rules import check_count, check_extent, checked_text, coordinates
from evaluation.protocols.evaltex.layout import REJECTED_TEXT, Picture

SIDES = ("left", "top", "right", "bottom")
EXPECTED = 'expected left, top, right, bottom and optionally "text"'
SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")
# Where semicolons or tabs part the four numbers, a comma is a decimal mark.
COLUMNS = re.compile(r"(?:[-+]?\d+(?:[.,]\d+)? *(?:[;\t] *|$)){4}")
MORE_CORNERS = re.compile(r"(?:[-+]?\d[\d.eE+-]*(?:[,;\s]+|$)){4}")
QUOTED_NUMBER = re.compile(r'(?<![^,;\t])" *+([-+]?[\d.]++) *+"(?![^,;\t])')
# Spreadsheets wrap a quoted text in more quotes.
QUOTED_TEXT = re.compile(r'["“„](?: *"")?(.*?)(?:(?<!\\)"")?["”“]')
ESCAPE = re.compile(r'\\(["\\])')
FOUR_NUMBERS = re.compile(r'\b\d++(?:\.\d++)?(?:[",;\s]++-?\d++(?:\.\d++)?){3}')
NAMES_A_WIDTH = re.compile(r"\b(w|width)\W+(h|height)\b", re.IGNORECASE)


def read_text_boxes(file: InputFile, limits: Limits, most: int | None, findings: Findings) -> Picture:
    picture = Picture(sample_name(file), (file.name, ""))
    lines = numbered_lines(file)
    for number, line in list(dropwhile(lambda numbered: _is_heading(numbered[1]), lines)) or lines:
        try:
            _add_line(picture, line, limits)
        except ValueError as error:
            findings.problem(file.name, f"line {number}", str(error))
        check_count(picture, most, findings)
    return picture


def _is_heading(line: str) -> bool:
    """A title or header, unless it could be a box, or says that the boxes are given in another way."""
    words = line.lstrip('",;#/ \t')
    if words and not words[0].isalpha():
        return False
    return not (FOUR_NUMBERS.search(line) or NAMES_A_WIDTH.search(line))


def _add_line(picture: Picture, line: str, limits: Limits) -> None:
    if columns := COLUMNS.match(line):
        line = columns[0].replace(",", ".") + line[columns.end() :]
    fields = SEPARATOR.split(QUOTED_NUMBER.sub(r"\1", line).rstrip(",; \t"), maxsplit=4)
    if fields == [""] or (not picture.boxes and tuple(map(str.lower, fields)) == SIDES):
        return
    if len(fields) < 4:
        raise ValueError(f"found {quoted(line)}; {EXPECTED}")
    left, top, right, bottom = coordinates(dict(zip(SIDES, fields, strict=False)), SIDES)
    text = "".join(fields[4:])
    if MORE_CORNERS.match(text):
        raise ValueError(f"found 8 numbers or more, as in ICDAR 2015's four corners; {EXPECTED}")
    check_extent(right - left + 1, bottom - top + 1, f"; {EXPECTED}, not a width and a height")
    if inner := QUOTED_TEXT.fullmatch(text):
        text = ESCAPE.sub(r"\1", inner[1])
    text = checked_text(text, limits)
    picture.add((left, top, right + 1, bottom + 1), text, text == REJECTED_TEXT)
