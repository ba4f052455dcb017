"""Competitions, downloads and teams in the API."""

from http import HTTPStatus
from types import SimpleNamespace

from django.http import HttpRequest, HttpResponseBase
from ninja import Router, Status
from ninja.errors import HttpError

from competitions.accounts.tokens import OPTIONAL_TOKEN
from competitions.accounts.views import signed_in_user
from competitions.merging import retrying
from competitions.participants import schemas, teams
from competitions.participants.access import readable, viewer_or_404, visible_competitions
from competitions.participants.downloads import ListedDownload, listed_downloads, send_download
from competitions.participants.forms import JoinForm, TeamChangeForm, TermsForm, require_valid
from competitions.participants.models import Team
from competitions.participants.schedule import schedule_of, schedules_of

router = Router(tags=["Competitions and teams"])
COMPETITION = "/competitions/{slug:competition}"
NO_DETAILS = schemas.NewTeam()
JOINED = {HTTPStatus.CREATED.value: schemas.OwnTeam}


@router.get("/me", response=schemas.OwnAccount)
def me(request: HttpRequest) -> dict[str, object]:
    user = signed_in_user(request)
    memberships = user.memberships.filter(left_at=None, competition__in=visible_competitions(user))
    return {"username": user.username, "email": user.email, "teams": memberships.select_related("competition", "team")}


@router.get("/competitions", response=schemas.CompetitionList, auth=OPTIONAL_TOKEN)
def list_competitions(request: HttpRequest) -> dict[str, object]:
    schedules = schedules_of(visible_competitions(request.user))
    return {"items": schedules, "count": len(schedules)}


@router.get(COMPETITION, response=schemas.CompetitionDetail, auth=OPTIONAL_TOKEN)
def read_competition(request: HttpRequest, competition: str) -> SimpleNamespace:
    viewer = viewer_or_404(request.user, competition=competition)
    schedule = schedule_of(viewer.competition)
    return SimpleNamespace(
        competition=viewer.competition,
        state=schedule.state,
        next_deadline=schedule.next_deadline,
        tasks=schedule.tasks,
        announcements=readable(viewer, viewer.competition.announcements.all()),
        pages=readable(viewer, viewer.competition.pages.all()),
        downloads=listed_downloads(viewer),
    )


@router.get(f"{COMPETITION}/downloads", response=list[schemas.DownloadOffer], auth=OPTIONAL_TOKEN)
def list_downloads(request: HttpRequest, competition: str) -> list[ListedDownload]:
    return listed_downloads(viewer_or_404(request.user, competition=competition))


@router.get(f"{COMPETITION}/downloads/{{int:download}}", auth=OPTIONAL_TOKEN)
def fetch_download(request: HttpRequest, competition: str, download: int) -> HttpResponseBase:
    """The file itself. `Range: bytes=N-` resumes it."""
    return send_download(request, viewer_or_404(request.user, competition=competition), download)


@router.post(f"{COMPETITION}/join", response=JOINED)
def join_competition(request: HttpRequest, competition: str, body: schemas.NewTeam = NO_DETAILS) -> Status[Team]:
    """Register with a new team."""
    user, found = signed_in_user(request), viewer_or_404(request.user, competition=competition).competition
    name = body.name or teams.suggested_name(user, found)
    typed = require_valid(JoinForm({**body.model_dump(), "name": name}, competition=found))
    team = teams.create_team(user, found, name=typed["name"], affiliation=typed["affiliation"], code=body.code)
    return Status(HTTPStatus.CREATED, team)


@router.post(f"{COMPETITION}/invitations/{{slug:code}}", response=JOINED)
def accept_invitation(
    request: HttpRequest, competition: str, code: str, body: schemas.TermsAnswer = NO_DETAILS
) -> Status[Team]:
    """Join the team whose invitation code this is."""
    found = viewer_or_404(request.user, competition=competition).competition
    require_valid(TermsForm(body.model_dump(), competition=found))
    return Status(HTTPStatus.CREATED, teams.accept_invitation(signed_in_user(request), found, code=code))


@router.get(f"{COMPETITION}/team", response=schemas.OwnTeam)
def read_team(request: HttpRequest, competition: str) -> Team:
    return _own_team(request, competition)


@router.patch(f"{COMPETITION}/team", response=schemas.OwnTeam)
@retrying
def change_team(request: HttpRequest, competition: str, body: schemas.TeamChange) -> Team:
    team = _own_team(request, competition)
    form = TeamChangeForm(body.model_dump(exclude_none=True), team=team)
    return teams.change_details(team, **require_valid(form))


@router.post(f"{COMPETITION}/team/invitation", response=schemas.OwnTeam)
def renew_invitation(request: HttpRequest, competition: str) -> Team:
    """Replace the invitation code. Nobody is removed."""
    team = _own_team(request, competition)
    teams.renew_invitation(team)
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
