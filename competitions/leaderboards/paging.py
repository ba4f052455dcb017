"""Searching, sorting and paging a board, and the query parameters that ask for it."""

import math
from dataclasses import dataclass, fields, replace
from operator import itemgetter
from typing import Any
from urllib.parse import urlencode

from django.http import QueryDict

from competitions.leaderboards.boards import Board, Places
from competitions.leaderboards.rank_ranges import RANGED_ROWS, Ranges, rank_ranges
from competitions.leaderboards.rows import Names, Row, all_facts, all_names, all_times, all_values, rows_at
from competitions.submissions.facts import PREFIX
from evaluation.formats.text import search_key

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


def page_of(board: Board, selection: Selection) -> Page:
    start, end = selection.offset, selection.offset + selection.limit
    if selection.search or board.filters or not selection.is_by_rank:
        matching = _sorted(board, _matching(board, selection.search), selection)
        return Page(rows_at(board, matching[start:end]), len(matching), rank_ranges(board))
    top = board.top(min(end, board.count))
    ranges = rank_ranges(board) if start < RANGED_ROWS else {}
    return Page(rows_at(board, top[start:end]), board.count, ranges, starts_at_top=not start)


def filtered_places(board: Board) -> Places:
    """The places that pass the board's filters. An answer that the reader may not see passes none."""
    places = board.places
    answers = all_facts(board) if board.filters else {}
    for each in board.filters:
        places = [place for place in places if each.admits(answers.get(place[0], {}).get(each.key))]
    return places


def _matching(board: Board, search: str) -> Places:
    # Read the places before the names, so that every place has a name even if an entry is scored in between.
    places, words = filtered_places(board), search_key(search).split()
    if words:
        texts = {score_id: _searchable(names) for score_id, names in all_names(board).items()}
        for word in words:
            places = [place for place in places if word in texts.get(place[0], "")]
    return places


def _searchable(names: Names) -> str:
    return search_key(f"{names.method} {names.team} {names.affiliation} {names.authors}")


def _sorted(board: Board, places: Places, selection: Selection) -> Places:
    """Sorting is stable, so rows that look equal stay in the order of their ranks. One just removed is dropped."""
    if selection.sort == "method":
        names = all_names(board)
        places = [place for place in places if place[0] in names]
        return sorted(places, key=lambda place: search_key(names[place[0]].method), reverse=selection.reverse)
    if selection.sort == "date":
        times = all_times(board)
        places = [place for place in places if place[0] in times]
        return sorted(places, key=lambda place: times[place[0]], reverse=not selection.reverse)
    if fact := next((fact for fact in board.fact_columns if PREFIX + fact.key == selection.sort), None):
        return _by_answer(board, places, fact.key, reverse=selection.reverse)
    column = next((column for column in board.all_columns if column.key == selection.sort), None)
    if not column:
        return sorted(places, key=itemgetter(1), reverse=selection.reverse)
    sign = -1 if column.higher_is_better != selection.reverse else 1
    keys = {score_id: sign * value for score_id, value in all_values(board, column).items()}
    return sorted(places, key=lambda place: keys.get(place[0], math.inf))


def _by_answer(board: Board, places: Places, key: str, *, reverse: bool) -> Places:
    """Rows that show no answer come last. A deleted field may have left texts among numbers."""
    given = ((score_id, answers[key]) for score_id, answers in all_facts(board).items() if key in answers)
    keys = {pk: (search_key(answer), 0) if isinstance(answer, str) else ("", answer) for pk, answer in given}
    answered = sorted((place for place in places if place[0] in keys), key=lambda at: keys[at[0]], reverse=reverse)
    return answered + [place for place in places if place[0] not in keys]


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
