"""An organizer's decisions about teams and entries. Each is audited."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.utils import timezone

from competitions.accounts.digests import accounts_of
from competitions.accounts.models import User
from competitions.catalog.mailing import send_emails
from competitions.catalog.models import Competition, Phase, audit, lock_competition, new_secret
from competitions.merging import Outdated
from competitions.participants.models import Membership, Team, TeamStatus
from competitions.participants.teams import free_name, members_with_access, why_cannot_join
from competitions.submissions.facts import GivenAnswers
from competitions.submissions.finals import record_finals
from competitions.submissions.models import ProgramRun, QuotaGrant, Submission
from competitions.submissions.quotas import allowance
from competitions.submissions.submitting import Entrant, submit

BASELINE_TEAM = "Baselines"


def decide(team: Team, status: TeamStatus, *, seen: str | None, actor: User) -> None:
    """Approve or decline. Raises ValidationError if that would overturn a decision which the organizer has not seen."""
    with lock_competition(team.competition_id):
        team.refresh_from_db(fields=["status"])
        if seen and team.status not in (status, seen):
            raise ValidationError(f"{team} is {team.status} by now, and stays so.")
        team.status = status
        if not Team.objects.filter(pk=team.pk).exclude(status=status).update(status=status):
            return
        is_approved = status == TeamStatus.APPROVED
        audit(team.competition_id, actor, "Approved a team" if is_approved else "Declined a team", team.name)
        if is_approved:
            address = settings.SITE_URL + team.competition.get_absolute_url()
            body = f'The organizers have approved your team "{team.name}". You can take part here:\n\n{address}'
            members = User.objects.filter(memberships__team=team, memberships__left_at=None)
            send_emails(team.competition, members, subject="Your team is registered", body=body)


def disqualify(row: Team | Submission, *, reason: str, actor: User) -> None:
    _set_disqualification(row, reason, actor, "Disqualified", f"{row}: {reason}")


def reinstate(row: Team | Submission, *, actor: User) -> None:
    """Raises ValidationError."""
    team = row if isinstance(row, Team) else row.team
    if not (team.has_organizer or team.is_baseline):
        _check_not_own(team, actor)
    if row.disqualification:
        _set_disqualification(row, "", actor, "Reinstated", str(row))


def allow_ranking(team: Team, *, actor: User) -> None:
    """For a team whose access to the truth did no harm, such as after a mistake. Raises ValidationError."""
    with lock_competition(team.competition_id):
        _check_not_own(team, actor)
        if member := team.members.filter(user__in=team.competition.organizers.all()).first():
            raise ValidationError(f"{member.user} of {team} is an organizer. Remove them under Settings first.")
        cleared = members_with_access(team).update(is_cleared=True)
        if Team.objects.filter(pk=team.pk, has_organizer=True).update(has_organizer=False) or cleared:
            members = ", ".join(member.user.username for member in team.members) or "no members"
            audit(team.competition_id, actor, "Allowed a team to be ranked", f"{team}: {members}")


def move_member(membership: Membership, *, to: Team | None, actor: User) -> None:
    """With no team to go to, the member is removed. Entries and spent quota stay with the old team.

    Raises ValidationError.
    """
    team, user = membership.team, membership.user
    with lock_competition(team.competition_id):
        if to and (reason := why_cannot_join(user, to)):
            raise ValidationError(reason)
        if not Membership.objects.filter(pk=membership.pk, left_at=None).update(left_at=timezone.now()):
            return
        # The old invitation link would let them back in.
        Team.objects.filter(pk=team.pk).update(invitation_code=new_secret())
        if to:
            Membership.objects.create(team=to, competition_id=to.competition_id, user=user)
            audit(team.competition_id, actor, "Moved a member", f"{user}: from {team} to {to}")
        else:
            audit(team.competition_id, actor, "Removed a member", f"{user}: from {team}")


def grant(team: Team, *, phase: Phase, extra: int, reason: str, actor: User) -> None:
    with lock_competition(team.competition_id):
        QuotaGrant.objects.create(team=team, phase=phase, extra=extra, reason=reason)
        audit(team.competition_id, actor, "Granted extra submissions", f"{extra} for {team} in {phase}: {reason}")


def revoke_grant(grant: QuotaGrant, *, actor: User) -> None:
    """What the team has used of it stays, or it would come off a later grant. Raises ValidationError."""
    team, phase = grant.team, grant.phase
    with lock_competition(team.competition_id):
        stored = QuotaGrant.objects.filter(pk=grant.pk)
        extra = stored.values_list("extra", flat=True).first() or 0
        if not (unused := min(extra, allowance(team, phase).extras_left)):
            raise ValidationError("The team has no unused extra submissions from this grant.")
        stored.update(extra=extra - unused)
        stored.filter(extra=0).delete()
        audit(team.competition_id, actor, "Revoked extra submissions", f"{unused} of {team} in {phase}")


def enter_baseline(
    phase: Phase,
    *,
    method: str,
    files: Sequence["File[Any]"],
    details: Mapping[str, str],
    actor: User,
    encoding: str = "",
    facts: GivenAnswers | None = None,
    program: ProgramRun | None = None,
) -> Submission:
    """Dates and quotas do not apply. Raises NotAccepted."""
    entrant = Entrant(actor, baseline_team(phase.task.competition), phase)
    submission = submit(
        entrant, method=method, files=files, encoding=encoding, method_details=details, facts=facts, program=program
    )
    audit(phase.competition_id, actor, "Entered a baseline", f"{method} in {phase}: {submission}")
    return submission


def baseline_team(competition: Competition) -> Team:
    with lock_competition(competition.pk):
        if team := competition.teams.filter(is_baseline=True).first():
            return team
        name = free_name(competition, BASELINE_TEAM)
        return competition.teams.create(name=name, is_baseline=True, status=TeamStatus.APPROVED)


def _check_not_own(team: Team, actor: User) -> None:
    if Membership.objects.filter(team=team, user__in=accounts_of(actor)).exists():
        raise ValidationError(f"You are or were in {team}, so another organizer must decide.")


def _set_disqualification(row: Team | Submission, reason: str, actor: User, verb: str, detail: str) -> None:
    if isinstance(row, Submission):
        # Record the team's finals first, so that another entry does not replace a disqualified final.
        record_finals(row.phase, team=row.team_id)
    with lock_competition(row.competition_id):
        as_read = type(row).objects.filter(pk=row.pk, disqualification=row.disqualification)
        if not as_read.update(disqualification=reason):
            raise Outdated
        row.disqualification = reason
        audit(row.competition_id, actor, f"{verb} a {row._meta.verbose_name}", detail)
