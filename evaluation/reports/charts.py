"""Charts as SVG, with no script and no style, so that a strict content security policy admits them.

In a page, text and grid take the page's text colour, and the series' colours show on light and on dark.
"""

import math
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any, NamedTuple
from unicodedata import east_asian_width

from markupsafe import Markup

from evaluation.formats.text import collapsed, fit_for_xml
from evaluation.reports.templating import TEMPLATES

MINUTE, HOUR, DAY = 60, 3600, 86400
TIME_STEPS = (1, 5, 15, 30, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY)
MOST_STEPS = 6
MOST_TIME_STEPS = 4
# An axis that stays below this gets exponents, as the leaderboard's tiny scores do.
TINY = 1e-3

WIDTH, HEIGHT = 440, 310
TOP, RIGHT, BOTTOM = 14, WIDTH - 22, HEIGHT - 46
LINE_HEIGHT = 18
# An estimate for 12 px text, which cannot be measured here.
LETTER_WIDTH = 6.6
LABEL_GAP = 4
MOST_NAMED_ON_LINES = 8
# A longer name goes on in another line.
NAME_WIDTH, NAME_LINE_HEIGHT = 26 * LETTER_WIDTH, 13
# Dashes tell series apart where colours do not.
PENS = (("#d1453b", "none"), ("#2f80c8", "7 4"), ("#2f9364", "2 3"), ("#a9761b", "9 3 2 3"), ("#9467c9", "4 2"))
LIGHT = {"ink": "#1f1d1b", "ground": "#ffffff"}
DARK = {"ink": "#eeebe6", "ground": "#1f1e1c"}


@dataclass(frozen=True)
class Axis:
    """It spans the data, and `low` and `high` if given. With `is_time`, values are POSIX timestamps."""

    label: str
    low: float | None = None
    high: float | None = None
    is_time: bool = False
    is_whole: bool = False


@dataclass(frozen=True)
class Scale:
    """Maps `low` to the coordinate `start`, and `high` to `end`."""

    label: str
    low: float
    high: float
    start: float
    end: float
    ticks: dict[float, str]

    def at(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)


def scale_of(axis: Axis, values: Iterable[float], start: float, end: float) -> Scale:
    spanned = [*values, *(limit for limit in (axis.low, axis.high) if limit is not None)]
    low, high = min(spanned, default=0.0), max(spanned, default=1.0)
    if axis.is_time:
        high = max(high, low + MINUTE)
        return Scale(axis.label, low, high, start, end, _time_ticks(low, high))
    if math.isclose(low, high, abs_tol=1e-30):
        # Widened towards 0, since the value may be the highest there is, such as 100%.
        low, high = sorted((high, high * 0.9)) if abs(high) > 1e-20 else (low, high + 1)
    ticks = _number_ticks(low, high, smallest_step=1 if axis.is_whole else 0)
    return Scale(axis.label, min(ticks), max(ticks), start, end, ticks)


def round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * (1 - 1e-9))


def _number_ticks(low: float, high: float, *, smallest_step: float) -> dict[float, str]:
    step = max(round_step((high - low) / MOST_STEPS), smallest_step)
    # The slack keeps 0.3 / 0.1, which is just under 3, from adding a tick.
    multiples = range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)
    values = [multiple * step for multiple in multiples]
    largest = max(map(abs, values))
    if largest < TINY:
        digits = _exponent(largest) - _exponent(step)
        return {value: f"{value:.{digits}e}" if value else "0" for value in values}
    return {value: f"{value:,.{max(0, -_exponent(step))}f}" for value in values}


def _exponent(value: float) -> int:
    return math.floor(math.log10(value) + 1e-9)


def _time_ticks(low: float, high: float) -> dict[float, str]:
    least = (high - low) / MOST_TIME_STEPS
    step = next((step for step in TIME_STEPS if step >= least), math.ceil(least / DAY) * DAY)
    moments = range(math.ceil(low / step) * step, math.floor(high) + 1, step)
    patterns = {0: "%H:%M:%S", MINUTE: "%d %b %H:%M", DAY: "%d %b %Y"}
    pattern = patterns[max(shortest for shortest in patterns if shortest <= step)]
    return {moment: datetime.fromtimestamp(moment, UTC).strftime(pattern) for moment in moments}


@dataclass(frozen=True)
class Point:
    """`note` shows on hover. `name` is written beside the point if there is room."""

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


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: "Box") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )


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
        frame["name_line_height"] = NAME_LINE_HEIGHT
        return fit_for_xml(TEMPLATES.get_template(self.template).render(frame | self.layout))


def lines(title: str, series: Sequence[Series], *, x: Axis, y: Axis, steps: bool = False) -> Chart:
    """With `steps`, a value holds until the next point. Points with a note get a dot. The last are named first."""
    points = [point for each in series for point in each.points]
    across, up = _scales(points, x, y)
    paths = [_path(each.points, across, up, steps) for each in series]
    named = [point for point in reversed(points) if point.name][:MOST_NAMED_ON_LINES]
    strokes = [box for each in series for box in _step_boxes(each.points, across, up)] if steps else []
    names = _placed_names(named, across, up, strokes)
    layout = _frame(across, up, [each.name for each in series], series=series, paths=paths, names=names)
    return Chart(title, "charts/lines.jinja", layout)


def scatter(title: str, series: Sequence[Series], *, x: Axis, y: Axis, diagonal: bool = False) -> Chart:
    """`diagonal` draws the line on which x equals y. The first points are named first."""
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
    ticks = {index + 0.5: category for index, category in enumerate(categories)}
    across = Scale(x, 0, count, left, RIGHT, ticks)
    marks = {"categories": categories, "heights": heights, "share": 0.8 / max(1, len(heights)), "band": band}
    return Chart(title, "charts/bars.jinja", _frame(across, up, list(heights), **marks))


def intervals(title: str, estimates: Sequence[Estimate], *, x: Axis) -> Chart:
    """One row for each estimate, from the top down."""
    ticks, height = {}, 0.0
    for estimate in estimates:
        name = _wrapped(estimate.name)
        row = LINE_HEIGHT + NAME_LINE_HEIGHT * (len(name) - 1)
        ticks[height + row / 2] = "\n".join(name)
        height += row
    down = Scale("", 0, height or 1, TOP, max(BOTTOM, TOP + height), ticks)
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
        "names": [],
        "pens": [PENS[index % len(PENS)] for index in range(max(1, len(series_names)))],
        **marks,
    }


def _tick_labels(across: Scale) -> list[tuple[float, str]]:
    """The middle and the text of each label, inside the chart. Of crowded ticks, only every few get one."""
    # Digits are wider than the average letter, hence the gap.
    end = WIDTH - LABEL_GAP
    labels = [(round(min(across.at(value), end - _width(text) / 2), 1), text) for value, text in across.ticks.items()]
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


def _step_boxes(points: Sequence[Point], across: Scale, up: Scale) -> Iterator[Box]:
    for (left, level), (right, next_level) in pairwise((across.at(point.x), up.at(point.y)) for point in points):
        yield Box(left, level, right, level)
        yield Box(right, min(level, next_level), right, max(level, next_level))


def _placed_names(
    points: Sequence[Point], across: Scale, up: Scale, strokes: Sequence[Box] = ()
) -> list[tuple[str, float, float]]:
    """The text and the middle of each name that finds room. The first takes the place where it covers least."""
    spots = [(across.at(point.x), up.at(point.y)) for point in points]
    taken = [*strokes, *(Box(x - 4, y - 4, x + 4, y + 4) for x, y in spots)]
    placed: list[tuple[str, float, float]] = []
    for point, (x, y) in zip(points, spots, strict=True):
        name = "\n".join(_wrapped(point.name))
        boxes = _boxes_around(x, y, name, across.start) if name else []
        covered = {box: sum(map(box.overlaps, taken)) for box in boxes}
        box = min(boxes, key=covered.__getitem__, default=None)
        if box and not (placed and covered[box]):
            taken.append(box)
            placed.append((name, round((box.left + box.right) / 2, 1), round((box.top + box.bottom) / 2, 1)))
    return placed


def _boxes_around(x: float, y: float, name: str, leftmost: float) -> list[Box]:
    """To the right of a point, to its left, above and below, each moved into the chart."""
    width, height = _width(name), NAME_LINE_HEIGHT * len(name.splitlines())
    beside = [(x + 8, y - height / 2), (x - 8 - width, y - height / 2)]
    corners = [*beside, (x - width / 2, y - 6 - height), (x - width / 2, y + 6)]
    inside = [(max(min(left, WIDTH - width), leftmost), max(min(top, BOTTOM + 4 - height), 0)) for left, top in corners]
    return [Box(left, top, left + width, top + height) for left, top in inside]


def _wrapped(name: str) -> list[str]:
    name = collapsed(name)
    return textwrap.wrap(name, round(NAME_WIDTH * len(name) / _width(name))) if name else [""]


def _width(text: str) -> float:
    """Of its longest line. Chinese characters and their like take the room of two letters."""
    widths = (sum(2 if east_asian_width(letter) in ("W", "F") else 1 for letter in line) for line in text.splitlines())
    return max(widths, default=0) * LETTER_WIDTH
