"""A board as CSV, LaTeX or JSON, in which names stay text. The API gives the same JSON."""

import codecs
import csv
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO, NamedTuple

import msgspec

from competitions.catalog.models import Competition
from competitions.catalog.sql import snapshot
from competitions.leaderboards.boards import FULL_VIEW, Board
from competitions.leaderboards.caching import cached_download
from competitions.leaderboards.latex import latex_chunks
from competitions.leaderboards.paging import Page, filtered_places
from competitions.leaderboards.rank_ranges import Ranges, cached_rank_ranges, rank_ranges
from competitions.leaderboards.rows import Row, rows_at
from competitions.leaderboards.standings import Places
from competitions.submissions.facts import PREFIX, Answer
from evaluation.formats.table import write_table

# A bound on memory. Smaller reads are slower on Postgres.
ROWS_PER_READ = 10_000
FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
csv_lines = partial(write_table, lineterminator="\r\n", quoting=csv.QUOTE_NONNUMERIC)


class Format(NamedTuple):
    content_type: str
    chunks: Callable[[Board, Iterable[Page]], Iterator[bytes]]


def export(competition: Competition, board: Board, suffix: str) -> IO[bytes]:
    """An open file. `suffix` is a key of FORMATS.

    It is written whole before any of it is sent, so that a slow reader holds no connection to the database.
    """
    view = board.phase.pk, board.visibility.subset, board.visibility.privileged, board.ranking.metric, suffix
    # Filters are countless, so a board keeps one file for them all.
    narrowed = *view, board.division and board.division.slug, bool(board.filters)
    return cached_download(
        competition, narrowed, (board.visibility, board.filters), partial(_write, competition, board, suffix)
    )


def spreadsheet_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return "'" + text if text.lstrip().startswith(FORMULA_STARTS) else text


def _write(competition: Competition, board: Board, suffix: str, file: IO[bytes]) -> None:
    # Rank ranges may write to the cache, which the read-only snapshot forbids. So rank first, and retry on a change.
    places, ranges = filtered_places(board), rank_ranges(board)
    with snapshot():
        if not Competition.objects.filter(pk=competition.pk, revision=competition.revision).exists():
            board = replace(board)
            places, ranges = filtered_places(board), cached_rank_ranges(board) or {}
        file.writelines(FORMATS[suffix].chunks(board, _pages(board, places, ranges)))


def _pages(board: Board, places: Places, ranges: Ranges) -> Iterator[Page]:
    for start in range(0, len(places), ROWS_PER_READ):
        yield Page(rows_at(board, places[start : start + ROWS_PER_READ]), len(places), ranges)


def _csv_chunks(board: Board, pages: Iterable[Page]) -> Iterator[bytes]:
    keys = [column.key for column in board.all_columns]
    uncertainty = ["interval_low", "interval_high", "best_rank", "worst_rank"]
    header = ["rank", "method", "team", *keys, *uncertainty, "submission", "submitted_at", "baseline", "original"]
    # A line of its own for the warning would break every reader of CSV.
    marks = ["anonymous", "view"] if board.visibility.privileged else []
    facts = [PREFIX + fact.key for fact in board.fact_fields]
    # Without the byte order mark, Excel misreads names that are not ASCII.
    yield codecs.BOM_UTF8 + csv_lines([map(spreadsheet_text, [*header, *marks, "origin", *facts])])
    for page in pages:
        yield csv_lines(_csv_row(row, keys, page.rank_ranges.get(row.score_id)) for row in page.rows)


def _csv_row(row: Row, keys: list[str], rank_range: tuple[int, int] | None) -> list[object]:
    names = spreadsheet_text(row.names.method), spreadsheet_text(row.names.team)
    values = map(row.metrics(row.board.all_columns).get, keys)
    spreads = *(row.interval or ("", "")), *(rank_range or ("", ""))
    date = row.partial_date or row.stated_at.isoformat(timespec="seconds")
    entry = row.submission_id, date, row.names.is_baseline, row.is_original
    marks = [row.is_anonymous, FULL_VIEW] if row.board.visibility.privileged else []
    facts = _fact_cells(row) if row.board.fact_fields else ()
    return [row.rank, *names, *values, *spreads, *entry, *marks, row.origin, *facts]


def _fact_cells(row: Row) -> list[Answer | None]:
    answers = map(row.facts.get, (fact.key for fact in row.board.fact_fields))
    return [spreadsheet_text(answer) if isinstance(answer, str) else answer for answer in answers]


def csv_file(header: Iterable[object], rows: Iterable[Iterable[object]]) -> bytes:
    """Any small table, as safe in a spreadsheet as a board's."""
    safe = ([spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in (header, *rows))
    return codecs.BOM_UTF8 + csv_lines(safe)


def json_chunks(board: Board, pages: Iterable[Page]) -> Iterator[bytes]:
    """One document, with the rows of all the pages."""
    yield b'{"items":['
    count = 0
    for index, page in enumerate(pages):
        count = page.count
        items = msgspec.json.encode([_item(row, page.rank_ranges.get(row.score_id)) for row in page.rows])
        yield (b"," if index else b"") + items[1:-1]
    visibility = board.visibility
    shown = {"phase": board.phase.slug, "subset": visibility.subset.value, "ranking": board.ranking.metric}
    view = {"frozen_at": visibility.frozen_at, "view": "full" if visibility.privileged else "public"}
    notice, division = board.setup.upgrade_notice or None, board.division and board.division.slug
    yield b"]," + msgspec.json.encode({"count": count, **shown, "division": division, **view, "notice": notice})[1:]


def _item(row: Row, rank_range: tuple[int, int] | None) -> dict[str, object]:
    return {
        "rank": row.rank,
        "team": row.names.team,
        "method": row.names.method,
        "metrics": row.metrics(row.board.all_columns),
        "interval": row.interval,
        "rank_range": rank_range,
        "submission": row.submission_id,
        "submitted_at": row.received_at,
        "paper_url": row.names.paper_url,
        "code_url": row.names.code_url,
        "anonymous": row.is_anonymous,
        "baseline": row.names.is_baseline,
        "original": row.is_original,
        "origin": row.origin,
        "partial_date": row.partial_date or None,
        "facts": row.facts,
    }


FORMATS = {
    "csv": Format("text/csv; charset=utf-8", _csv_chunks),
    "json": Format("application/json", json_chunks),
    "tex": Format("application/x-tex; charset=utf-8", latex_chunks),
}
