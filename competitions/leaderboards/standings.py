"""Which entries a leaderboard lists, and their ranks."""

from typing import Any

from django.db.models import BigIntegerField, Case, F, Q, QuerySet, When, Window
from django.db.models.functions import RowNumber
from msgspec import Struct

from competitions.catalog.models import BoardRows, Phase, ScoringSetup, Subset
from competitions.leaderboards.models import Score
from competitions.participants.access import Sight, listed_entries
from competitions.submissions.models import Status, Submission, Visibility

BEST_FIRST = ("sort_key", "submission__received_at", "submission_id")
IS_BASELINE = Q(submission__team__is_baseline=True)
# Baselines stand apart from each other. A team's anonymous methods stand apart from its named ones: else its name
# would leave the board just as an anonymous row took the lead.
PART_OF_TEAM = Case(
    When(IS_BASELINE, then=F("submission__method")),
    When(submission__method__visibility=Visibility.ANONYMOUS, then=-1),
    default=0,
    output_field=BigIntegerField(),
)
BY_TEAM = (F("submission__team"), PART_OF_TEAM)
BY_METHOD = (F("submission__method"),)
# What the entries that compete for one row have in common.
Owner = tuple[int, ...]


class Standing(Struct, frozen=True, gc=False):
    score_id: int
    rank: int
    sort_key: float
    owner: Owner


def standings(
    phase: Phase, setup: ScoringSetup, sight: Sight, ranking: str, *, among_best: int | None = None
) -> list[Standing]:
    """Each method's or team's best score under the ranking (a metric's key), best first. Equal scores share a rank.

    `among_best` is how many scores to look at, which gives the start of the list and changes no rank.
    """
    scores = contenders(phase, setup, sight, ranking).order_by(*BEST_FIRST)
    best: dict[Owner, Standing] = {}
    rank, ranked_key = 0, None
    # One pass here takes half the time of the two window functions that it would take in SQL.
    for score in scores.values_list("pk", "sort_key", *_row_key(phase))[:among_best]:
        score_id, sort_key, owner = score[0], score[1], score[2:]
        if owner not in best:
            if sort_key != ranked_key:
                rank, ranked_key = len(best) + 1, sort_key
            best[owner] = Standing(score_id, rank, sort_key, owner)
    return list(best.values())


def row_count(phase: Phase, setup: ScoringSetup, sight: Sight, ranking: str) -> int:
    """The length of the standings, without numbering them."""
    return contenders(phase, setup, sight, ranking).values_list(*_row_key(phase)).distinct().count()


def contenders(phase: Phase, setup: ScoringSetup, sight: Sight, ranking: str) -> QuerySet[Score]:
    """The scores that count: all listed ones or, on the private subset, those of finals and of later phases."""
    listed = Score.objects.filter(listed_entries(sight, through="submission__"), setup=setup, ranking=ranking)
    scores = listed.filter(subset=sight.subset, submission__phase__in={phase.pk, phase.original.pk})
    if sight.subset == Subset.PUBLIC:
        return scores
    # A pick binds whatever its method's visibility, or hiding it after the reveal would buy a second try.
    picks = Submission.objects.filter(phase=phase.original, is_final=True, status=Status.SCORED, disqualification="")
    undecided = listed.filter(
        IS_BASELINE | ~Q(submission__team__in=picks.values("team")),
        subset=Subset.PUBLIC,
        submission__phase=phase.original,
    )
    placed = undecided.annotate(place=Window(RowNumber(), partition_by=BY_TEAM, order_by=BEST_FIRST))
    by_default = Q(submission__in=placed.filter(place=1).values("submission"))
    return scores.filter(Q(submission__is_final=True) | by_default | ~Q(submission__phase=phase.original))


def _row_key(phase: Phase) -> tuple[Any, ...]:
    """A later entry never displaces an original one."""
    owner = BY_TEAM if phase.task.board_rows == BoardRows.TEAM else BY_METHOD
    return (*owner, F("submission__phase")) if phase.continues_id else owner
