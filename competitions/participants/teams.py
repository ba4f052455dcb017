"""Founding, joining and leaving teams. Each change holds the competition's lock, and raises Refused."""

import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from http import HTTPStatus
from itertools import count
from typing import Any

from django.db.models import ProtectedError, Q, QuerySet
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from ninja.errors import HttpError

from competitions.accounts.digests import accounts_of
from competitions.accounts.models import User
from competitions.catalog.models import Competition, Phase, Registration, lock_competition, new_secret
from competitions.merging import Outdated
from competitions.names import name_key
from competitions.participants.access import Viewer
from competitions.participants.models import FormerOrganizer, Membership, Team, TeamStatus


class Refused(HttpError):
    """The text tells the participant why. The API sends it as it is."""

    def __init__(self, reason: str) -> None:
        super().__init__(HTTPStatus.CONFLICT, reason)


def is_admitted(competition: Competition, code: str) -> bool:
    needs_code = competition.registration == Registration.INVITATION
    return not needs_code or constant_time_compare(code, competition.invitation_code)


def binding_team(user: User, competition: Competition) -> Team | None:
    """The team that the user is tied to by an entry that counts. Joining another would reset their quota."""
    teams = _binding_teams(user, Q(competition=competition))
    if teams and has_organized(user, competition):
        # Someone who has seen the truth cannot return to a ranked team, so such a team does not bind them.
        teams = [team for team in teams if team.has_organizer]
    return teams[0] if teams else None


def why_cannot_organize(user: User, competitions: QuerySet[Competition]) -> str:
    """Empty if the user may be shown the truth of these competitions: no ranked team of theirs could gain by it."""
    ranked = Q(competition__in=competitions, team__has_organizer=False, team__is_baseline=False)
    if membership := user.memberships.filter(ranked, left_at=None).first():
        return f'{user} is in the team "{membership.team}" of {membership.competition}, and must not see the truth.'
    for team in _binding_teams(user, ranked):
        entered = Phase.objects.filter(pk__in=team.submissions.values("phase"), is_trial=False)
        if not all(phase.has_closed_by(timezone.now()) and phase.is_revealed for phase in entered):
            return (
                f'{user} was in the team "{team}" of {team.competition}, '
                "and must not see the truth until the phases that it has entered are closed and revealed."
            )
    return ""


def why_cannot_join(user: User, team: Team) -> str:
    """An organizer must not be ranked, and a participant must not see the truth in an organizer's uploads."""
    if team.is_imported:
        return f'"{team}" is a name on imported entries, and takes no members.'
    is_organizer = has_organized(user, team.competition)
    if is_organizer and not team.has_organizer:
        return f"{user} has had access to this competition's truth, and so cannot be in a ranked team."
    if team.has_organizer and not is_organizer and binding_team(user, team.competition) != team:
        return f'"{team}" is an organizers\' team, which is not ranked and takes no participants.'
    return ""


def why_cannot_move(user: User, team: Team) -> str:
    """Why the user could not enter this team even after leaving their own. Or empty."""
    if team.is_barred:
        return "This team cannot take members: the organizers have declined or disqualified it."
    return why_cannot_join(user, team) or _why_bound(user, team.competition, joining=team)


def why_not_registered(team: Team) -> str:
    if team.disqualification:
        return f"Your team is disqualified: {team.disqualification}"
    if team.status == TeamStatus.DECLINED:
        return "The organizers have declined your team's registration."
    return "" if team.is_registered else "An organizer has not approved your team's registration yet."


def suggested_name(user: User, competition: Competition) -> str:
    return free_name(competition, _name_stem(user))


def free_name(competition: Competition, stem: str) -> str:
    names = (stem if number == 1 else f"{stem} {number}" for number in count(1))
    return next(name for name in names if not _teams_named(competition, name).exists())


def create_team(user: User, competition: Competition, *, name: str, affiliation: str = "", code: str = "") -> Team:
    if not is_admitted(competition, code):
        raise Refused("This competition is by invitation. Ask its organizers for the link.")
    # An organizer would only wait for their own approval.
    waits = competition.registration == Registration.APPROVAL and not Viewer(user, competition).is_organizer
    status = TeamStatus.PENDING if waits else TeamStatus.APPROVED
    with lock_competition(competition.pk):
        if reason := _why_taken(user, competition) or _why_bound(user, competition):
            raise Refused(reason)
        team = Team(competition=competition, status=status, has_organizer=has_organized(user, competition))
        _save_details(team, name=name, affiliation=affiliation)
        Membership.objects.create(team=team, competition=competition, user=user)
    return team


def invited_team(competition: Competition, code: str) -> Team | None:
    return competition.teams.filter(invitation_code=code, is_baseline=False, is_imported=False).first()


def accept_invitation(user: User, competition: Competition, *, code: str, leaving: bool = False) -> Team:
    """With `leaving`, the user leaves their present team, but only if the new one takes them."""
    with lock_competition(competition.pk):
        team = invited_team(competition, code)
        if not team:
            raise Refused("This invitation is no longer valid. Ask the team for its current link.")
        if leaving:
            leave(user, competition)
        return _enter(user, team)


def rejoin(user: User, competition: Competition) -> Team:
    """Return to a team that has nobody left to send an invitation."""
    with lock_competition(competition.pk):
        team = binding_team(user, competition)
        if not team or team.is_baseline or team.members.exists():
            raise Refused("To rejoin a team, ask one of its members for the invitation link.")
        return _enter(user, team)


def change_details(team: Team, *, name: str, affiliation: str) -> Team:
    """Raises Outdated if a teammate has changed them since the team was read."""
    with lock_competition(team.competition_id):
        # Read again, since an organizer may have changed its status.
        current = Team.objects.filter(pk=team.pk, name=team.name, affiliation=team.affiliation).first()
        if not current:
            raise Outdated
        _save_details(current, name=name, affiliation=affiliation)
    return current


def renew_invitation(team: Team) -> None:
    team.invitation_code = new_secret()
    team.save(update_fields=["invitation_code"])


def leave(user: User, competition: Competition) -> None:
    with lock_competition(competition.pk):
        membership = user.memberships.filter(competition=competition, left_at=None).first()
        if not membership:
            raise Refused("You are in no team in this competition.")
        if membership.team.is_barred:
            raise Refused("You cannot leave a declined or disqualified team. Ask the organizers.")
        _end(membership)


def removable_members(user: User, team: Team) -> QuerySet[Membership]:
    """Those who joined after the user. So someone who got hold of the link cannot take the team over."""
    if team.is_barred or team.is_baseline:
        return team.members.none()
    return team.members.filter(pk__gt=team.members.filter(user=user).values("pk")[:1])


def remove_member(user: User, team: Team, *, username: str) -> None:
    """The invitation link is renewed too, or it would let them back in."""
    with lock_competition(team.competition_id):
        team.refresh_from_db()
        membership = removable_members(user, team).filter(user__username=username).first()
        if not membership:
            raise Refused("You can remove only a member who joined your team after you. Otherwise ask the organizers.")
        _end(membership)
        renew_invitation(team)


def forget_member(user: User, **signal: Any) -> None:
    """When an account is deleted: take its username off its teams, and end its memberships."""
    suggested = re.compile(rf"{re.escape(name_key(_name_stem(user)))}( [0-9]+)?")
    for team in Team.objects.filter(memberships__user=user).distinct().order_by("competition"):
        if suggested.fullmatch(team.name_key):
            team.name = f"Team {secrets.token_hex(4)}"
            team.save(update_fields=["name", "name_key"])
    for membership in user.memberships.filter(left_at=None):
        _end(membership)
    remember_organizer(user, Competition.objects.all() if user.is_superuser else user.organized_competitions.all())
    user.organized_competitions.clear()


def _binding_teams(user: User, among: Q) -> list[Team]:
    """The latest first. An entry that came after the user left does not bind them."""
    memberships = Membership.objects.filter(among, user__in=accounts_of(user)).select_related("team").order_by("-pk")
    return [
        each.team
        for each in memberships
        if each.team.submissions.binding()
        .filter(Q(received_at__lte=each.left_at or timezone.now()) | Q(submitted_by=each.user_id))
        .exists()
    ]


def _name_stem(user: User) -> str:
    # An operator may have made an account whose username is a mail address.
    return user.username.partition("@")[0][:90] or "Team"


def _end(membership: Membership) -> None:
    """A team with no members and no history goes too, which frees its name."""
    team = membership.team
    with lock_competition(team.competition_id):
        membership.left_at = timezone.now()
        membership.save(update_fields=["left_at"])
        if not team.members.exists():
            with suppress(ProtectedError):
                team.delete()


def _enter(user: User, team: Team) -> Team:
    if reason := why_cannot_move(user, team) or _why_taken(user, team.competition):
        raise Refused(reason)
    Membership.objects.create(team=team, competition=team.competition, user=user)
    return team


def _why_taken(user: User, competition: Competition) -> str:
    current = user.memberships.filter(competition=competition, left_at=None).first()
    return f'You are in the team "{current.team}" already, and a person can be in one team only.' if current else ""


def _why_bound(user: User, competition: Competition, *, joining: Team | None = None) -> str:
    bound = binding_team(user, competition)
    if not bound or bound == joining:
        return ""
    if bound.members.filter(user=user).exists():
        return f'Your team "{bound}" has submitted an entry that counts, so you cannot move to another.'
    return f'Your former team "{bound}" has submitted, so you can rejoin it but not enter with another.'


def _teams_named(competition: Competition, name: str) -> QuerySet[Team]:
    """An imported name stays free for its authors. Refusing it would also tell who is behind an anonymous row."""
    return competition.teams.filter(name_key=name_key(name), is_imported=False)


def _save_details(team: Team, *, name: str, affiliation: str) -> None:
    if holder := _teams_named(team.competition, name).exclude(pk=team.pk).first():
        if holder.is_baseline or holder.is_barred or holder.members.exists() or holder.submissions.binding().exists():
            raise Refused("A team of this name has joined already.")
        # Everyone has left it, and it is kept only for uploads that do not count.
        holder.name = free_name(team.competition, f"{holder.name[:80]} (former)")
        holder.save(update_fields=["name", "name_key"])
    team.name, team.affiliation = name, affiliation
    team.save()


def _organizers_ever(competition_id: int) -> QuerySet[User]:
    """Its organizers and the superusers, past and present. They could see its truth, so they are not ranked."""
    present = Competition.organizers.through.objects.filter(competition=competition_id).values("user")
    former = FormerOrganizer.objects.filter(competition=competition_id).values("user")
    return User.objects.filter(Q(is_superuser=True) | Q(pk__in=present) | Q(pk__in=former))


def has_organized(user: User, competition: Competition) -> bool:
    return _organizers_ever(competition.pk).filter(pk__in=accounts_of(user)).exists()


def remember_organizer(user: User, competitions: Iterable[Competition]) -> None:
    """Call it when the user loses the role."""
    rows = [FormerOrganizer(competition=competition, user=user) for competition in competitions]
    FormerOrganizer.objects.bulk_create(rows, ignore_conflicts=True)


def members_with_access(team: Team) -> QuerySet[Membership]:
    """The members who have had access to the truth, and whom no organizer has allowed to be ranked."""
    return team.members.filter(user__in=_organizers_ever(team.competition_id), is_cleared=False)


def why_team_must_wait(team: Team) -> str:
    """Why a ranked team may not submit: it has an organizer in it, as data from an earlier release can. Or empty."""
    if team.has_organizer or team.is_baseline:
        return ""
    if member := members_with_access(team).first():
        return f"{member.user} has had access to this competition's truth, and must leave the team first."
    return ""
