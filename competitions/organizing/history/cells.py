"""Dates and scores as papers and spreadsheets write them. What can be read in two ways is refused, never guessed."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal
from statistics import median

from dateutil import parser
from django.core.exceptions import ValidationError
from django.utils import timezone

from evaluation.formats.table import ONE_DECIMAL_MARK
from evaluation.protocol import Metric

DATE_ORDERS = {"": "Tell it from the table", "dmy": "Day first: 31/12/2019", "mdy": "Month first: 12/31/2019"}
PERCENTAGES = {"": "Ask me", "divide": "Divide by 100", "multiply": "Multiply by 100", "keep": "Keep as written"}
FACTORS = {"divide": Decimal("0.01"), "multiply": Decimal(100), "keep": Decimal(1)}
YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./ -]) ?(\d\d?)\2 ?\d\d")
SCORE = re.compile(r"([+−-]?(?:\d{1,15}(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d\d?)?)\s*(%?)")
NO_SCORE = {"", "-", "--", "–", "—", "n/a", "na", "#n/a", "nan", "null", "none"}
# The parser fills what a date lacks from a default, so a complete date reads alike under both of these.
DEFAULT_DATES = datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 2, tzinfo=UTC)
# "Download all" heads its columns of scores so. They are on the site's own scale.
SCORE_PREFIX = "score."


class DateReader:
    """Unless the order of day and month is stated, a date such as 25/03/2019 tells it for the whole table."""

    def __init__(self, cells: Iterable[str], order: str) -> None:
        told = {_only_order(match) for match in map(YEAR_LAST.search, cells) if match} - {""}
        self.order = order or (told.pop() if len(told) == 1 else "")

    def read(self, cell: str) -> datetime:
        """In UTC, unless it has an offset. Raises ValidationError."""
        order = ""
        if match := YEAR_LAST.search(cell):
            # Nobody puts the month first in 01.02.2019.
            order = self.order or ("dmy" if match[2] == "." or int(match[1]) == int(match[3]) else "")
            if not order or _only_order(match) not in ("", order):
                raise ValidationError("Write it as 2019-12-31, or set the date order, which every row must follow.")
        try:
            readings = {parser.parse(cell, default=default, dayfirst=order == "dmy") for default in DEFAULT_DATES}
            [moment] = (reading.astimezone(UTC) for reading in readings)
        except (ValueError, OverflowError) as error:
            raise ValidationError("Expected a date with its year, month and day, such as 2019-12-31.") from error
        check_past(moment)
        return moment


def check_past(moment: datetime) -> None:
    """Raises ValidationError."""
    if moment.year < 1900 or moment > timezone.now():
        raise ValidationError("Expected a date between 1900 and now.")


def _only_order(match: re.Match[str]) -> str:
    return "dmy" if int(match[1]) > 12 else "mdy" if int(match[3]) > 12 else ""


class ScoreReader:
    """One column of scores. Papers print 85.3 where a protocol may give 0.853, so the two scales are compared.

    `scored` has the values of entries that were scored here. `marks` collects the whole table's decimal marks.
    """

    def __init__(
        self, column: Metric, heading: str, cells: Iterable[str], scored: list[float], percentages: str, marks: set[str]
    ) -> None:
        self.is_count = column.decimals == 0
        self.percentages, self.marks, self.is_marked = percentages, marks, "%" in heading
        # With nothing else to go by: a fraction is not shown with so few decimals.
        self.is_fraction = median(scored) <= 1 if scored else column.decimals > 2 and "%" not in column.full_label
        matches = [match for match in map(SCORE.fullmatch, cells) if match]
        plain = [abs(_number(match)) for match in matches if not (match[2] or self.is_marked)]
        if self.is_fraction:
            self.is_doubtful = max(plain, default=0) > 1
        else:
            self.is_doubtful = 0 < max(plain) <= 1 if plain else bool(matches and not scored)
        self.is_doubtful &= not heading.startswith(SCORE_PREFIX)

    def read(self, cell: str) -> float | None:
        """Raises ValidationError."""
        if cell.casefold() in NO_SCORE:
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
            scale = "as fractions, such as 0.853" if self.is_fraction else "on a scale such as 85.3"
            raise ValidationError(f"The leaderboard seems to show these {scale}. Say under Percentages what to do.")
        if self.is_fraction and (match[2] or self.is_marked):
            return float(_number(match) / 100)
        return float(_number(match) * FACTORS[self.percentages if self.is_doubtful else "keep"])


def _number(match: re.Match[str]) -> Decimal:
    return Decimal(match[1].replace(",", ".").replace("−", "-"))
