"""How a rescoring would change each ranked table of a phase, and of the phases that continue it."""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from django.db.models import Exists, OuterRef

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import Phase, ScoringSetup, Subset
from competitions.leaderboards.boards import Board, Owner, RankedRow
from competitions.leaderboards.models import Score
from competitions.leaderboards.rows import Names, Row, rows_at
from competitions.participants.access import BoardVisibility
from evaluation.protocol import Ranking

MOST_LISTED = 100


class RankedBoard(NamedTuple):
    label: str
    phase: Phase
    subset: Subset
    ranking: Ranking


class Change(NamedTuple):
    """None where the row is not on that board."""

    old: Row | None
    new: Row | None

    @property
    def names(self) -> Names:
        return next(row.names for row in (self.new, self.old) if row)

    @property
    def climb(self) -> int | None:
        return self.old.rank - self.new.rank if self.old and self.new else None

    @property
    def has_other_entry(self) -> bool:
        return bool(self.old and self.new and self.old.submission_id != self.new.submission_id)


@dataclass(frozen=True)
class RankChanges:
    label: str
    row_count: int
    moved_count: int
    # The best of the rows whose rank or score changes.
    rows: list[Change]


def subsets_of(old: ScoringSetup, new: ScoringSetup) -> list[Subset]:
    return list(Subset) if old.has_split or new.has_split else [Subset.PUBLIC]


def tables_of(phase: Phase, old: ScoringSetup, new: ScoringSetup) -> dict[str, RankedBoard]:
    """Every board of the phase, by key, including those that only one of the two setups has."""
    subsets = subsets_of(old, new)
    rankings = {ranking.metric: ranking for setup in (new, old) for ranking in rankings_of(phase.task, setup)}
    tables = {}
    for shown, subset, ranking in product([phase, *phase.continuations.all()], subsets, rankings.values()):
        label = ranking.label if len(subsets) == 1 else f"{ranking.label}, {subset}"
        titled = label if shown == phase else f"{shown.title}: {label}"
        tables[f"{shown.slug}:{subset}:{ranking.metric}"] = RankedBoard(titled, shown, subset, ranking)
    return tables


def scores_differ(old: ScoringSetup, new: ScoringSetup, *, subset: Subset, metric: str) -> bool:
    """Whether any entry's score differs. It is much quicker than ranking, as the query stops at the first one."""
    scores = Score.objects.filter(subset=subset, ranking=metric)
    alike = scores.filter(setup=old, submission=OuterRef("submission"), sort_key=OuterRef("sort_key"))
    after = scores.filter(setup=new)
    return after.filter(~Exists(alike)).exists() or after.count() != scores.filter(setup=old).count()


def rank_changes(table: RankedBoard, old: ScoringSetup, new: ScoringSetup, returning: frozenset[int]) -> RankChanges:
    """As organizers see the table."""
    old_board = Board(table.phase, old, BoardVisibility(table.subset, privileged=True), table.ranking)
    new_board = replace(old_board, setup=new, visibility=replace(old_board.visibility, returning=returning))
    before, after = ({row.owner: row for row in board.standings()} for board in (old_board, new_board))
    owners = after | before
    moved_count, changed = 0, []
    for owner in owners:
        was, will_be = before.get(owner), after.get(owner)
        if not (was and will_be) or was.rank != will_be.rank:
            moved_count += 1
            changed.append(owner)
        elif was.sort_key != will_be.sort_key:
            changed.append(owner)
    listed = changed[:MOST_LISTED]
    changes = map(Change, _rows(old_board, before, listed), _rows(new_board, after, listed))
    return RankChanges(table.label, len(owners), moved_count, list(changes))


def _rows(board: Board, ranked: dict[Owner, RankedRow], owners: list[Owner]) -> list[Row | None]:
    """Names are fetched only for the few rows that are listed."""
    places = {owner: (ranked[owner].score_id, ranked[owner].rank) for owner in owners if owner in ranked}
    rows = dict(zip(places, rows_at(board, list(places.values())), strict=True))
    return [rows.get(owner) for owner in owners]
