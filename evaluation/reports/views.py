"""What a result page is made of. A protocol fills these with plain text and numbers, and the templates draw them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from hashlib import blake2b
from typing import ClassVar

from rapidfuzz.distance import Levenshtein

from evaluation.arrays import Ints
from evaluation.reports.charts import Chart

SHADES = 8
# A long text is cut into lines at the first shared break past this many characters.
LINE_LENGTH = 50
# Chinese and Japanese have no spaces, and may be cut after any character.
BREAK = re.compile(r"[\s\u3000-\u9fff]")
WORD = re.compile(rf".*?(?:{BREAK.pattern})|.+")

# A piece of the truth, the same piece of the answer, and whether they differ.
Stretch = tuple[str, str, bool]


class Look(StrEnum):
    """How an outcome is drawn. Each has its own colour, dash pattern and symbol."""

    RIGHT = "right"
    FLAWED = "flawed"
    MISSED = "missed"
    WRONG = "wrong"
    IGNORED = "ignored"
    PLAIN = "plain"

    @property
    def symbol(self) -> str:
        return {"right": "✓", "flawed": "≠", "missed": "○", "wrong": "✕", "ignored": "⊘", "plain": "□"}[self]


@dataclass(frozen=True)
class Verdict:
    """How a method did on one sample, in a few words."""

    text: str
    look: Look = Look.PLAIN


@dataclass(frozen=True)
class Selection:
    """Samples that the gallery can be narrowed to, as indexes into the truth."""

    label: str
    samples: Ints

    @property
    def key(self) -> str:
        """Short whatever the label, since it goes into addresses."""
        return blake2b(self.label.encode(), digest_size=6).hexdigest()


@dataclass(frozen=True)
class Cell:
    """`share`, from 0 to 1, is a bar in a table and a shade in a matrix. With a selection, the cell links to it."""

    text: str
    share: float | None = None
    selection: Selection | None = None
    look: Look = Look.PLAIN
    # For a merged cell of a grid.
    rowspan: int = 1
    colspan: int = 1

    @property
    def shade(self) -> int:
        return 1 + round((self.share or 0) * (SHADES - 1))


class View:
    """A protocol's own subclass names a Jinja template beside one of its modules: `module:file.jinja`."""

    template: ClassVar[str]

    def selections(self) -> list[Selection]:
        """Those that it links to."""
        return []

    def image(self, name: str, *, small: bool) -> bytes | None:
        """The PNG that its template links to under this name."""
        return None


@dataclass(frozen=True)
class Table(View):
    """The first cell of each row is its heading."""

    template = "views/table.jinja"
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def selections(self) -> list[Selection]:
        return [cell.selection for row in self.rows for cell in row if cell.selection]


@dataclass(frozen=True)
class Grid(Table):
    """A table of texts, such as a form's fields. Cells may be merged, and are marked by their look."""

    template = "views/grid.jinja"


@dataclass(frozen=True)
class SampleList(View):
    """Other samples with their pictures, by index into the truth. One that is not chosen is never drawn."""

    template = "views/samples.jinja"
    title: str
    samples: Mapping[int, Verdict]
    note: str = ""


@dataclass(frozen=True)
class Matrix(View):
    """A heat map. `cells` are keyed by the positions of their row and column, and may leave gaps."""

    template = "views/matrix.jinja"
    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Mapping[tuple[int, int], Cell]
    note: str = ""

    def selections(self) -> list[Selection]:
        return [cell.selection for cell in self.cells.values() if cell.selection]


@dataclass(frozen=True)
class Figure(View):
    template = "views/figure.jinja"
    chart: Chart
    note: str = ""


@dataclass(frozen=True)
class TextDifference(View):
    template = "views/difference.jinja"
    truth: str
    answer: str

    def stretches(self) -> list[Stretch]:
        steps = Levenshtein.opcodes(self.truth, self.answer).as_list()
        return [
            (self.truth[start:stop], self.answer[slice(*given)], tag != "equal") for tag, start, stop, *given in steps
        ]

    def lines(self) -> list[list[Stretch]]:
        """Cut only at a break that both texts have, so that each line of the answer lies under its truth."""
        lines: list[list[Stretch]] = [[]]
        length = 0
        for truth, answer, differs in self.stretches():
            for piece in [truth] if differs else WORD.findall(truth):
                lines[-1].append((piece, answer if differs else piece, differs))
                length += len(piece)
                if not differs and (piece.endswith("\n") or (BREAK.match(piece[-1]) and length > LINE_LENGTH)):
                    lines.append([])
                    length = 0
        return [line for line in lines if line] or [[]]

    def excerpt(self) -> list[Stretch]:
        """The first line with a difference, or else the first."""
        return max(self.lines(), key=lambda line: any(differs for _, _, differs in line))


@dataclass(frozen=True)
class LabelPair(View):
    template = "views/labels.jinja"
    truth: str
    answer: str
    is_right: bool
    # What was asked for, such as a question or a field.
    subject: str = ""
