"""Finals: the entries by which a team is ranked on the private split.

They depend on the state at the deadline: a team's picks, which it cannot change later, and its methods' visibility,
which is recorded before it changes. So they are the same before `record_finals` has run and after. Once recorded,
they stay the same even if the organizers rescore or disqualify.
"""

from collections.abc import Collection
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db.models import Case, Exists, FilteredRelation, OuterRef, Q, QuerySet, When, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import BoardRows, Phase, ScoringSetup, Subset, lock_competition
from competitions.catalog.sql import id_list
from competitions.catalog.time_zones import time_text
from competitions.participants.access import Viewer, public_visibility
from competitions.participants.models import Team
from competitions.submissions.models import (
    GRACE,
    PENDING,
    DeadlineVisibility,
    Evaluation,
    Final,
    Method,
    Origin,
    Status,
    Submission,
    Visibility,
)
from competitions.submissions.refusals import NotAccepted

# A queued entry can be picked, or a long queue on the last night would take the choice away.
PICKABLE = [*PENDING, Status.SCORED]
VALID_PICK = Q(is_final=True, status__in=PICKABLE, disqualification="") & ~Q(method__visibility=Visibility.PRIVATE)

TEAMS_PER_LOCK = 200


def why_not_pickable(viewer: Viewer, submission: Submission, *, is_final: bool) -> NotAccepted | None:
    """With `is_final` false, why it cannot be unpicked."""
    phase = submission.phase
    if not viewer.owns(submission.team_id):
        return NotAccepted("Only a team's members pick its finals.", http_status=403)
    if submission.origin != Origin.UPLOADED:
        return NotAccepted("An imported entry is listed beside the finals, and cannot be one.", http_status=409)
    if not phase.ranks_finals:
        return NotAccepted(f'The phase "{phase.title}" has no private split to pick finals for.', http_status=409)
    if phase.deadline and phase.has_closed_by(timezone.now()):
        return NotAccepted(f"Finals were fixed at {time_text(phase.deadline)}.", http_status=409)
    if not phase.takes_picks:
        return NotAccepted(f'The phase "{phase.title}" takes no picks.', http_status=409)
    if submission.status not in PICKABLE or submission.disqualification:
        return NotAccepted("Only an entry that counts, queued or scored, can be a final.", http_status=409)
    if is_final and submission.method.visibility == Visibility.PRIVATE:
        reason = "A private method's entry cannot be a final. Change the method's visibility first."
        return NotAccepted(reason, http_status=409)
    return None


def set_final(viewer: Viewer, submission: Submission, *, is_final: bool) -> None:
    """Where a team has one pick, a new one replaces it. Raises NotAccepted."""
    with lock_competition(submission.competition_id):
        current = Submission.objects.select_related("method", "phase__setup").get(pk=submission.pk)
        if obstacle := why_not_pickable(viewer, current, is_final=is_final):
            raise obstacle
        entries = Submission.objects.filter(team=current.team_id, phase=current.phase, origin=Origin.UPLOADED)
        others = entries.filter(is_final=True).exclude(pk=current.pk)
        most = current.phase.final_count
        if is_final:
            # Such as a pick that was since rejected or disqualified.
            others.exclude(VALID_PICK).update(is_final=False)
            if most == 1:
                others.update(is_final=False)
            elif others.count() >= most:
                raise NotAccepted(f"Your team has picked its {most} finals. Unpick one first.", http_status=409)
        entries.filter(pk=current.pk).update(is_final=is_final)
    submission.is_final = is_final


def known_finals(phase: Phase, team: Team | None, *, is_organizer: bool = False) -> list[int] | None:
    """The ids of the team's current finals, or of all teams'. None if the phase has none, or they would tell scores."""
    if not (phase.setup and phase.ranks_finals) or (team and team.is_baseline):
        return None
    finals = final_entries(phase, phase.setup, team=team.pk if team else None)
    picked = dict(finals.order_by("pk").values_list("pk", "is_final"))
    visibility = public_visibility(phase)
    sees_scores = is_organizer or (visibility and not (visibility.frozen_at and visibility.frozen_at <= timezone.now()))
    return list(picked) if sees_scores or (phase.takes_picks and all(picked.values())) else None


def why_not_private(method: Method) -> str:
    """A team could otherwise hide its final, and show it again only if its private score is good."""
    phases = Phase.objects.filter(task__competition=method.competition_id, continues=None)
    for phase in (each for each in phases.select_related("task", "setup") if each.ranks_finals):
        entries = method.submissions.filter(phase=phase, origin=Origin.UPLOADED)
        if phase.has_closed_by(timezone.now()):
            if _possible_finals(phase, method.team, entries).exists():
                return f'"{phase}" has closed, and this method may hold your final there, so it cannot become private.'
        elif pick := entries.filter(VALID_PICK, phase__final_count__gt=0).first():
            return f'Submission {pick.pk} is your pick in "{phase}", and a final cannot be private. Unpick it first.'
    return ""


def why_not_anonymous(method: Method) -> str:
    """In its team's overall row, the team's other methods would give it away. Leaving the row would move ranks."""
    for ranking in method.team.competition.overall_rankings.filter(rows=BoardRows.TEAM):
        if (last := ranking.closed_last()) and not method.team.is_baseline:
            counted = method.team.submissions.filter(phase__in=ranking.boards.values("phase"), status=Status.SCORED)
            named = set(counted.filter(had_visibility(last, Visibility.PUBLIC)).values_list("method", flat=True))
            if method.pk in named and len(named) > 1:
                return (
                    f'The phases of "{ranking}" have closed, and this method counts there together with others of '
                    "your team, so it cannot become anonymous."
                )
    return ""


def unnamed_at_deadline(phase: Phase) -> set[int]:
    """Of the methods whose visibility has changed since the deadline, those that were not public then."""
    return set(_kept_visibilities(phase).exclude(visibility=Visibility.PUBLIC).values_list("method", flat=True))


def forfeit_finals(method: Method) -> None:
    """For a method that has become private: no entry of it may become a final, not even one still being uploaded."""
    DeadlineVisibility.objects.filter(method=method).update(visibility=Visibility.PRIVATE)


def _possible_finals(phase: Phase, team: Team, entries: QuerySet[Submission]) -> QuerySet[Submission]:
    """Judged only by what the team can see, or a refusal would tell it which entry is best on a hidden board."""
    assert phase.setup
    known = known_finals(phase, team)
    if known is None:
        unscorable = [Status.REJECTED, Status.CANCELLED]
        return entries.exclude(status__in=unscorable).exclude(had_visibility(phase, Visibility.PRIVATE))
    return entries.filter(Q(pk__in=known) | Q(pk__in=_awaited_entries(phase, phase.setup, team=team.pk)))


def final_entries(phase: Phase, setup: ScoringSetup, *, team: int | None = None) -> QuerySet[Submission]:
    is_final = is_final_entry(phase, unrecorded_finals(phase, setup, team=team), team=team)
    return phase.submissions.filter(_of_team(team), is_final)


def unrecorded_finals(
    phase: Phase, setup: ScoringSetup, *, team: int | None = None, returning: Collection[int] = ()
) -> list[int]:
    """The ids of the finals that would be recorded under this setup, for the teams with no record. Baselines have none.

    `returning` are unscored entries that a rescoring would bring back.
    """
    return list(_chosen(phase, setup, team, returning).values_list("pk", flat=True))


def is_final_entry(
    phase: Phase, unrecorded: list[int], *, through: str = "", team: int | None = None, ranking: str = ""
) -> Q:
    """A filter for the recorded finals, and the other teams' `unrecorded_finals`."""
    # A board that was revealed before finals were recorded may have a private pick, which must stay off it.
    recorded = _recorded(phase, team).exclude(had_visibility(phase, Visibility.PRIVATE, through="submission__"))
    if ranking:
        recorded = recorded.filter(ranking__in=["", ranking])
    among = f"{through}pk__in"
    return Q(**{among: recorded.values("submission")}) | Q(**{among: id_list(unrecorded)})


def had_visibility(phase: Phase, visibility: Visibility, *, through: str = "") -> Q:
    """The submissions whose method had it at the deadline, or has it while the phase is open."""
    has_it_now = Q(**{f"{through}method__visibility": visibility})
    if not phase.has_closed_by(timezone.now()):
        return has_it_now
    kept = _kept_visibilities(phase).values("method")
    among = f"{through}method__in"
    return Q(**{among: kept.filter(visibility=visibility)}) | (has_it_now & ~Q(**{among: kept}))


def _kept_visibilities(phase: Phase) -> QuerySet[DeadlineVisibility]:
    return DeadlineVisibility.objects.filter(phase=phase, reopenings=phase.reopenings)


def _awaited_entries(phase: Phase, setup: ScoringSetup, *, team: int | None = None) -> QuerySet[Submission]:
    """The entries that may yet become finals, once they have a score. A failed one can be tried again."""
    candidates = _candidates(phase, team)
    is_scored = Exists(Evaluation.objects.filter(submission=OuterRef("pk"), setup=setup, status=Status.SCORED))
    unscored = candidates.filter(~is_scored, status__in=[*PENDING, Status.FAILED, Status.SCORED])
    return unscored.filter(Q(is_final=True) | ~Q(team__in=_picks(phase, setup, candidates).values("team")))


def record_finals(phase: Phase, *, team: int | None = None) -> None:
    """Record those of each team whose entries are all scored. It can be slow, so call it without the lock."""
    if not _due(phase, team).exists():
        return
    # An upload that was let in at the last moment has been saved by the time that the lock is free.
    with lock_competition(phase.competition_id):
        phase = Phase.objects.get(pk=phase.pk)
    due = _due(phase, team).order_by("team").values_list("team", "pk")
    by_team = [(owner, [entry for _, entry in rows]) for owner, rows in groupby(due, itemgetter(0))]
    for start in range(0, len(by_team), TEAMS_PER_LOCK):
        _record(phase, dict(by_team[start : start + TEAMS_PER_LOCK]))


def record_all_finals() -> None:
    for phase in Phase.objects.exclude(setup=None).select_related("task", "setup"):
        record_finals(phase)


def _record(phase: Phase, entries_by_team: dict[int, list[int]]) -> None:
    with lock_competition(phase.competition_id):
        done = set(_recorded(phase).filter(team__in=entries_by_team).values_list("team", flat=True))
        Final.objects.bulk_create(
            Final(phase=phase, reopenings=phase.reopenings, team_id=team, submission_id=entry)
            for team in entries_by_team.keys() - done
            for entry in entries_by_team[team]
        )


def _due(phase: Phase, team: int | None) -> QuerySet[Submission]:
    takes_no_more = phase.is_revealed or phase.has_closed_by(timezone.now() - GRACE)
    if not (phase.setup and phase.ranks_finals and takes_no_more):
        return Submission.objects.none()
    waiting = _awaited_entries(phase, phase.setup, team=team).values("team")
    return _chosen(phase, phase.setup, team).exclude(team__in=waiting)


def _of_team(team: int | None) -> Q:
    return Q(team=team) if team else Q()


def _recorded(phase: Phase, team: int | None = None) -> QuerySet[Final]:
    return Final.objects.filter(_of_team(team), phase=phase, reopenings=phase.reopenings)


def _candidates(phase: Phase, team: int | None) -> QuerySet[Submission]:
    """The entries of the teams with no recorded finals. Disqualified teams count, since they can be reinstated."""
    entries = phase.submissions.filter(_of_team(team), team__is_baseline=False, disqualification="")
    is_recorded = Exists(_recorded(phase).filter(team=OuterRef("team")))
    return entries.filter(~is_recorded, ~had_visibility(phase, Visibility.PRIVATE), origin=Origin.UPLOADED)


def _chosen(
    phase: Phase, setup: ScoringSetup, team: int | None, returning: Collection[int] = ()
) -> QuerySet[Submission]:
    """The picks, and the best entries of the teams that have none."""
    candidates = _candidates(phase, team)
    picks = _picks(phase, setup, candidates, returning)
    # The organizers may have lowered the number since. The latest stay, which tells a team nothing of hidden scores.
    placed = picks.annotate(place=Window(RowNumber(), partition_by="team", order_by="-pk"))
    allowed = placed.filter(place__lte=phase.final_count).values("pk")
    undecided = candidates.filter(Q(status=Status.SCORED) | Q(pk__in=returning)).exclude(team__in=picks.values("team"))
    return phase.submissions.filter(_of_team(team), Q(pk__in=allowed) | Q(pk__in=_best(phase, setup, undecided)))


def _picks(
    phase: Phase, setup: ScoringSetup, candidates: QuerySet[Submission], returning: Collection[int] = ()
) -> QuerySet[Submission]:
    """A pick that is still waiting for its score counts too."""
    if not phase.final_count:
        return candidates.none()
    unscorable = Evaluation.objects.filter(
        submission=OuterRef("pk"), setup=setup, status__in=[Status.REJECTED, Status.FAILED]
    )
    counts = Q(status__in=[*PENDING, Status.SCORED]) | Q(pk__in=returning)
    return candidates.filter(counts, ~Exists(unscorable), is_final=True)


def _best(phase: Phase, setup: ScoringSetup, entries: QuerySet[Submission]) -> QuerySet[Any]:
    """Each team's best on the public split: a named one if there is any, under the first ranking that has one."""
    rankings = [ranking.metric for ranking in rankings_of(phase.task, setup)]
    # By way of the evaluations, or SQLite would look for one team's scores in the whole ranked table.
    scored = entries.alias(
        evaluation=FilteredRelation("evaluations", condition=Q(evaluations__setup=setup)),
        score=FilteredRelation("evaluation__scores", condition=Q(evaluation__scores__subset=Subset.PUBLIC)),
    ).filter(score__ranking__in=rankings)
    order = (
        Case(When(had_visibility(phase, Visibility.PUBLIC), then=0), default=1),
        Case(*(When(score__ranking=key, then=index) for index, key in enumerate(rankings))),
        "score__sort_key",
        "received_at",
        "pk",
    )
    return scored.annotate(place=Window(RowNumber(), partition_by="team", order_by=order)).filter(place=1).values("pk")
