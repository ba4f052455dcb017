from datetime import datetime
from typing import Any

from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema

from competitions.accounts.views import signed_in_user
from competitions.organizing import moderation
from competitions.organizing.api.base import competition_or_404, refusing
from competitions.participants.models import Membership, Team, TeamStatus
from competitions.submissions.api import COMPETITION, Pagination, refusals

router = Router()


class Member(Schema):
    username: str = Field(alias="user.username")
    email: str = Field(alias="user.email")


class ListedTeam(Schema):
    id: int
    name: str
    affiliation: str
    status: TeamStatus
    disqualification: str
    has_organizer: bool = Field(description="If so, its entries are left off the leaderboards.")
    created_at: datetime
    members: list[Member] = Field(alias="memberships")


class TeamList(Schema):
    items: list[ListedTeam]
    count: int


DECIDED = {200: ListedTeam, **refusals(403, 409)}


@router.get(COMPETITION + "/teams", response={200: TeamList, **refusals(403)})
def list_teams(
    request: HttpRequest, competition: str, page: Query[Pagination], status: TeamStatus | None = None
) -> dict[str, Any]:
    """The participants' teams, the oldest first."""
    teams = _teams(request, competition).filter(status__in=[status] if status else TeamStatus.values)
    return {"items": teams[page.offset : page.offset + page.limit], "count": teams.count()}


@router.post(COMPETITION + "/teams/{int:team}/approve", response=DECIDED)
def approve_team(request: HttpRequest, competition: str, team: int, was: TeamStatus = TeamStatus.PENDING) -> Team:
    """Its members get a mail. To overturn a decision, give the team's present status as `was`."""
    return _decide(request, competition, team, TeamStatus.APPROVED, was)


@router.post(COMPETITION + "/teams/{int:team}/decline", response=DECIDED)
def decline_team(request: HttpRequest, competition: str, team: int, was: TeamStatus = TeamStatus.PENDING) -> Team:
    """To overturn a decision, give the team's present status as `was`."""
    return _decide(request, competition, team, TeamStatus.DECLINED, was)


def _teams(request: HttpRequest, competition: str) -> QuerySet[Team]:
    members = Membership.objects.filter(left_at=None).select_related("user").order_by("pk")
    teams = competition_or_404(request, competition).teams.filter(is_baseline=False, is_imported=False)
    return teams.prefetch_related(Prefetch("memberships", members)).order_by("pk")


def _decide(request: HttpRequest, competition: str, key: int, status: TeamStatus, was: TeamStatus) -> Team:
    team = get_object_or_404(_teams(request, competition), pk=key)
    with refusing():
        moderation.decide(team, status, seen=was, actor=signed_in_user(request))
    return team
