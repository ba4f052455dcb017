"""Axes: their range, their round ticks, and where a value falls on them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

MINUTE, HOUR, DAY = 60, 3600, 86400
TIME_STEPS = (1, 5, 15, 30, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY)
MOST_STEPS = 6
MOST_TIME_STEPS = 4
# An axis that stays below this gets exponents, as the leaderboard's tiny scores do.
TINY = 1e-3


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
        margin = abs(low) / 20 if abs(low) > 1e-20 else 0
        low, high = low - margin, high + (margin or 1)
    ticks = _number_ticks(low, high, smallest_step=1 if axis.is_whole else 0)
    return Scale(axis.label, min(ticks), max(ticks), start, end, ticks)


def _round_step(least: float) -> float:
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least * (1 - 1e-9))


def _number_ticks(low: float, high: float, *, smallest_step: float) -> dict[float, str]:
    step = max(_round_step((high - low) / MOST_STEPS), smallest_step)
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
