"""Competitions, downloads and teams in the API."""

from datetime import datetime
from http import HTTPStatus
from types import SimpleNamespace

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from ninja import Field, Router, Schema, Status
from ninja.errors import HttpError

from competitions.accounts.tokens import OPTIONAL_TOKEN
from competitions.accounts.views import signed_in_user
from competitions.catalog.figures import without_closed_pictures
from competitions.catalog.models import Announcement, Page, State, Task
from competitions.merging import retrying
from competitions.participants import teams
from competitions.participants.access import readable, viewer_or_404, visible_competitions
from competitions.participants.downloads import ListedDownload, OfferedFile, listed_downloads, send_download
from competitions.participants.forms import JoinForm, TeamChangeForm, TermsForm, require_valid
from competitions.participants.models import Team
from competitions.participants.schedule import schedule_of, schedules_of

router = Router(tags=["Competitions and teams"])
COMPETITION = "/competitions/{slug:competition}"


class PhaseOutline(Schema):
    slug: str
    title: str
    state: State
    opens_at: datetime | None
    deadline: datetime | None
    reveal_at: datetime | None
    daily_quota: int | None
    total_quota: int | None
    is_trial: bool


class TaskOutline(Schema):
    slug: str
    title: str
    description: str
    protocol: str
    accepts: str
    phases: list[PhaseOutline]

    @staticmethod
    def resolve_description(task: Task) -> str:
        return without_closed_pictures(task.description, task.competition_id)


class CompetitionOutline(Schema):
    slug: str = Field(alias="competition.slug")
    title: str = Field(alias="competition.title")
    summary: str = Field(alias="competition.summary")
    registration: str = Field(alias="competition.registration")
    state: State
    next_deadline: datetime | None
    tasks: list[TaskOutline]


class CompetitionList(Schema):
    items: list[CompetitionOutline]
    count: int


class Article(Schema):
    title: str
    body: str = Field(description="Markdown.")

    @staticmethod
    def resolve_body(item: Announcement | Page) -> str:
        return without_closed_pictures(item.body, item.competition_id)


class DownloadOffer(Schema):
    id: int = Field(alias="download.pk")
    title: str = Field(alias="download.title")
    audience: str = Field(alias="download.audience")
    release_at: datetime | None = Field(alias="download.release_at")
    is_locked: bool
    file: OfferedFile | None


class CompetitionDetail(CompetitionOutline):
    description: str
    terms: str
    announcements: list[Article]
    pages: list[Article]
    downloads: list[DownloadOffer]


class OwnTeam(Schema):
    name: str
    affiliation: str
    status: str
    disqualification: str
    has_organizer: bool = Field(description="If so, its entries are left off the leaderboards.")
    members: list[str]
    invitation_code: str
    invitation_url: str

    @staticmethod
    def resolve_members(team: Team) -> list[str]:
        return [member.user.username for member in team.members]

    @staticmethod
    def resolve_invitation_url(team: Team) -> str:
        return f"{settings.SITE_URL}{team.invitation_path}"


class OwnMembership(Schema):
    competition: str = Field(alias="competition.slug")
    team: str = Field(alias="team.name")
    status: str = Field(alias="team.status")


class OwnAccount(Schema):
    username: str
    email: str
    teams: list[OwnMembership]


class TermsAnswer(Schema):
    accept_terms: bool = Field(default=False, description="Needed where the competition has terms.")


class NewTeam(TermsAnswer):
    name: str = Field(default="", description="Empty: your username.")
    affiliation: str = ""
    code: str = Field(default="", description="The last part of the organizers' invitation link, where one is needed.")


class TeamChange(Schema):
    name: str | None = None
    affiliation: str | None = None


NO_DETAILS = NewTeam()
JOINED = {HTTPStatus.CREATED.value: OwnTeam}


@router.get("/me", response=OwnAccount)
def me(request: HttpRequest) -> dict[str, object]:
    user = signed_in_user(request)
    memberships = user.memberships.filter(left_at=None, competition__in=visible_competitions(user))
    return {"username": user.username, "email": user.email, "teams": memberships.select_related("competition", "team")}


@router.get("/competitions", response=CompetitionList, auth=OPTIONAL_TOKEN)
def list_competitions(request: HttpRequest) -> dict[str, object]:
    schedules = schedules_of(visible_competitions(request.user))
    return {"items": schedules, "count": len(schedules)}


@router.get(COMPETITION, response=CompetitionDetail, auth=OPTIONAL_TOKEN)
def read_competition(request: HttpRequest, competition: str) -> SimpleNamespace:
    viewer = viewer_or_404(request.user, competition=competition)
    schedule = schedule_of(viewer.competition)
    return SimpleNamespace(
        competition=viewer.competition,
        description=without_closed_pictures(viewer.competition.description, viewer.competition.pk),
        terms=without_closed_pictures(viewer.competition.terms, viewer.competition.pk),
        state=schedule.state,
        next_deadline=schedule.next_deadline,
        tasks=schedule.tasks,
        announcements=readable(viewer, viewer.competition.announcements.all()),
        pages=readable(viewer, viewer.competition.pages.all()),
        downloads=listed_downloads(viewer),
    )


@router.get(f"{COMPETITION}/downloads", response=list[DownloadOffer], auth=OPTIONAL_TOKEN)
def list_downloads(request: HttpRequest, competition: str) -> list[ListedDownload]:
    return listed_downloads(viewer_or_404(request.user, competition=competition))


@router.get(f"{COMPETITION}/downloads/{{int:download}}", auth=OPTIONAL_TOKEN)
def fetch_download(request: HttpRequest, competition: str, download: int) -> HttpResponseBase:
    """The file itself. `Range: bytes=N-` resumes it."""
    return send_download(request, viewer_or_404(request.user, competition=competition), download)


@router.post(f"{COMPETITION}/join", response=JOINED)
def join_competition(request: HttpRequest, competition: str, body: NewTeam = NO_DETAILS) -> Status[Team]:
    """Register with a new team."""
    user, found = signed_in_user(request), viewer_or_404(request.user, competition=competition).competition
    name = body.name or teams.suggested_name(user, found)
    typed = require_valid(JoinForm({**body.model_dump(), "name": name}, competition=found))
    team = teams.create_team(user, found, name=typed["name"], affiliation=typed["affiliation"], code=body.code)
    return Status(HTTPStatus.CREATED, team)


@router.post(f"{COMPETITION}/invitations/{{slug:code}}", response=JOINED)
def accept_invitation(
    request: HttpRequest, competition: str, code: str, body: TermsAnswer = NO_DETAILS
) -> Status[Team]:
    """Join the team whose invitation code this is."""
    found = viewer_or_404(request.user, competition=competition).competition
    require_valid(TermsForm(body.model_dump(), competition=found))
    return Status(HTTPStatus.CREATED, teams.accept_invitation(signed_in_user(request), found, code=code))


@router.get(f"{COMPETITION}/team", response=OwnTeam)
def read_team(request: HttpRequest, competition: str) -> Team:
    return _own_team(request, competition)


@router.patch(f"{COMPETITION}/team", response=OwnTeam)
@retrying
def change_team(request: HttpRequest, competition: str, body: TeamChange) -> Team:
    team = _own_team(request, competition)
    form = TeamChangeForm(body.model_dump(exclude_none=True), team=team)
    return teams.change_details(team, **require_valid(form))


@router.post(f"{COMPETITION}/team/invitation", response=OwnTeam)
def renew_invitation(request: HttpRequest, competition: str) -> Team:
    """Replace the invitation code. Nobody is removed."""
    team = _own_team(request, competition)
    teams.renew_invitation(team)
    return team


@router.delete(f"{COMPETITION}/team/members/{{username}}", response=OwnTeam)
def remove_member(request: HttpRequest, competition: str, username: str) -> Team:
    """Remove someone who joined after you. The invitation code is replaced too."""
    team = _own_team(request, competition)
    teams.remove_member(signed_in_user(request), team, username=username)
    return team


@router.post(f"{COMPETITION}/team/leave", response={HTTPStatus.NO_CONTENT.value: None})
def leave_team(request: HttpRequest, competition: str) -> Status[None]:
    teams.leave(signed_in_user(request), viewer_or_404(request.user, competition=competition).competition)
    return Status(HTTPStatus.NO_CONTENT, None)


@router.post(f"{COMPETITION}/team/rejoin", response=JOINED)
def rejoin_team(request: HttpRequest, competition: str) -> Status[Team]:
    """Return to your former team, if it has submitted and has nobody left to invite you."""
    found = viewer_or_404(request.user, competition=competition).competition
    return Status(HTTPStatus.CREATED, teams.rejoin(signed_in_user(request), found))


def _own_team(request: HttpRequest, competition: str) -> Team:
    team = viewer_or_404(request.user, competition=competition).team
    if not team:
        raise HttpError(HTTPStatus.NOT_FOUND, "You are in no team in this competition. Join it first.")
    return team
