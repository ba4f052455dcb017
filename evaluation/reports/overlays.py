"""Truth and detections drawn over a picture."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from evaluation.reports.views import Look, View

# x1, y1, x2, y2 and so on, in pixels.
Outline = Sequence[float]
Size = tuple[int, int]

EMPTY_CANVAS = (640, 480)
MARGIN = 0.03
MOST_LABELLED_MARKS = 150
MOST_PREVIEW_MARKS = 150


@dataclass(frozen=True)
class Mark:
    """A true object, a detection, or both where they pair up: one line of the viewer's list.

    `group` is a subset to filter by. `partners` are the positions of marks that light up with this one. `pixels` has
    the left, top and length of each run of a mask, and the outline is then the box around them. `contours` has the
    edges of a true and of a detected mask, each of which is drawn in place of its box.
    """

    look: Look
    label: str
    truth: Outline = ()
    detection: Outline = ()
    note: str = ""
    group: str = ""
    partners: Sequence[int] = ()
    pixels: Sequence[Sequence[int]] = ()
    contours: tuple[Sequence[Outline], Sequence[Outline]] = ((), ())
    # What the truth alone says of it, where the label may say more or stand in for no text.
    true_label: str | None = None

    @property
    def anchor(self) -> tuple[str, str]:
        """Where the label starts."""
        outline = self.truth or self.detection
        return f"{min(outline[0::2]):g}", f"{min(outline[1::2]):g}"

    @property
    def paths(self) -> tuple[str, str]:
        """Of the truth and of the detection, each empty if there is none."""
        truth, detection = ("".join(map(_path, outlines)) for outlines in self.contours)
        return truth or _path(self.truth), detection or _path(self.detection)

    @property
    def pixels_path(self) -> str:
        return "".join(f"M{left} {top}h{length}v1H{left}z" for left, top, length in self.pixels)


@dataclass(frozen=True)
class Overlay(View):
    """`legend` names the looks that this protocol uses. `size` is the picture's, where the truth gives it."""

    template = "views/overlay.jinja"
    legend: Mapping[Look, str]
    marks: Sequence[Mark]
    size: Size = (0, 0)
    groups: Sequence[str] = ()

    @property
    def is_crowded(self) -> bool:
        return len(self.marks) > MOST_LABELLED_MARKS

    def count(self, look: Look) -> int:
        return sum(mark.look == look for mark in self.marks)

    def merged_paths(self) -> dict[Look, str]:
        """One outline for each mark and one path for each look, which is all that a thumbnail has room for."""
        paths = dict.fromkeys(self.legend, "")
        for mark in self.marks:
            paths[mark.look] += _path(mark.truth or mark.detection)
        return {look: path for look, path in paths.items() if path}


def _path(outline: Outline) -> str:
    return "M" + " ".join(map("{:g}".format, outline)) + "Z" if len(outline) else ""


def box_outline(left: float, top: float, right: float, bottom: float) -> Outline:
    return left, top, right, top, right, bottom, left, bottom


def canvas_around(overlays: Iterable[Overlay]) -> Size:
    """For a picture of unknown size. The truth sets it, so that one wild detection does not shrink the rest."""
    marks = list(chain.from_iterable(overlay.marks for overlay in overlays))
    outlines = [mark.truth for mark in marks if mark.truth] or [mark.detection for mark in marks]
    if not outlines:
        return EMPTY_CANVAS
    right, bottom = (max(max(outline[axis::2]) for outline in outlines) for axis in (0, 1))
    margin = MARGIN * max(right, bottom)
    return max(round(right + margin), 1), max(round(bottom + margin), 1)
