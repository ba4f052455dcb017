"""Searching, sorting and paging a board."""

from dataclasses import dataclass
from operator import attrgetter

from competitions.leaderboards.boards import Board
from competitions.leaderboards.rank_ranges import RANGED_ROWS, rank_ranges
from competitions.leaderboards.rows import Row, all_rows, rows_at

PAGE_SIZE = 100


@dataclass(frozen=True)
class Selection:
    """`sort` is "rank", "method", "date" or a column's key. A column's best comes first, unless `reverse`."""

    offset: int = 0
    limit: int = PAGE_SIZE
    search: str = ""
    sort: str = "rank"
    reverse: bool = False

    @property
    def is_by_rank(self) -> bool:
        return self.sort == "rank" and not self.reverse


@dataclass(frozen=True)
class Page:
    rows: list[Row]
    # Of all the rows that match.
    count: int
    rank_ranges: dict[int, tuple[int, int]]
    starts_at_top: bool = False


def page_of(board: Board, selection: Selection) -> Page:
    start, end = selection.offset, selection.offset + selection.limit
    if selection.search or not selection.is_by_rank:
        matching = _sorted(board, _matching(all_rows(board), selection.search), selection)
        return Page(matching[start:end], len(matching), rank_ranges(board, board.places))
    top = board.top(max(min(end, board.count), RANGED_ROWS))
    ranges = rank_ranges(board, top) if start < RANGED_ROWS else {}
    return Page(rows_at(board, top[start:end]), board.count, ranges, starts_at_top=not start)


def _matching(rows: list[Row], search: str) -> list[Row]:
    for word in search.casefold().split():
        rows = [row for row in rows if word in _searchable(row)]
    return rows


def _searchable(row: Row) -> str:
    names = row.names
    return f"{names.method} {names.team} {names.affiliation} {names.authors}".casefold()


def _sorted(board: Board, rows: list[Row], selection: Selection) -> list[Row]:
    """Sorting is stable, so rows that look equal stay in the order of their ranks."""
    if selection.sort == "method":
        return sorted(rows, key=lambda row: row.names.method.casefold(), reverse=selection.reverse)
    if selection.sort == "date":
        return sorted(rows, key=attrgetter("received_at"), reverse=not selection.reverse)
    column = next((column for column in board.all_columns if column.key == selection.sort), None)
    if not column:
        return sorted(rows, key=attrgetter("rank"), reverse=selection.reverse)
    sign = -1 if column.higher_is_better != selection.reverse else 1

    def place(row: Row) -> float:
        value = row.value(column)
        return float("inf") if value is None else sign * value

    return sorted(rows, key=place)
