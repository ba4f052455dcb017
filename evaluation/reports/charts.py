"""Charts as SVG, with no script and no style, so that a strict content security policy admits them.

In a page, text and grid take the page's text colour, and the series' colours show on light and on dark.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from markupsafe import Markup

from evaluation.formats.text import fit_for_xml
from evaluation.reports.scales import Axis, Scale, scale_of
from evaluation.reports.templating import TEMPLATES

__all__ = ["Axis", "Chart", "Estimate", "Point", "Series", "bars", "intervals", "lines", "scatter"]

WIDTH, HEIGHT = 440, 310
TOP, RIGHT, BOTTOM = 14, WIDTH - 22, HEIGHT - 46
LINE_HEIGHT = 18
# An estimate for 12 px text, which cannot be measured here.
LETTER_WIDTH = 6.6
LABEL_GAP = 4
LONGEST_NAME = 24
# Dashes tell series apart where colours do not.
PENS = (("#d1453b", "none"), ("#2f80c8", "7 4"), ("#2f9364", "2 3"), ("#a9761b", "9 3 2 3"), ("#9467c9", "4 2"))
LIGHT = {"ink": "#1f1d1b", "ground": "#ffffff"}
DARK = {"ink": "#eeebe6", "ground": "#1f1e1c"}


@dataclass(frozen=True)
class Point:
    """`note` shows on hover. A scatter chart writes `name` beside the point if there is room, earlier points first."""

    x: float
    y: float
    name: str = ""
    note: str = ""


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Point]


@dataclass(frozen=True)
class Estimate:
    name: str
    value: float
    interval: tuple[float, float] | None = None
    note: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    template: str
    layout: dict[str, Any]

    @property
    def svg(self) -> Markup:
        """An element for a page. Jinja's templates and Django's print it as it is."""
        return Markup(self._drawn(None))

    def as_file(self, *, dark: bool = False, footnote: str = "") -> bytes:
        """A document with its own background, which reads the same in any viewer and in print."""
        return self._drawn(DARK if dark else LIGHT, footnote).encode()

    def _drawn(self, theme: dict[str, str] | None, footnote: str = "") -> str:
        frame = {"title": self.title, "theme": theme, "width": WIDTH, "line_height": LINE_HEIGHT, "footnote": footnote}
        return fit_for_xml(TEMPLATES.get_template(self.template).render(frame | self.layout))


def lines(title: str, series: Sequence[Series], *, x: Axis, y: Axis, steps: bool = False) -> Chart:
    """With `steps`, a value holds until the next point. Points with a note get a dot."""
    across, up = _scales([point for each in series for point in each.points], x, y)
    paths = [_path(each.points, across, up, steps) for each in series]
    layout = _frame(across, up, [each.name for each in series], series=series, paths=paths)
    return Chart(title, "charts/lines.jinja", layout)


def scatter(title: str, series: Sequence[Series], *, x: Axis, y: Axis, diagonal: bool = False) -> Chart:
    """`diagonal` draws the line on which x equals y."""
    points = [point for each in series for point in each.points]
    across, up = _scales(points, x, y)
    low, high = max(across.low, up.low), min(across.high, up.high)
    equal = _path([Point(low, low), Point(high, high)], across, up, steps=False) if diagonal and low < high else ""
    marks = {"series": series, "diagonal": equal, "names": _placed_names(points, across, up)}
    return Chart(title, "charts/scatter.jinja", _frame(across, up, [each.name for each in series], **marks))


def bars(title: str, categories: Sequence[str], heights: dict[str, Sequence[float]], *, x: str, y: Axis) -> Chart:
    """`heights` holds one value for each category, by series name. A histogram's categories are its bins."""
    up = scale_of(y, [0, *(height for values in heights.values() for height in values)], BOTTOM, TOP)
    left, count = _left_of(up), max(1, len(categories))
    band = (RIGHT - left) / count
    ticks = {index + 0.5: _shortened(category) for index, category in enumerate(categories)}
    across = Scale(x, 0, count, left, RIGHT, ticks)
    marks = {"categories": categories, "heights": heights, "share": 0.8 / max(1, len(heights)), "band": band}
    return Chart(title, "charts/bars.jinja", _frame(across, up, list(heights), **marks))


def intervals(title: str, estimates: Sequence[Estimate], *, x: Axis) -> Chart:
    """One row for each estimate, from the top down."""
    ticks = {index + 0.5: _shortened(estimate.name) for index, estimate in enumerate(estimates)}
    count = max(1, len(estimates))
    down = Scale("", 0, count, TOP, max(BOTTOM, TOP + count * LINE_HEIGHT), ticks)
    spanned = [value for estimate in estimates for value in (estimate.value, *(estimate.interval or ()))]
    across = scale_of(x, spanned, _left_of(down), RIGHT)
    return Chart(title, "charts/intervals.jinja", _frame(across, down, [], estimates=estimates))


def _frame(across: Scale, up: Scale, series_names: Sequence[str], **marks: object) -> dict[str, Any]:
    legend = series_names if len(series_names) > 1 else []
    bottom = max(up.start, up.end)
    return {
        "x": across,
        "y": up,
        "x_labels": _tick_labels(across),
        "top": TOP,
        "bottom": bottom,
        "height": bottom + HEIGHT - BOTTOM + LINE_HEIGHT * len(legend),
        "legend": legend,
        "pens": [PENS[index % len(PENS)] for index in range(max(1, len(series_names)))],
        **marks,
    }


def _tick_labels(across: Scale) -> list[tuple[float, str]]:
    """The middle and the text of each label, inside the chart. Of crowded ticks, only every few get one."""
    labels = [(round(min(across.at(value), WIDTH - _width(text) / 2), 1), text) for value, text in across.ticks.items()]
    for every in range(1, len(labels)):
        gaps = (
            right - left - _width(left_text + right_text) / 2
            for (left, left_text), (right, right_text) in pairwise(labels[::every])
        )
        if min(gaps) >= LABEL_GAP:
            return labels[::every]
    return labels[:1]


def _scales(points: Sequence[Point], x: Axis, y: Axis) -> tuple[Scale, Scale]:
    up = scale_of(y, (point.y for point in points), BOTTOM, TOP)
    return scale_of(x, (point.x for point in points), _left_of(up), RIGHT), up


def _left_of(vertical: Scale) -> int:
    """Where the plot begins: after the axis label and the widest tick."""
    return round(max(map(_width, vertical.ticks.values()), default=0)) + (34 if vertical.label else 14)


def _path(points: Sequence[Point], across: Scale, up: Scale, steps: bool) -> str:
    # A long curve has many points that fall on one spot.
    spots = [(across.at(point.x), up.at(point.y)) for point in points]
    moves = [spot for spot, previous in zip(spots[1:], spots, strict=False) if spot != previous]
    pattern = "H{} V{}" if steps else "L{} {}"
    return " ".join([*("M{} {}".format(*spot) for spot in spots[:1]), *(pattern.format(*spot) for spot in moves)])


def _placed_names(points: Sequence[Point], across: Scale, up: Scale) -> list[tuple[str, float, float, str]]:
    """The text, position and anchor of each name that finds room beside its point."""
    spots = [(across.at(point.x), up.at(point.y)) for point in points]
    taken = [(x - 4, x + 4, y) for x, y in spots]
    placed = []
    for point, (x, y) in zip(points, spots, strict=True):
        name = _shortened(point.name)
        sides = {"start": (x + 8, x + 8 + _width(name)), "end": (x - 8 - _width(name), x - 8)} if name else {}
        for anchor, (left, right) in sides.items():
            overlaps = any(left < end and start < right and abs(y - level) < 12 for start, end, level in taken)
            if across.start <= left and right <= WIDTH and not overlaps:
                taken.append((left, right, y))
                placed.append((name, round(left if anchor == "start" else right, 1), y, anchor))
                break
    return placed


def _shortened(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"


def _width(text: str) -> float:
    return len(text) * LETTER_WIDTH
