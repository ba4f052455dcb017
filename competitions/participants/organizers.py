"""Keeping apart those who are ranked in a competition and those who can, or once could, see its truth."""

from collections.abc import Iterable

from django.db.models import Q, QuerySet

from competitions.accounts.digests import accounts_of
from competitions.accounts.models import User
from competitions.catalog.models import Competition
from competitions.participants.models import FormerOrganizer, Membership, Team


def organizers_ever(competition_id: int) -> QuerySet[User]:
    """Its organizers and the superusers, past and present."""
    present = Competition.organizers.through.objects.filter(competition=competition_id).values("user")
    former = FormerOrganizer.objects.filter(competition=competition_id).values("user")
    return User.objects.filter(Q(is_superuser=True) | Q(pk__in=present) | Q(pk__in=former))


def has_organized(user: User, competition: Competition) -> bool:
    return organizers_ever(competition.pk).filter(pk__in=accounts_of(user)).exists()


def remember_organizer(user: User, competitions: Iterable[Competition]) -> None:
    """Call it when the user loses the role."""
    rows = [FormerOrganizer(competition=competition, user=user) for competition in competitions]
    FormerOrganizer.objects.bulk_create(rows, ignore_conflicts=True)


def members_with_access(team: Team) -> QuerySet[Membership]:
    """The members who have had access to the truth, and whom no organizer has allowed to be ranked."""
    return team.members.filter(user__in=organizers_ever(team.competition_id), is_cleared=False)


def why_team_must_wait(team: Team) -> str:
    """Why a ranked team may not submit: it has an organizer in it, as data from an earlier release can. Or empty."""
    if team.has_organizer or team.is_baseline:
        return ""
    if member := members_with_access(team).first():
        return f"{member.user} has had access to this competition's truth, and must leave the team first."
    return ""
