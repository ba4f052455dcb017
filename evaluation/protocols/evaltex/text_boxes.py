"""ICDAR 2013 text files: `left, top, right, bottom[, "text"]`, with inclusive corners."""

import re

from evaluation.formats.coordinate_lines import CoordinateLines, unquoted
from evaluation.formats.files import InputFile
from evaluation.formats.per_image import sample_name
from evaluation.protocols.evaltex.box_rules import Checks, check_extent, check_range
from evaluation.protocols.evaltex.layout import REJECTED_TEXT, Picture

SIDES = ("left", "top", "right", "bottom")
OTHER_NAMINGS = ("xmin ymin xmax ymax", "minx miny maxx maxy", "x0 y0 x1 y1", "x1 y1 x2 y2", "l t r b")
LINES = CoordinateLines([SIDES, *map(str.split, OTHER_NAMINGS)], 'left, top, right, bottom and optionally "text"')
MORE_CORNERS = re.compile(r"(?:[-+]?\d[\d.eE+-]*+(?:[,;\s]++|$)){4}")


def read_text_boxes(file: InputFile, checks: Checks) -> Picture:
    picture = Picture(sample_name(file), (file.name, ""), is_inclusive=True)
    for line, sides, text in LINES.read(file, checks.findings):
        try:
            _add_box(picture, sides, text or "", checks)
        except ValueError as error:
            checks.findings.problem(file.name, f"line {line}", str(error))
    checks.add_to_totals(picture)
    return picture


def _add_box(picture: Picture, sides: list[float], text: str, checks: Checks) -> None:
    check_range(sides, SIDES)
    left, top, right, bottom = sides
    if MORE_CORNERS.match(text):
        raise ValueError(f"found 8 numbers or more, as in ICDAR 2015's four corners; expected {LINES.expected}")
    check_extent(right - left + 1, bottom - top + 1, ": a line has the right and the bottom, not a width and a height")
    # A spreadsheet takes `, "text"` for a cell with quotes in it, and wraps that in more quotes.
    text = checks.text(unquoted(unquoted(text).strip()))
    checks.add_box(picture, (left, top, right + 1, bottom + 1), text, text == REJECTED_TEXT)
