"""Which entries a leaderboard lists, and their ranks."""

from typing import NamedTuple, TypeVar

from django.db.models import BigIntegerField, Case, Count, ExpressionWrapper, F, Q, QuerySet, Sum, When, Window
from django.db.models.expressions import Combinable
from django.db.models.functions import RowNumber
from msgspec import Struct

from competitions.catalog.models import BoardRows, Phase, ScoringSetup, Subset
from competitions.leaderboards.models import Score
from competitions.participants.access import BoardVisibility, listed_entries
from competitions.submissions.finals import had_visibility, is_final_entry, unrecorded_finals
from competitions.submissions.models import Visibility

BEST_FIRST = ("sort_key", "submission__received_at", "submission_id")
IS_BASELINE = Q(submission__team__is_baseline=True)
# Identifies the method or team whose entries compete for one row.
Owner = int
NumberT = TypeVar("NumberT", int, Combinable)


class RankedRow(Struct, gc=False):
    score_id: int
    rank: int
    sort_key: float
    owner: Owner
    # Of all the scores that compete for the row.
    score_ids: list[int]


class Version(NamedTuple):
    """A checksum of a board's rows, which the database can work out without ranking them."""

    row_count: int
    checksum: int


def standings(
    phase: Phase,
    setup: ScoringSetup,
    visibility: BoardVisibility,
    ranking: str,
    *,
    among_best: int | None = None,
    unrecorded: list[int] | None = None,
) -> list[RankedRow]:
    """Each method's or team's best score under the ranking (a metric's key), best first. Equal scores share a rank.

    `among_best` is how many scores to look at, which gives the start of the list and changes no rank.
    """
    scores = ranked_scores(phase, setup, visibility, ranking, unrecorded).order_by(*BEST_FIRST)
    best: dict[Owner, RankedRow] = {}
    rank, ranked_key = 0, None
    # One pass here takes half the time of the two window functions that it would take in SQL.
    for score_id, sort_key, owner in scores.values_list("pk", "sort_key", _owner(phase, visibility))[:among_best]:
        if owner not in best:
            if sort_key != ranked_key:
                rank, ranked_key = len(best) + 1, sort_key
            best[owner] = RankedRow(score_id, rank, sort_key, owner, [])
        best[owner].score_ids.append(score_id)
    return list(best.values())


def version_of(rows: list[RankedRow]) -> Version:
    return Version(len(rows), sum(_hashed(score_id, row.owner) for row in rows for score_id in row.score_ids))


def version(phase: Phase, setup: ScoringSetup, visibility: BoardVisibility, ranking: str) -> Version:
    """The same as `version_of` the standings, and quicker."""
    scores, owner = ranked_scores(phase, setup, visibility, ranking), _owner(phase, visibility)
    checksum = Sum(_hashed(F("pk"), owner), default=0, output_field=BigIntegerField())
    return Version(**scores.aggregate(row_count=Count(owner, distinct=True), checksum=checksum))


def ranked_scores(
    phase: Phase, setup: ScoringSetup, visibility: BoardVisibility, ranking: str, unrecorded: list[int] | None = None
) -> QuerySet[Score]:
    """The scores that count: all listed ones or, on the private subset, those of finals, baselines and later phases.

    `unrecorded` are the `unrecorded_finals`, for a caller that has them. They are the same under every ranking.
    """
    original = phase.original
    listed = Score.objects.filter(listed_entries(visibility, through="submission__"), setup=setup, ranking=ranking)
    scores = listed.filter(subset=visibility.subset, submission__phase__in={phase.pk, original.pk})
    if visibility.subset == Subset.PUBLIC:
        return scores
    if unrecorded is None:
        unrecorded = unrecorded_finals(original, setup, returning=visibility.returning)
    baselines = listed.filter(IS_BASELINE, subset=Subset.PUBLIC, submission__phase=original)
    placed = baselines.annotate(place=Window(RowNumber(), partition_by="submission__method", order_by=BEST_FIRST))
    return scores.filter(
        is_final_entry(original, unrecorded, through="submission__", ranking=ranking)
        | Q(submission__in=placed.filter(place=1).values("submission"))
        | ~Q(submission__phase=original)
    )


def _owner(phase: Phase, visibility: BoardVisibility) -> Combinable:
    """The row's `Owner` in SQL. Post-competition entries get rows of their own, so they displace no original one."""
    owner = _part_of_team(phase, visibility) if phase.task.board_rows == BoardRows.TEAM else F("submission__method")
    if not phase.continues_id:
        return owner
    is_later = Case(When(submission__phase=phase, then=1), default=0)
    return ExpressionWrapper(2 * owner + is_later, BigIntegerField())


def _part_of_team(phase: Phase, visibility: BoardVisibility) -> Case:
    """The `Owner` on a board that lists teams. Each baseline has a row, and so have a team's anonymous methods.

    If named and anonymous methods shared a row, a team's name would vanish just as an anonymous row took the lead,
    which would unmask it. Finals use the visibility at the deadline, so that hiding a name later adds no row.
    """
    is_anonymous = Q(submission__method__visibility=Visibility.ANONYMOUS)
    if visibility.subset == Subset.PRIVATE:
        is_final = Q(submission__phase=phase.original)
        was_anonymous = had_visibility(phase.original, Visibility.ANONYMOUS, through="submission__")
        is_anonymous = (is_final & was_anonymous) | (~is_final & is_anonymous)
    team, method = F("submission__team"), F("submission__method")
    cases = When(IS_BASELINE, then=3 * method + 2), When(is_anonymous, then=3 * team + 1)
    return Case(*cases, default=3 * team, output_field=BigIntegerField())


def _hashed(score_id: NumberT, owner: NumberT) -> NumberT:
    """Python and SQL work it out alike, within 64 bits. Plain sums of different ids are too often equal."""
    spread = (score_id % 2_147_483_647 * 1_583_458_089 + owner) % 2_147_483_647
    return spread * spread % 2_147_483_629
