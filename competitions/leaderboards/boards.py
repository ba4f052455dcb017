"""One leaderboard: a phase, a subset and a ranking, as far as the reader may see them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from django.db.models import QuerySet

from competitions.catalog.columns import columns_of, rankings_of
from competitions.catalog.models import Phase, ScoringSetup, Subset
from competitions.leaderboards.models import Score
from competitions.leaderboards.standings import RankedRow, Version, standings, version, version_of
from competitions.participants.access import BoardVisibility
from competitions.submissions.finals import unrecorded_finals
from evaluation.protocol import Metric, Ranking

# How many scores to look at for each row that is wanted, before looking at them all.
SCORES_PER_ROW = 4
# The note on a download that shows more than the public sees.
FULL_VIEW = "Organizers' full view, not for publication"
# The id and the rank of each listed score.
Places = list[tuple[int, int]]


@dataclass(frozen=True)
class Board:
    phase: Phase
    setup: ScoringSetup
    visibility: BoardVisibility
    ranking: Ranking
    # Set on a board made by `siblings`, so that the finals are looked up once for all rankings.
    sibling_of: "Board | None" = field(default=None, compare=False)

    @cached_property
    def all_columns(self) -> list[Metric]:
        return columns_of(self.phase.task, self.setup)

    @cached_property
    def columns(self) -> list[Metric]:
        """Those that the page shows."""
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
        return [
            self if ranking == self.ranking else replace(self, ranking=ranking, sibling_of=self)
            for ranking in self.rankings
        ]

    @property
    def column_groups(self) -> list[tuple[str, list[Metric]]]:
        return [(group, list(columns)) for group, columns in groupby(self.columns, attrgetter("group"))]

    @property
    def table(self) -> QuerySet[Score]:
        """Every score under this ranking, also those that the reader may not see."""
        return Score.objects.filter(setup=self.setup, subset=self.visibility.subset, ranking=self.ranking.metric)

    @property
    def places(self) -> Places:
        """Best first."""
        return self.whole[0]

    @cached_property
    def version(self) -> Version:
        if self._is_loaded or self._lists_finals:
            return self.whole[1]
        return version(self.phase, self.setup, self.visibility, self.ranking.metric)

    @property
    def count(self) -> int:
        return self.version.row_count

    def top(self, length: int) -> Places:
        """The first places. Most readers want the top, and numbering it alone is quick."""
        if self._is_loaded:
            return self.places[:length]
        # This usually fills the page. It does not if most leading scores are by the same few methods.
        found = _places(self._standings(among_best=length * SCORES_PER_ROW))
        return (found if len(found) >= length else self.places)[:length]

    @property
    def _is_loaded(self) -> bool:
        return "whole" in vars(self)

    @property
    def _lists_finals(self) -> bool:
        """A private board lists only finals. It is short, so reading it whole is the quickest way to count it."""
        return self.visibility.subset == Subset.PRIVATE

    @cached_property
    def unrecorded(self) -> list[int]:
        if self.sibling_of:
            return self.sibling_of.unrecorded
        return unrecorded_finals(self.phase.original, self.setup) if self._lists_finals else []

    @cached_property
    def whole(self) -> tuple[Places, Version]:
        rows = self._standings(among_best=None)
        return _places(rows), version_of(rows)

    def _standings(self, among_best: int | None) -> list[RankedRow]:
        metric, unrecorded = self.ranking.metric, self.unrecorded
        return standings(self.phase, self.setup, self.visibility, metric, among_best=among_best, unrecorded=unrecorded)


def _places(rows: list[RankedRow]) -> Places:
    return [(row.score_id, row.rank) for row in rows]
