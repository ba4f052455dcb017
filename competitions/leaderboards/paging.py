"""Searching, sorting and paging a board, and the query parameters that ask for it."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any
from urllib.parse import urlencode

import numpy as np
from django.http import QueryDict

from competitions.leaderboards.boards import LONGEST_TOP, Board
from competitions.leaderboards.lookups import BoardRequest
from competitions.leaderboards.rank_ranges import RANGED_ROWS, Ranges, rank_ranges
from competitions.leaderboards.rows import Row, all_facts, all_names, exact_values, rows_at
from competitions.leaderboards.standings import Places
from competitions.submissions.facts import PREFIX
from evaluation.arrays import Ints
from evaluation.formats.text import search_key
from evaluation.protocol import Metric

PAGE_SIZE = 100

LONGEST_VALUE = 100


@dataclass(frozen=True)
class Selection:
    """`sort` is "rank", "method", "date", "fact.KEY" or a column's key. The best comes first, unless `reverse`."""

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
    rank_ranges: Ranges
    starts_at_top: bool = False


def page_of(requested: BoardRequest, selection: Selection) -> Page:
    board = requested.board_or_404
    start, end = selection.offset, selection.offset + selection.limit
    is_plain = selection.is_by_rank and not (selection.search or board.filters)
    if is_plain and end <= LONGEST_TOP:
        count, places = board.count, board.top(end)[start:]
    else:
        standings = requested.load_standings()
        matching = _sorted(board, _matching(board, selection.search), selection)
        count, places = len(matching), standings.places(matching[start:end])
    ranges = {} if is_plain and start >= RANGED_ROWS else rank_ranges(board)
    return Page(rows_at(board, places), count, ranges, starts_at_top=is_plain and not start)


def filtered_places(board: Board) -> Places:
    return board.standings.places(_filtered(board))


def _filtered(board: Board) -> Ints:
    """The positions in the standings that pass the board's filters. An answer hidden from the reader passes none."""
    score_ids = board.standings.score_ids
    if not board.filters:
        return np.arange(len(score_ids))
    answers = all_facts(board)
    for each in board.filters:
        answers = {score_id: given for score_id, given in answers.items() if each.admits(given.get(each.key))}
    return np.flatnonzero(np.isin(score_ids, list(answers)))


def _matching(board: Board, search: str) -> Ints:
    # Read the standings before the names, so that every row has a name even if an entry is scored in between.
    rows, words = _filtered(board), search_key(search).split()
    if not words:
        return rows
    texts = {method: search_key(text) for method, text in all_names(board, searched=True).items()}
    methods = list(texts)
    for word in words:
        methods = [method for method in methods if word in texts[method]]
    return rows[np.isin(board.standings.methods[rows], methods)]


def _sorted(board: Board, rows: Ints, selection: Selection) -> Ints:
    """Sorting is stable, so rows that look equal stay in the order of their ranks."""
    standings, reverse = board.standings, selection.reverse
    if selection.sort == "method":
        names = {method: search_key(name) for method, name in all_names(board).items()}
        return rows[_order_by_key(standings.methods[rows], names, reverse=reverse)]
    if fact := next((fact for fact in board.fact_columns if PREFIX + fact.key == selection.sort), None):
        given = ((score_id, answers[fact.key]) for score_id, answers in all_facts(board).items() if fact.key in answers)
        # A deleted field may have left texts among numbers.
        keys = {pk: (search_key(answer), 0) if isinstance(answer, str) else ("", answer) for pk, answer in given}
        return rows[_order_by_key(standings.score_ids[rows], keys, reverse=reverse)]
    if selection.sort == "date":
        numbers = -standings.times[rows]
    elif column := next((column for column in board.all_columns if column.key == selection.sort), None):
        return _by_column(board, rows, column, selection)
    else:
        numbers = standings.ranks[rows]
    return rows[np.argsort(-numbers if reverse else numbers, kind="stable")]


def _order_by_key(ids: Ints, keys: Mapping[int, Any], *, reverse: bool) -> list[int]:
    """Those with no key come last."""
    found = list(map(keys.get, ids.tolist()))
    with_key = (at for at, key in enumerate(found) if key is not None)
    in_order = sorted(with_key, key=found.__getitem__, reverse=reverse)  # type: ignore[arg-type]
    return in_order + [at for at, key in enumerate(found) if key is None]


def _by_column(board: Board, rows: Ints, column: Metric, selection: Selection) -> Ints:
    """Rows with no value come last. Only the selected page is in its final order."""
    sign = -1 if column.higher_is_better != selection.reverse else 1
    values = sign * exact_values(board, column)
    values[np.isnan(values)] = np.inf
    rows = rows[np.argsort(values[rows], kind="stable")]
    page = rows[selection.offset : selection.offset + selection.limit]
    if board.visibility.privileged or not len(page):
        return rows

    def shown(row: int) -> float:
        return column.rounded(values[row])

    # Hidden digits must not decide the order. Rounding is slow, so only the page and its ties are sorted again.
    first, last = bisect_left(rows, shown(page[0]), key=shown), bisect_right(rows, shown(page[-1]), key=shown)
    rows[first:last] = sorted(np.sort(rows[first:last]).tolist(), key=shown)
    return rows


def facts_in(query: QueryDict) -> tuple[tuple[str, str], ...]:
    """The key and the text of each parameter `fact.KEY` that is not blank."""
    texts = {name.removeprefix(PREFIX): query.get(name, "").strip() for name in query if name.startswith(PREFIX)}
    return tuple(sorted((key, text) for key, text in texts.items() if text))


@dataclass(frozen=True)
class Address:
    """A reader's choices on a board, which every link carries as its query.

    `sort` is a `Selection.sort`, with a leading minus for the reverse order.
    With `view` set to "full", an organizer's downloads and plots show all that the organizer sees.
    """

    phase: str = ""
    subset: str = ""
    ranking: str = ""
    search: str = ""
    sort: str = ""
    page: str = ""
    view: str = ""
    # A row that is ticked for a comparison.
    entry: str = ""
    division: str = ""
    # The filters, as `facts_in` gives them.
    facts: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, query: QueryDict) -> "Address":
        texts: dict[str, Any] = {field.name: query.get(field.name, "").strip()[:LONGEST_VALUE] for field in fields(cls)}
        # A choice may be longer.
        return cls(**texts | {"division": query.get("division", ""), "facts": facts_in(query)})

    @property
    def is_full(self) -> bool:
        return self.view == "full"

    @property
    def page_number(self) -> int:
        return max(1, int(self.page)) if self.page.isdecimal() else 1

    @property
    def selection(self) -> Selection:
        offset = (self.page_number - 1) * PAGE_SIZE
        return Selection(offset, PAGE_SIZE, self.search, self.sort.lstrip("-") or "rank", self.sort.startswith("-"))

    @property
    def values(self) -> dict[str, str]:
        texts = {name: value for name, value in vars(self).items() if value and name != "facts"}
        return texts | {PREFIX + key: text for key, text in self.facts}

    def __str__(self) -> str:
        return "?" + urlencode(self.values)

    def changed(self, **changes: Any) -> "Address":
        """Any change leads back to the first page."""
        return replace(self, **({"page": ""} | changes))

    def sorted_by(self, key: str) -> "Address":
        """A second click on a heading turns the order round."""
        selection = self.selection
        return self.changed(sort=f"-{key}" if (selection.sort, selection.reverse) == (key, False) else key)

    def direction(self, key: str, best_is_highest: bool) -> str:
        """The heading's aria-sort, if the table is sorted by it."""
        selection = self.selection
        if selection.sort != key:
            return ""
        return "descending" if best_is_highest != selection.reverse else "ascending"
