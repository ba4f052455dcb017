"""Which entries a leaderboard lists, and their ranks."""

from typing import Any

from django.db.models import BigIntegerField, Case, F, Q, QuerySet, When, Window
from django.db.models.functions import Rank, RowNumber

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


def standings(
    phase: Phase, setup: ScoringSetup, sight: Sight, ranking: str, *, down_to: float | None = None
) -> QuerySet[Score]:
    """Each method's or team's best score under the ranking (a metric's key), best first, annotated with `rank`.

    Filtering the result would renumber it. `down_to` is a sort key at which the list ends, which saves time and
    changes no rank.
    """
    scores = contenders(phase, setup, sight, ranking)
    if down_to is not None:
        scores = scores.filter(sort_key__lte=down_to)
    best = Score.objects.filter(pk__in=_best_of_each(scores, _row_key(phase)).values("pk"))
    return best.annotate(rank=Window(Rank(), order_by="sort_key")).order_by(*BEST_FIRST)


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
    by_default = Q(submission__in=_best_of_each(undecided, BY_TEAM).values("submission"))
    return scores.filter(Q(submission__is_final=True) | by_default | ~Q(submission__phase=phase.original))


def _row_key(phase: Phase) -> tuple[Any, ...]:
    """What the entries that compete for one row have in common. A later entry never displaces an original one."""
    owner = BY_TEAM if phase.task.board_rows == BoardRows.TEAM else BY_METHOD
    return (*owner, F("submission__phase")) if phase.continues_id else owner


def _best_of_each(scores: QuerySet[Score], key: tuple[Any, ...]) -> QuerySet[Score]:
    return scores.annotate(place=Window(RowNumber(), partition_by=key, order_by=BEST_FIRST)).filter(place=1)
