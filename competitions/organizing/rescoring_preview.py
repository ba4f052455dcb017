"""What switching to a rescored board would change: who returns or drops out, the ranks, and the columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, product
from typing import NamedTuple

import numpy as np
from django.db.models import Count, Exists, F, FilteredRelation, OuterRef, Q, TextField
from django.db.models.functions import Cast
from msgspec import Struct, defstruct
from msgspec.json import Decoder
from msgspec.structs import astuple

from competitions.catalog.columns import columns_of, rankings_of
from competitions.catalog.models import Phase, ScoringSetup, Subset, Task
from competitions.leaderboards.boards import Board
from competitions.leaderboards.models import Score
from competitions.leaderboards.rows import Names, Row, rows_at
from competitions.participants.access import BoardVisibility
from competitions.submissions.evaluations import SCORABLE, entries_of, gaining_scores, is_rescored
from competitions.submissions.models import PENDING, Evaluation, Status, Submission
from competitions.submissions.quotas import admitted
from evaluation.arrays import Floats
from evaluation.protocol import Metric, Ranking

COLUMNS = "columns"
# One that was refused before has nothing to lose.
REFUSED_ANEW = Q(status=Status.REJECTED) & ~Q(submission__status=Status.REJECTED)

MOST_LISTED = 100

ABSENT = "none"


@dataclass(frozen=True)
class Progress:
    total: int
    done: int
    refused: int
    failed: int
    is_finished: bool


@dataclass(frozen=True)
class Returning:
    """The entries that would gain a score: all their ids, the first few to list, and how many the quota keeps out."""

    ids: frozenset[int]
    listed: list[Submission]
    over_quota_count: int


class RankedRow(Struct, gc=False):
    score_id: int
    rank: int
    sort_key: float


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


class ColumnChange(NamedTuple):
    """The largest change that shows at the column's precision."""

    label: str
    submission: int
    old: str
    new: str


@dataclass(frozen=True)
class Preview:
    """It holds one board's rank changes or the columns' changes, not all: working out each reads every entry."""

    returning: Returning
    # Labels by key: of the tables that may change, and of the columns.
    views: dict[str, str]
    view: str
    ranks: RankChanges | None = None
    columns: list[ColumnChange] | None = None
    changes_nothing: bool = False


def progress(setup: ScoringSetup) -> Progress:
    is_finished = is_rescored(setup)
    counts = setup.evaluations.aggregate(
        total=Count("pk"),
        done=Count("pk", ~Q(status__in=PENDING)),
        refused=Count("pk", REFUSED_ANEW),
        failed=Count("pk", Q(status=Status.FAILED)),
    )
    if not is_finished:
        # Not every entry may be queued yet.
        counts["total"] = max(counts["total"], entries_of(setup.phase).filter(SCORABLE).count())
    return Progress(**counts, is_finished=is_finished)


def losses(setup: ScoringSetup) -> list[Evaluation]:
    """Entries that would have no score."""
    lost = setup.evaluations.filter(REFUSED_ANEW | Q(status=Status.FAILED))
    return list(lost.select_related("submission__team", "submission__method").order_by("pk")[:MOST_LISTED])


def preview(phase: Phase, view: str = "") -> Preview:
    """For a phase whose rescoring has finished. An unknown view stands for the first that has a change."""
    old, new = phase.setup, phase.next_setup
    assert old and new
    returning = _returning(new)
    differ = cache(partial(scores_differ, old, new))
    every = _tables_of(phase, old, new)

    def may_change(subset: Subset, metric: str) -> bool:
        # A private board lists finals, which public scores choose. So it can change when only those do.
        choosing = (differ(subset=Subset.PUBLIC, metric=table.ranking.metric) for table in every.values())
        return differ(subset=subset, metric=metric) or (subset == Subset.PRIVATE and any(choosing))

    tables = {key: table for key, table in every.items() if may_change(table.subset, table.ranking.metric)}
    views = {key: table.label for key, table in tables.items()} | {COLUMNS: "All columns"}
    for key, table in tables.items():
        if key == view or view not in views:
            ranks = _rank_changes(table, old, new, returning.ids)
            if ranks.rows or key == view:
                return Preview(returning, views, key, ranks=ranks)
    columns = list(_column_changes(phase.task, old, new))
    changes_nothing = not (tables or columns or returning.ids)
    return Preview(returning, views, COLUMNS, columns=columns, changes_nothing=changes_nothing)


def _returning(setup: ScoringSetup) -> Returning:
    unscored = dict(gaining_scores(setup).annotate(holds_quota=SCORABLE).values_list("pk", "holds_quota"))
    outside_quota = Submission.objects.filter(pk__in=[pk for pk, holds_quota in unscored.items() if not holds_quota])
    let_in = admitted(outside_quota.select_related("team").prefetch_related("phase"))
    ids = [pk for pk, holds_quota in unscored.items() if holds_quota or pk in let_in]
    listed = Submission.objects.filter(pk__in=ids[:MOST_LISTED]).select_related("team", "method").order_by("pk")
    return Returning(frozenset(ids), list(listed), len(unscored) - len(ids))


def _subsets_of(old: ScoringSetup, new: ScoringSetup) -> list[Subset]:
    return list(Subset) if old.has_split or new.has_split else [Subset.PUBLIC]


def _tables_of(phase: Phase, old: ScoringSetup, new: ScoringSetup) -> dict[str, RankedBoard]:
    """Every board of the phase, by key, including those that only one of the two setups has."""
    subsets = _subsets_of(old, new)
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


def _rank_changes(table: RankedBoard, old: ScoringSetup, new: ScoringSetup, returning: frozenset[int]) -> RankChanges:
    """As organizers see the table."""
    old_board = Board(table.phase, old, BoardVisibility(table.subset, privileged=True), table.ranking)
    new_board = replace(old_board, setup=new, visibility=replace(old_board.visibility, returning=returning))
    before, after = _rows_by_owner(old_board), _rows_by_owner(new_board)
    owners = after | before
    unmoved = {owner for owner, was in before.items() if owner in after and after[owner].rank == was.rank}
    changed = [owner for owner in owners if owner not in unmoved or before[owner].sort_key != after[owner].sort_key]
    listed = changed[:MOST_LISTED]
    changes = map(Change, _listed_rows(old_board, before, listed), _listed_rows(new_board, after, listed))
    return RankChanges(table.label, len(owners), len(owners) - len(unmoved), list(changes))


def _rows_by_owner(board: Board) -> dict[int, RankedRow]:
    standings = board.standings
    rows = map(RankedRow, standings.score_ids.tolist(), standings.ranks.tolist(), standings.sort_keys.tolist())
    return dict(zip(standings.owners.tolist(), rows, strict=True))


def _listed_rows(board: Board, ranked: dict[int, RankedRow], owners: list[int]) -> list[Row | None]:
    """Names are fetched only for the few rows that are listed."""
    places = {owner: (ranked[owner].score_id, ranked[owner].rank) for owner in owners if owner in ranked}
    rows = dict(zip(places, rows_at(board, list(places.values())), strict=True))
    return [rows.get(owner) for owner in owners]


def _column_changes(task: Task, old: ScoringSetup, new: ScoringSetup) -> Iterator[ColumnChange]:
    """Over every entry that keeps a score, on a board or not."""
    columns = {column.key: column for setup in (old, new) for column in columns_of(task, setup)}
    changed = _changed_metrics(old, new)
    if not changed:
        return
    submissions, *texts = zip(*changed, strict=True)
    subsets = _subsets_of(old, new)
    before, after = (_metric_values(side, subsets, list(columns)) for side in texts)
    for (subset, key), was, will_be in zip(product(subsets, columns), before.T, after.T, strict=True):
        column = columns[key]
        if (row := _largest_shown(column, was, will_be)) is not None:
            label = column.full_label if len(subsets) == 1 else f"{column.full_label}, {subset}"
            yield ColumnChange(label, submissions[row], _shown(column, was[row]), _shown(column, will_be[row]))


def _changed_metrics(old: ScoringSetup, new: ScoringSetup) -> list[tuple[int, str, str]]:
    """Each entry whose metrics differ, with the old and the new as JSON."""
    earlier = FilteredRelation("submission__evaluations", condition=Q(submission__evaluations__setup=old))
    pairs = new.evaluations.alias(earlier=earlier).annotate(
        before=Cast("earlier__metrics", TextField()), after=Cast("metrics", TextField())
    )
    scored = pairs.filter(status=Status.SCORED, earlier__status=Status.SCORED, submission__status=Status.SCORED)
    return list(scored.filter(~Q(before=F("after"))).values_list("submission", "before", "after"))


def _metric_values(texts: Sequence[str], subsets: list[Subset], keys: list[str]) -> Floats:
    """A row for each text, with NaN for an absent value. Structs are much quicker to decode than dicts."""
    names = {f"column_{index}": key for index, key in enumerate(keys)}
    values = defstruct("Values", [(name, float, np.nan) for name in names], rename=names, frozen=True, gc=False)
    metrics = defstruct("Metrics", [(subset.value, values, values()) for subset in subsets], gc=False)
    by_subset = chain.from_iterable(map(astuple, map(Decoder(metrics).decode, texts)))
    return np.fromiter(chain.from_iterable(map(astuple, by_subset)), float).reshape(len(texts), -1)


def _largest_shown(column: Metric, before: Floats, after: Floats) -> int | None:
    rows = np.flatnonzero((before != after) & ~(np.isnan(before) & np.isnan(after)))
    largest_first = rows[np.argsort(-np.abs(after - before)[rows], kind="stable")].tolist()
    return next((row for row in largest_first if _shown(column, before[row]) != _shown(column, after[row])), None)


def _shown(column: Metric, value: float) -> str:
    return ABSENT if np.isnan(value) else column.formatted(value)
