"""Picking finals, and what a team may know of its own. `final_entries` works out which entries they are."""

from django.db.models import Q, QuerySet
from django.utils import timezone

from competitions.catalog.formatting import in_utc
from competitions.catalog.models import Phase, lock_competition
from competitions.participants.access import Viewer, public_visibility
from competitions.participants.models import Team
from competitions.submissions.final_entries import awaited_entries, final_entries, had_visibility
from competitions.submissions.models import PENDING, DeadlineVisibility, Method, Status, Submission, Visibility
from competitions.submissions.refusals import NotAccepted

# A queued entry can be picked, or a long queue on the last night would take the choice away.
PICKABLE = [*PENDING, Status.SCORED]
VALID_PICK = Q(is_final=True, status__in=PICKABLE, disqualification="") & ~Q(method__visibility=Visibility.PRIVATE)


def why_not_pickable(viewer: Viewer, submission: Submission, *, is_final: bool) -> NotAccepted | None:
    """With `is_final` false, why it cannot be unpicked."""
    phase = submission.phase
    if not viewer.owns(submission.team_id):
        return NotAccepted("Only a team's members pick its finals.", http_status=403)
    if not phase.ranks_finals:
        return NotAccepted(f'The phase "{phase.title}" has no private split to pick finals for.', http_status=409)
    if phase.deadline and phase.has_closed_by(timezone.now()):
        return NotAccepted(f"Finals were fixed at {in_utc(phase.deadline)}.", http_status=409)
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
        entries = Submission.objects.filter(team=current.team_id, phase=current.phase)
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


def known_finals(phase: Phase, team: Team, *, is_organizer: bool = False) -> list[int] | None:
    """The ids of the team's current finals. None if the phase has none, or they would reveal hidden scores."""
    if not (phase.setup and phase.ranks_finals) or team.is_baseline:
        return None
    picked = dict(final_entries(phase, phase.setup, team=team.pk).order_by("pk").values_list("pk", "is_final"))
    visibility = public_visibility(phase)
    sees_scores = is_organizer or (visibility and not (visibility.frozen_at and visibility.frozen_at <= timezone.now()))
    return list(picked) if sees_scores or (phase.takes_picks and all(picked.values())) else None


def why_not_private(method: Method) -> str:
    """A team could otherwise hide its final, and show it again only if its private score is good."""
    phases = Phase.objects.filter(task__competition=method.competition_id, continues=None)
    for phase in (each for each in phases.select_related("task", "setup") if each.ranks_finals):
        entries = method.submissions.filter(phase=phase)
        if phase.has_closed_by(timezone.now()):
            if _possible_finals(phase, method.team, entries).exists():
                return f'"{phase}" has closed, and this method may hold your final there, so it cannot become private.'
        elif pick := entries.filter(VALID_PICK, phase__final_count__gt=0).first():
            return f'Submission {pick.pk} is your pick in "{phase}", and a final cannot be private. Unpick it first.'
    return ""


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
    return entries.filter(Q(pk__in=known) | Q(pk__in=awaited_entries(phase, phase.setup, team=team.pk)))
