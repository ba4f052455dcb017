"""What switching to a rescored board would change."""

from dataclasses import dataclass
from functools import cache, partial

from django.db.models import Count, Q

from competitions.catalog.models import Phase, ScoringSetup, Subset
from competitions.organizing.rescoring_columns import ColumnChange, column_changes
from competitions.organizing.rescoring_ranks import MOST_LISTED, RankChanges, rank_changes, scores_differ, tables_of
from competitions.submissions.evaluations import SCORABLE, entries_of, gaining_scores, is_rescored
from competitions.submissions.models import PENDING, Evaluation, Status, Submission
from competitions.submissions.quotas import admitted

COLUMNS = "columns"
# One that was refused before has nothing to lose.
REFUSED_ANEW = Q(status=Status.REJECTED) & ~Q(submission__status=Status.REJECTED)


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
    every = tables_of(phase, old, new)

    def may_change(subset: Subset, metric: str) -> bool:
        # A private board lists finals, which public scores choose. So it can change when only those do.
        choosing = (differ(subset=Subset.PUBLIC, metric=table.ranking.metric) for table in every.values())
        return differ(subset=subset, metric=metric) or (subset == Subset.PRIVATE and any(choosing))

    tables = {key: table for key, table in every.items() if may_change(table.subset, table.ranking.metric)}
    views = {key: table.label for key, table in tables.items()} | {COLUMNS: "All columns"}
    for key, table in tables.items():
        if key == view or view not in views:
            ranks = rank_changes(table, old, new, returning.ids)
            if ranks.rows or key == view:
                return Preview(returning, views, key, ranks=ranks)
    columns = list(column_changes(phase.task, old, new))
    changes_nothing = not (tables or columns or returning.ids)
    return Preview(returning, views, COLUMNS, columns=columns, changes_nothing=changes_nothing)


def _returning(setup: ScoringSetup) -> Returning:
    unscored = dict(gaining_scores(setup).annotate(holds_quota=SCORABLE).values_list("pk", "holds_quota"))
    outside_quota = Submission.objects.filter(pk__in=[pk for pk, holds_quota in unscored.items() if not holds_quota])
    let_in = admitted(outside_quota.select_related("team").prefetch_related("phase"))
    ids = [pk for pk, holds_quota in unscored.items() if holds_quota or pk in let_in]
    listed = Submission.objects.filter(pk__in=ids[:MOST_LISTED]).select_related("team", "method").order_by("pk")
    return Returning(frozenset(ids), list(listed), len(unscored) - len(ids))
