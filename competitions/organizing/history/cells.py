"""Dates and scores as papers and spreadsheets write them. What can be read in two ways is refused, never guessed."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from statistics import median
from typing import NamedTuple

from dateutil import parser
from django.core.exceptions import ValidationError
from django.utils import timezone

from evaluation.formats.table import ONE_DECIMAL_MARK, whole_number_plain
from evaluation.protocol import Metric

DATE_ORDERS = {"": "Tell it from the table", "dmy": "Day first: 31/12/2019", "mdy": "Month first: 12/31/2019"}
PERCENTAGES = {"": "Ask me", "divide": "Divide by 100", "multiply": "Multiply by 100", "keep": "Keep as written"}
FACTORS = {"divide": Decimal("0.01"), "multiply": Decimal(100)}
SCALES = {
    True: "The leaderboard seems to show these as fractions, such as 0.853.",
    False: "The leaderboard seems to show these on a scale such as 85.3.",
    None: "No entry has been scored here to show whether the scorer gives 0.853 or 85.3.",
}
YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./ -]) ?(\d\d?)\2 ?\d\d")
# The parser would take UTC+2 as POSIX does, for two hours behind.
UTC_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT) ?(?=[+-])")
SCORE = re.compile(r"([+−-]?(?:\d{1,15}(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d\d?)?)\s*(%?)")
BLANKS = {"", "-", "--", "–", "—", "n/a", "na", "#n/a", "nan", "null", "none"}
# The parser fills what a date lacks from a default, so what it states reads alike under both of these.
DEFAULT_DATES = datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 2, tzinfo=UTC)
EXPECTED_DATE = "Expected a date such as 2019-12-31, a month such as 2019-12, or a year."
# "Download all" heads its columns of scores so. They are on the site's own scale.
SCORE_PREFIX = "score."


class StatedDate(NamedTuple):
    """`partial` is 2019 or 2019-03 where no more is known, and `moment` is then that year's or month's start."""

    moment: datetime
    partial: str = ""
    # In minutes. `moment` is in UTC, where it may be another day.
    utc_offset: int = 0


class DateReader:
    """Unless the order of day and month is stated, a date such as 25/03/2019 tells it for the whole table."""

    def __init__(self, cells: Iterable[str], order: str) -> None:
        told = {_only_order(match) for match in map(YEAR_LAST.search, cells) if match} - {""}
        self.order = order or (told.pop() if len(told) == 1 else "")

    def read(self, cell: str) -> StatedDate:
        """In UTC, unless it has an offset. Raises ValidationError."""
        # A data frame writes a year as 2019.0.
        order, cell = "", UTC_BEFORE_OFFSET.sub("", whole_number_plain(cell))
        if match := YEAR_LAST.search(cell):
            # Nobody puts the month first in 01.02.2019.
            order = self.order or ("dmy" if match[2] == "." or int(match[1]) == int(match[3]) else "")
            if not order or _only_order(match) not in ("", order):
                raise ValidationError("Write it as 2019-12-31, or set the date order, which every row must follow.")
        try:
            one, other = (parser.parse(cell, default=default, dayfirst=order == "dmy") for default in DEFAULT_DATES)
            moment = one.astimezone(UTC)
        except (ValueError, OverflowError) as error:
            raise ValidationError(EXPECTED_DATE) from error
        has_year, has_month, has_day = one.year == other.year, one.month == other.month, one.day == other.day
        if not has_year or (has_day and not has_month):
            raise ValidationError(EXPECTED_DATE)
        if moment.year < 1900 or moment > timezone.now():
            raise ValidationError("Expected a date between 1900 and now.")
        partial = "" if has_day else one.strftime("%Y-%m" if has_month else "%Y")
        return StatedDate(moment, partial, (one.utcoffset() or timedelta()) // timedelta(minutes=1))


def _only_order(match: re.Match[str]) -> str:
    return "dmy" if int(match[1]) > 12 else "mdy" if int(match[3]) > 12 else ""


class ScoreReader:
    """One column of scores. Papers print 85.3 where a protocol may give 0.853, so the two scales are compared.

    `is_fraction` is the board's scale, or None if that is unknown. `marks` collects the whole table's decimal marks.
    """

    def __init__(
        self,
        column: Metric,
        heading: str,
        cells: Iterable[str],
        is_fraction: bool | None,
        percentages: str,
        marks: set[str],
    ) -> None:
        self.is_count, self.is_fraction = column.decimals == 0, is_fraction
        self.percentages, self.marks, self.is_marked = percentages, marks, "%" in heading
        matches = [match for match in map(SCORE.fullmatch, cells) if match]
        plain = [abs(_number(match)) for match in matches if not (match[2] or self.is_marked)]
        largest = max(plain, default=0)
        # The one conversion that could be meant, so that an answer for one column does not spoil another.
        self.conversion = "multiply" if 0 < largest <= 1 else "divide"
        is_on_scale = largest <= 1 if is_fraction else is_fraction is False and self.conversion == "divide"
        self.is_doubtful = bool(matches) and not (is_on_scale or self.is_count or heading.startswith(SCORE_PREFIX))
        self.is_converted = self.is_doubtful and percentages == self.conversion

    def read(self, cell: str) -> float | None:
        """Raises ValidationError."""
        if cell.casefold() in BLANKS:
            return None
        if not (match := SCORE.fullmatch(cell)):
            raise ValidationError("Expected one number, or nothing.")
        if self.is_count and re.fullmatch(r"\d{1,3}[.,]\d{3}", cell):
            raise ValidationError("Write it without a thousands separator.")
        marks = set(".,") & set(cell)
        if len(self.marks | marks) > 1:
            raise ValidationError(f"Earlier scores have the other decimal mark; {ONE_DECIMAL_MARK}.")
        self.marks |= marks
        if self.is_doubtful and not self.percentages:
            # Once for a column is enough.
            self.is_doubtful = False
            question = f"Say under Percentages whether to {self.conversion} the column by 100, or keep it."
            raise ValidationError(f"{SCALES[self.is_fraction]} {question}")
        if (match[2] or self.is_marked) and self.is_fraction is not None:
            return float(_number(match) / (100 if self.is_fraction else 1))
        return float(_number(match) * (FACTORS[self.conversion] if self.is_converted else 1))


def shows_fractions(column: Metric, scored: list[float], *, is_outside_scorer: bool) -> bool | None:
    """Whether the board has 0.853, and not 85.3. None if nothing tells. `scored` has values that were scored here."""
    # A protocol gives a fraction more than two decimals. An outside scorer's decimals are anyone's choice.
    has_telling_decimals = not (is_outside_scorer or column.significant)
    if "%" in column.full_label or (has_telling_decimals and column.decimals <= 2):
        return False
    if scored:
        return median(scored) <= 1
    return True if has_telling_decimals else None


def _number(match: re.Match[str]) -> Decimal:
    return Decimal(match[1].replace(",", ".").replace("−", "-"))
