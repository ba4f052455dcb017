"""A table of any size as `tabular`s that each fit on a page of Springer's LNCS class. They need no package.

Nothing is scaled down. Text wraps, columns that find no room go to a further tabular, and so do rows.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from django.utils.text import Truncator

from competitions.catalog.latex import latex_text, pieces, settable, width_of

# In points. The page is 347 by 549, and a caption and notes need some of its height.
PAGE_WIDTH, MOST_HEIGHT = 345, 400
FONT_SIZE, LINE_HEIGHT, COLUMN_GAP = 8, 10, 7
NARROWEST_TEXT, ROOMY_TEXT, WIDEST_HEADING, WIDEST_NUMBER = 66, 115, 52, 90
# How much wider bold type is.
BOLD = 1.16
LONGEST_CELL, LONGEST_HEADING = 200, 80
PLAIN_NUMBERS = re.compile(r"[0-9.,\[\] ]+")
ZEROS = str.maketrans("123456789", "0" * 9)
STYLE = rf"\fontsize{{{FONT_SIZE}}}{{{LINE_HEIGHT}}}\selectfont\setlength{{\tabcolsep}}{{{COLUMN_GAP / 2}pt}}"
HEAVY_RULE = r"\noalign{\vskip2pt\hrule height.8pt\vskip2pt}"
LIGHT_RULE = r"\noalign{\vskip2pt\hrule height.4pt\vskip2pt}"


@dataclass
class Column:
    """All of it is plain text. Text is set flush left and wraps, and numbers flush right."""

    label: str
    cells: list[str]
    group: str = ""
    is_text: bool = False
    is_bold: bool = False
    # The rows whose cell gets an asterisk.
    starred: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.label, self.group = shortened(self.label, LONGEST_HEADING), shortened(self.group, LONGEST_HEADING)
        # A long column repeats itself, so here and in `_cells` each text is worked on once.
        shown = {cell: shortened(cell, LONGEST_CELL) or "–" for cell in set(self.cells)}
        self.cells = list(map(shown.__getitem__, self.cells))
        self.em = FONT_SIZE * (BOLD if self.is_bold else 1)
        # Digits are equally wide, so a long column has few shapes to measure.
        shapes = set("\n".join(shown.values()).translate(ZEROS).split("\n"))
        self.widest_cell = max(map(width_of, shapes)) * self.em
        self.is_text = self.is_text or self.widest_cell > WIDEST_NUMBER

    def least_width(self, text_width: float = NARROWEST_TEXT) -> float:
        widest_word = max(map(width_of, self.label.split()), default=1) * self.em
        # A heading of many words would otherwise get a line for each.
        heading = min(max(widest_word, width_of(self.label) * self.em / 3), WIDEST_HEADING)
        return max(heading, min(self.widest_cell, text_width) if self.is_text else self.widest_cell) + 0.1

    @property
    def full_width(self) -> float:
        return max(self.least_width(), self.widest_cell + 0.1, width_of(self.label) * self.em + 0.1)


class Tabular(NamedTuple):
    source: str
    height: float


def shortened(text: str, length: int) -> str:
    text = settable(text)
    return text if len(text) <= length else Truncator(text).chars(length, truncate="…")


def tabulars(columns: Sequence[Column], *, repeated: int) -> Iterator[Tabular]:
    """The first `repeated` columns say whose row it is, and are in each tabular."""
    layouts = (_parts(list(columns[:repeated]), columns[repeated:], width) for width in (ROOMY_TEXT, NARROWEST_TEXT))
    # Names are squeezed only if that saves a tabular.
    for part in min(layouts, key=len):
        widths = _widths(part)
        head, head_height = _head(part, widths)
        rows: list[str] = []
        height = head_height
        sources, lines = zip(*map(_cells, part, widths), strict=True)
        for cells, most_lines in zip(zip(*sources, strict=True), map(max, zip(*lines, strict=True)), strict=True):
            row_height = LINE_HEIGHT * most_lines
            if rows and height + row_height > MOST_HEIGHT:
                yield _tabular(head, rows, height)
                rows, height = [], head_height
            rows.append(_row(cells))
            height += row_height
        yield _tabular(head, rows, height)


def note(text: str) -> str:
    """Small print, to go under a table."""
    return rf"\noindent\parbox{{\linewidth}}{{{STYLE}\raggedright {latex_text(text)}}}\par" + "\n"


def _parts(keys: list[Column], others: Sequence[Column], text_width: float) -> list[list[Column]]:
    """The columns of each tabular. A group stays together if it can."""
    parts = [list(keys)]
    for group, members in groupby(others, lambda column: column.group):
        columns = list(members)
        is_begun = any(not column.is_text for column in parts[-1][len(keys) :])
        if group and is_begun and _spare(parts[-1] + columns, text_width) < 0 <= _spare(keys + columns, text_width):
            parts.append(list(keys))
        for column in columns:
            if _spare([*parts[-1], column], text_width) < 0:
                parts.append(list(keys))
            parts[-1].append(column)
    return parts


def _spare(columns: list[Column], text_width: float = NARROWEST_TEXT) -> float:
    return PAGE_WIDTH - sum(column.least_width(text_width) for column in columns) - COLUMN_GAP * len(columns)


def _widths(columns: list[Column]) -> list[float]:
    """Spare room goes to the text, then to the headings, and then to all but the first column alike."""
    widths, spare = [column.least_width() for column in columns], _spare(columns)
    for is_text in (True, False):
        wanted = [column.full_width - column.least_width() if column.is_text == is_text else 0 for column in columns]
        share = min(1, spare / (sum(wanted) or 1))
        widths = [width + share * more for width, more in zip(widths, wanted, strict=True)]
        spare -= share * sum(wanted)
    return [widths[0], *(width + spare / (len(widths) - 1) for width in widths[1:])]


def _head(columns: list[Column], widths: list[float]) -> tuple[list[str], float]:
    sized = list(zip(columns, widths, strict=True))
    layout = "".join(f"p{{{width:.2f}pt}}" if column.is_text else "r" for column, width in sized)
    groups, group_lines = [], 0
    for group, members in groupby(sized, lambda pair: pair[0].group):
        spanned = [width for _, width in members]
        width = sum(spanned) + COLUMN_GAP * (len(spanned) - 1)
        text, lines = _wrapped(group, width / FONT_SIZE)
        box = rf"\parbox[b]{{{width:.2f}pt}}{{\centering {text}\strut\hrule}}" if group else ""
        groups.append(rf"\multicolumn{{{len(spanned)}}}{{c}}{{{box}}}")
        group_lines = max(group_lines, lines if group else 0)
    labels, label_lines = [], 1
    for column, width in sized:
        text, lines = _wrapped(column.label, width / column.em)
        style = (r"\raggedright" if column.is_text else r"\raggedleft") + (r"\bfseries" if column.is_bold else "")
        labels.append(rf"\parbox[b]{{{width:.2f}pt}}{{{style}\strut {text}}}")
        label_lines = max(label_lines, lines)
    head = [rf"\begin{{tabular}}{{{layout}}}", HEAVY_RULE, *([_row(groups)] if group_lines else []), _row(labels)]
    # Three more lines are for the rules, and the space under the tabular.
    return [*head, LIGHT_RULE], LINE_HEIGHT * (group_lines + label_lines + 3)


def _cells(column: Column, width: float) -> tuple[list[str], list[int]]:
    """Each cell's source, and its lines."""
    style = (r"\raggedright " if column.is_text else "") + (r"\textbf{%s}" if column.is_bold else "%s")
    sources, lines = {}, {}
    for text in set(column.cells):
        is_plain = not column.is_text and PLAIN_NUMBERS.fullmatch(text)
        source, lines[text] = (text, 1) if is_plain else _wrapped(text, width / column.em)
        sources[text] = style % source
    in_order = list(map(sources.__getitem__, column.cells))
    for index in column.starred:
        in_order[index] += r"\rlap{$^*$}"
    return in_order, list(map(lines.__getitem__, column.cells))


def _wrapped(text: str, width: float) -> tuple[str, int]:
    """The source, and the most lines that it takes in `width` ems."""
    lines, used = 1, 0.0
    for word in text.split() if width_of(text) > width else ():
        for piece in map(width_of, pieces(word, width)):
            lines, used = (lines + 1, piece) if used and used + piece > width else (lines, used + piece)
        used += width_of(" ")
    return latex_text(text, width=width), lines


def _row(cells: Sequence[str]) -> str:
    # In a last cell, \raggedright takes over the usual \\.
    return " & ".join(cells) + r" \tabularnewline"


def _tabular(head: list[str], rows: list[str], height: float) -> Tabular:
    lines = [rf"{{\centering{STYLE}\frenchspacing", *head, *rows, HEAVY_RULE, r"\end{tabular}\par}\medskip", ""]
    return Tabular("\n".join(lines), height)
