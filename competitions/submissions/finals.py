"""The entries that a team picks for the private split."""

from django.utils import timezone

from competitions.catalog.formatting import in_utc
from competitions.catalog.models import Phase
from competitions.catalog.models.competitions import changing
from competitions.participants.access import Viewer
from competitions.submissions.models import PENDING, Method, Status, Submission
from competitions.submissions.refusals import NotAccepted

# A queued entry can be picked, or a long queue on the last night would take the choice away.
PICKABLE = [*PENDING, Status.SCORED]


def has_finals(phase: Phase) -> bool:
    return phase.has_split and phase.final_count > 0 and not (phase.continues or phase.is_trial)


def may_pick(viewer: Viewer, submission: Submission) -> bool:
    return _obstacle(viewer, submission) is None


def set_final(viewer: Viewer, submission: Submission, *, is_final: bool) -> None:
    """Where a team has one pick, a new one replaces it. Raises NotAccepted."""
    with changing(submission.competition_key):
        submission.refresh_from_db(fields=["status"])
        if obstacle := _obstacle(viewer, submission):
            raise obstacle
        entries = Submission.objects.filter(team=submission.team, phase=submission.phase)
        others = entries.filter(is_final=True).exclude(pk=submission.pk)
        most = submission.phase.final_count
        if is_final:
            # A pick that was since rejected or disqualified must not hold a place.
            others.exclude(status__in=PICKABLE, disqualification="").update(is_final=False)
            if most == 1:
                others.update(is_final=False)
            elif others.count() >= most:
                raise NotAccepted(f"Your team has picked its {most} finals. Unpick one first.", http_status=409)
        entries.filter(pk=submission.pk).update(is_final=is_final)
    submission.is_final = is_final


def why_visibility_is_fixed(method: Method) -> str:
    """With no pick, a team's final is its best listed entry, so hiding or showing a method would pick one late."""
    counting = method.team.submissions.filter(status__in=PICKABLE, disqualification="")
    entered = Phase.objects.filter(pk__in=counting.filter(method=method).values("phase"))
    contested = entered.filter(pk__in=counting.exclude(method=method).values("phase"), continues=None, is_trial=False)
    picked = counting.filter(is_final=True, status=Status.SCORED).values("phase")
    for phase in contested.exclude(pk__in=picked).select_related("task", "setup"):
        if phase.has_split and phase.has_closed_by(timezone.now()) and not method.team.is_baseline:
            return f'"{phase}" has closed and your team picked no final there, so this visibility decides it and stays.'
    return ""


def _obstacle(viewer: Viewer, submission: Submission) -> NotAccepted | None:
    phase = submission.phase
    if not viewer.owns(submission.team_id):
        return NotAccepted("Only a team's members pick its finals.", http_status=403)
    if not has_finals(phase):
        return NotAccepted(f'The phase "{phase.title}" has no private split to pick finals for.', http_status=409)
    if phase.deadline and phase.has_closed_by(timezone.now()):
        return NotAccepted(f"Finals were fixed at {in_utc(phase.deadline)}.", http_status=409)
    if submission.status not in PICKABLE or submission.disqualification:
        return NotAccepted("Only an entry that counts, queued or scored, can be a final.", http_status=409)
    return None
