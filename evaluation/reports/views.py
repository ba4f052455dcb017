"""What a result page is made of. A protocol fills these with plain text and numbers, and the templates draw them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from hashlib import blake2b
from typing import ClassVar

from rapidfuzz.distance import Levenshtein

from evaluation.arrays import Ints
from evaluation.reports.charts import Chart

SHADES = 8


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

    @property
    def shade(self) -> int:
        return 1 + round((self.share or 0) * (SHADES - 1))


class View:
    # The macro that draws it.
    kind: ClassVar[str]

    def selections(self) -> list[Selection]:
        """Those that it links to."""
        return []


@dataclass(frozen=True)
class Table(View):
    """The first cell of each row is its heading."""

    kind = "table"
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def selections(self) -> list[Selection]:
        return [cell.selection for row in self.rows for cell in row if cell.selection]


@dataclass(frozen=True)
class Matrix(View):
    """A heat map. `cells` are keyed by the positions of their row and column, and may leave gaps."""

    kind = "matrix"
    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Mapping[tuple[int, int], Cell]
    note: str = ""

    def selections(self) -> list[Selection]:
        return [cell.selection for cell in self.cells.values() if cell.selection]


@dataclass(frozen=True)
class Figure(View):
    kind = "figure"
    chart: Chart
    note: str = ""


@dataclass(frozen=True)
class TextDifference(View):
    kind = "difference"
    truth: str
    answer: str

    def stretches(self) -> list[tuple[str, str, bool]]:
        """The truth and the answer cut alike, and whether the two pieces differ."""
        return [
            (
                self.truth[step.src_start : step.src_end],
                self.answer[step.dest_start : step.dest_end],
                step.tag != "equal",
            )
            for step in Levenshtein.opcodes(self.truth, self.answer)
        ]


@dataclass(frozen=True)
class LabelPair(View):
    kind = "labels"
    truth: str
    answer: str
    is_right: bool
