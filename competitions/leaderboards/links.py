"""A leaderboard page's query parameters, and links that change them."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any
from urllib.parse import urlencode

from django.http import QueryDict

from competitions.leaderboards.paging import PAGE_SIZE, Selection

LONGEST_VALUE = 100


@dataclass(frozen=True)
class Address:
    """A page's query. `sort` is a `Selection.sort`, with a leading minus for the reverse order.

    With `view` set to "full", an organizer's downloads and plots show all that the organizer sees.
    """

    phase: str = ""
    subset: str = ""
    ranking: str = ""
    search: str = ""
    sort: str = ""
    page: str = ""
    view: str = ""

    @classmethod
    def of(cls, query: QueryDict) -> "Address":
        return cls(**{field.name: query.get(field.name, "").strip()[:LONGEST_VALUE] for field in fields(cls)})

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
        return {name: value for name, value in asdict(self).items() if value}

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
