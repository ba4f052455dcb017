"""What the API takes and gives for competitions and teams."""

from datetime import datetime

from django.conf import settings
from ninja import Field, Schema

from competitions.catalog.models import State
from competitions.participants.downloads import OfferedFile
from competitions.participants.models import Team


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


class DownloadOffer(Schema):
    id: int = Field(alias="download.pk")
    title: str = Field(alias="download.title")
    audience: str = Field(alias="download.audience")
    release_at: datetime | None = Field(alias="download.release_at")
    is_locked: bool
    file: OfferedFile | None


class CompetitionDetail(CompetitionOutline):
    description: str = Field(alias="competition.description")
    terms: str = Field(alias="competition.terms")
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
