"""One ranked table as one sight shows it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from django.db.models import QuerySet

from competitions.catalog.columns import columns_of, rankings_of
from competitions.catalog.models import Phase, ScoringSetup, Subset
from competitions.leaderboards.models import Score
from competitions.leaderboards.standings import Standing, Version, standings, version, version_of
from competitions.participants.access import Sight
from evaluation.protocol import Metric, Ranking

# How many scores to look at for each row that is wanted, before looking at them all.
SCORES_PER_ROW = 4
# What a file says that shows more than the public sees.
FULL_VIEW = "Organizers' full view, not for publication"
# The id and the rank of each listed score.
Places = list[tuple[int, int]]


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

    @property
    def places(self) -> Places:
        """Best first."""
        return self.whole[0]

    @cached_property
    def version(self) -> Version:
        has_read_places = "whole" in vars(self)
        if has_read_places or self._is_of_finals:
            return self.whole[1]
        return version(self.phase, self.setup, self.sight, self.ranking.metric)

    @property
    def count(self) -> int:
        return self.version.row_count

    def top(self, length: int) -> Places:
        """The first places. Most readers want the top, and numbering it alone is quick."""
        if self._is_of_finals:
            return self.places[:length]
        # Enough, unless most of the leading scores are their owners' second best.
        found = _places(self._standings(among_best=length * SCORES_PER_ROW))
        return (found if len(found) >= length else self.places)[:length]

    @property
    def _is_of_finals(self) -> bool:
        """Finding the finals takes a pass over all entries, so such a board is read once, whole."""
        return self.sight.subset == Subset.PRIVATE

    @cached_property
    def whole(self) -> tuple[Places, Version]:
        rows = self._standings(among_best=None)
        return _places(rows), version_of(rows)

    def _standings(self, among_best: int | None) -> list[Standing]:
        return standings(self.phase, self.setup, self.sight, self.ranking.metric, among_best=among_best)


def _places(rows: list[Standing]) -> Places:
    return [(row.score_id, row.rank) for row in rows]
