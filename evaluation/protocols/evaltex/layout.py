"""What is read from the files, and what is kept of truth and results."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from evaluation.arrays import Bools, Floats, Ints
from evaluation.matching.words import shortened
from evaluation.protocol import Scored, Truth
from evaluation.protocols.evaltex.rectangles import snapped
from evaluation.protocols.evaltex.runs import Runs

REJECTED_TEXT = "###"
# A noisier mask is drawn by its components' boxes alone.
MOST_DRAWN_RUNS = 100_000
Box = tuple[float, float, float, float]


@dataclass
class Picture:
    """One picture as a file gives it: boxes or a mask. `leaders` has the row of the first box of each box's region.

    `is_inclusive` says that the file gave the last pixel of each box, and not its width and height.
    """

    name: str = ""
    place: tuple[str, str] = ("", "")
    size: tuple[int, int] = (0, 0)
    boxes: list[Box] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    rejected: list[bool] = field(default_factory=list)
    leaders: list[int] = field(default_factory=list)
    mask: Runs | None = None
    is_inclusive: bool = False


class Layout(Struct):
    """The shapes of all pictures. Those of picture i are rows `offsets[i]` to `offsets[i + 1]`.

    `bounds` is the shape itself, unless the picture is in `masks`: then it is the box around a component.
    `sizes` has each picture's width and height, or zeros. `regions` has the row of the first shape of the region.
    """

    offsets: Ints
    sizes: Ints
    bounds: Floats
    texts: list[str]
    rejected: Bools
    regions: Ints
    masks: dict[int, Runs]

    @classmethod
    def of(cls, pictures: Sequence[Picture]) -> "Layout":
        masks = {number: picture.mask for number, picture in enumerate(pictures) if picture.mask}
        counts = [picture.mask.count if picture.mask else len(picture.boxes) for picture in pictures]
        offsets = np.cumsum([0, *counts])
        total = int(offsets[-1])
        sizes = np.array([picture.size for picture in pictures], dtype=np.int64).reshape(-1, 2)
        layout = cls(offsets, sizes, np.zeros((total, 4)), [""] * total, np.zeros(total, bool), np.arange(total), masks)
        for number, picture in enumerate(pictures):
            rows = layout.rows(number)
            if picture.mask:
                layout.bounds[rows] = picture.mask.bounds()
            elif picture.boxes:
                layout.bounds[rows] = picture.boxes
                layout.texts[rows] = picture.texts
                layout.rejected[rows] = picture.rejected
                layout.regions[rows] = np.add(picture.leaders, rows.start)
        layout.bounds = snapped(layout.bounds)
        return layout

    def for_drawing(self) -> "Layout":
        """No more than pages and reports show of detections."""
        masks = {picture: mask for picture, mask in self.masks.items() if len(mask.starts) <= MOST_DRAWN_RUNS}
        return replace(self, texts=list(map(shortened, self.texts)), masks=masks)

    def rows(self, picture: int) -> slice:
        return slice(int(self.offsets[picture]), int(self.offsets[picture + 1]))

    def pictures(self) -> Ints:
        """Each shape's picture."""
        return np.arange(len(self.sizes)).repeat(np.diff(self.offsets))


class Match(IntEnum):
    """How an object or a detection is linked. A detection that links to rejected objects alone is REJECTED too."""

    NONE = 0
    ONE_TO_ONE = 1
    SPLIT = 2
    MERGE = 3
    MANY_TO_MANY = 4
    REJECTED = 5


class TextTruth(Truth, kw_only=True):
    objects: Layout


class TextScored(Scored):
    """`coverage`, `accuracy` and `object_matches` have a row for each object of the truth.

    Object g links to the detections in rows `links[link_offsets[g] : link_offsets[g + 1]]`.
    """

    detections: Layout
    coverage: Floats
    accuracy: Floats
    object_matches: NDArray[np.uint8]
    detection_matches: NDArray[np.uint8]
    link_offsets: Ints
    links: NDArray[np.int32]
