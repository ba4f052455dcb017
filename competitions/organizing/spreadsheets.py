"""Small tables as CSV, as safe in a spreadsheet as a leaderboard's export."""

import codecs
from collections.abc import Iterable

from competitions.leaderboards.exports import csv_lines, spreadsheet_text


def csv_file(header: Iterable[object], rows: Iterable[Iterable[object]]) -> bytes:
    safe = ([spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in (header, *rows))
    return codecs.BOM_UTF8 + csv_lines(safe)
