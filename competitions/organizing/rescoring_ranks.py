"""How a rescoring would change each ranked table of a phase, and of the phases that continue it."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from django.db.models import Exists, OuterRef

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import Phase, ScoringSetup, Subset
from competitions.leaderboards.models import Score
from competitions.leaderboards.standings import Owner, RankedRow, standings
from competitions.participants.access import BoardVisibility
from competitions.submissions.models import Submission

MOST_LISTED = 100


class RankedBoard(NamedTuple):
    label: str
    phase: Phase
    subset: Subset
    metric: str


class Place(NamedTuple):
    rank: int
    score: str
    submission: Submission


class Change(NamedTuple):
    """None where the row is not on that board."""

    old: Place | None
    new: Place | None

    @property
    def submission(self) -> Submission:
        return next(place.submission for place in (self.new, self.old) if place)

    @property
    def climb(self) -> int | None:
        return self.old.rank - self.new.rank if self.old and self.new else None

    @property
    def has_other_entry(self) -> bool:
        return bool(self.old and self.new and self.old.submission != self.new.submission)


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
    rankings = {ranking.metric: ranking.label for setup in (new, old) for ranking in rankings_of(phase.task, setup)}
    tables = {}
    for shown, subset, metric in product([phase, *phase.continuations.all()], subsets, rankings):
        label = rankings[metric] if len(subsets) == 1 else f"{rankings[metric]}, {subset}"
        titled = label if shown == phase else f"{shown.title}: {label}"
        tables[f"{shown.slug}:{subset}:{metric}"] = RankedBoard(titled, shown, subset, metric)
    return tables


def scores_differ(old: ScoringSetup, new: ScoringSetup, *, subset: Subset, metric: str) -> bool:
    """Whether any entry's score differs. It is much quicker than ranking, as the query stops at the first one."""
    scores = Score.objects.filter(subset=subset, ranking=metric)
    alike = scores.filter(setup=old, submission=OuterRef("submission"), sort_key=OuterRef("sort_key"))
    after = scores.filter(setup=new)
    return after.filter(~Exists(alike)).exists() or after.count() != scores.filter(setup=old).count()


def rank_changes(table: RankedBoard, old: ScoringSetup, new: ScoringSetup, returning: frozenset[int]) -> RankChanges:
    """As organizers see the table."""
    before = _rows(table, old, BoardVisibility(table.subset, privileged=True))
    after = _rows(table, new, BoardVisibility(table.subset, privileged=True, returning=returning))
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
    places = (
        _places([rows.get(owner) for owner in listed], setup, table) for rows, setup in [(before, old), (after, new)]
    )
    return RankChanges(table.label, len(owners), moved_count, list(map(Change, *places)))


def _rows(table: RankedBoard, setup: ScoringSetup, visibility: BoardVisibility) -> dict[Owner, RankedRow]:
    return {row.owner: row for row in standings(table.phase, setup, visibility, table.metric)}


def _places(rows: list[RankedRow | None], setup: ScoringSetup, table: RankedBoard) -> list[Place | None]:
    """Names are fetched only for the few rows that are listed."""
    named = Score.objects.select_related("submission__team", "submission__method")
    scores = named.in_bulk([row.score_id for row in rows if row])
    columns = {column.key: column for column in setup.columns}

    def place(row: RankedRow) -> Place:
        column = columns[table.metric]
        value = -row.sort_key if column.higher_is_better else row.sort_key
        return Place(row.rank, column.formatted(value), scores[row.score_id].submission)

    return [place(row) if row else None for row in rows]
