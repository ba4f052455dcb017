"""One ranked table as one sight shows it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from django.db.models import QuerySet

from competitions.catalog.columns import columns_of, rankings_of
from competitions.catalog.models import Phase, ScoringSetup, Subset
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

    @property
    def table(self) -> QuerySet[Score]:
        """Every score under this ranking, also those out of sight."""
        return Score.objects.filter(setup=self.setup, subset=self.sight.subset, ranking=self.ranking.metric)

    @cached_property
    def places(self) -> list[tuple[int, int]]:
        """The id and the rank of each listed score, best first."""
        return list(self._places(down_to=None))

    @cached_property
    def count(self) -> int:
        if self._is_of_finals:
            return len(self.places)
        return row_count(self.phase, self.setup, self.sight, self.ranking.metric)

    def top(self, length: int) -> list[tuple[int, int]]:
        """The first places. Most readers want the top, and numbering it alone is quick."""
        sort_keys = self.table.order_by("sort_key").values_list("sort_key", flat=True)
        for reach in () if self._is_of_finals else REACHES:
            down_to = sort_keys[length * reach :].first()
            if down_to is None:
                break
            if len(found := list(self._places(down_to)[:length])) == length:
                return found
        return self.places[:length]

    @property
    def _is_of_finals(self) -> bool:
        """Finding the finals takes a pass over all entries, so such a board is read once, whole."""
        return self.sight.subset == Subset.PRIVATE

    def _places(self, down_to: float | None) -> QuerySet[Score, tuple[int, int]]:
        ranked = standings(self.phase, self.setup, self.sight, self.ranking.metric, down_to=down_to)
        return ranked.values_list("pk", "rank")  # type: ignore[misc]
