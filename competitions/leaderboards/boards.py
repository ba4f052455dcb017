"""One ranked table as one sight shows it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from django.db.models import QuerySet

from competitions.catalog.columns import columns_of, rankings_of
from competitions.catalog.models import Phase, ScoringSetup
from competitions.leaderboards.models import Score
from competitions.leaderboards.standings import row_count, standings
from competitions.participants.access import Sight
from evaluation.protocol import Metric, Ranking

# How many scores to look at for each row that is wanted, before looking at them all.
REACHES = (2, 20)


def full_label(column: Metric) -> str:
    return f"{column.group} {column.label}".strip()


@dataclass(frozen=True)
class Board:
    phase: Phase
    setup: ScoringSetup
    sight: Sight
    ranking: Ranking

    @cached_property
    def all_columns(self) -> list[Metric]:
        return columns_of(self.phase.task, self.setup)

    @cached_property
    def columns(self) -> list[Metric]:
        """Those that a page has room for."""
        return [column for column in self.all_columns if column.on_leaderboard or column == self.metric]

    @cached_property
    def metric(self) -> Metric:
        return next(column for column in self.all_columns if column.key == self.ranking.metric)

    @property
    def rankings(self) -> list[Ranking]:
        return rankings_of(self.phase.task, self.setup)

    @property
    def siblings(self) -> list["Board"]:
        """The same entries under each of the task's rankings."""
        return [self if ranking == self.ranking else replace(self, ranking=ranking) for ranking in self.rankings]

    @property
    def column_groups(self) -> list[tuple[str, list[Metric]]]:
        return [(group, list(columns)) for group, columns in groupby(self.columns, attrgetter("group"))]

    @cached_property
    def count(self) -> int:
        return row_count(self.phase, self.setup, self.sight, self.ranking.metric)

    def ranked(self, *, down_to: float | None = None) -> QuerySet[Score]:
        return standings(self.phase, self.setup, self.sight, self.ranking.metric, down_to=down_to)

    def top(self, length: int) -> list[tuple[int, int]]:
        """The id and the rank of the first scores. Most readers want the top, and numbering it alone is quick."""
        table = Score.objects.filter(setup=self.setup, subset=self.sight.subset, ranking=self.ranking.metric)
        sort_keys = table.order_by("sort_key").values_list("sort_key", flat=True)
        for reach in REACHES:
            down_to = sort_keys[length * reach :].first()
            found = self._first(length, down_to)
            if down_to is None or len(found) == length:
                return found
        return self._first(length, None)

    def _first(self, length: int, down_to: float | None) -> list[tuple[int, int]]:
        return list(self.ranked(down_to=down_to).values_list("pk", "rank")[:length])  # type: ignore[misc]
