from datetime import datetime
from typing import Literal

from django.http import HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema

from competitions.accounts.tokens import OPTIONAL_TOKEN
from competitions.leaderboards.caching import cached
from competitions.leaderboards.comparisons import Entry, pair_or_404
from competitions.leaderboards.exports import json_chunks
from competitions.leaderboards.lookups import board_request_or_404
from competitions.leaderboards.paging import PAGE_SIZE, Selection, facts_in, page_of
from competitions.participants.access import viewer_or_404
from competitions.submissions.facts import Answer
from competitions.submissions.models import Origin

router = Router(tags=["Leaderboards"], auth=OPTIONAL_TOKEN)
SubsetName = Literal["public", "private"]


class BoardQuery(Schema):
    ranking: str | None = Field(None, description="A ranked metric's key. Default: the task's first ranking.")
    phase: str | None = Field(None, description="A phase's short name. Default: the last one that has opened.")
    subset: SubsetName | None = Field(None, description="Default: the private one, once revealed.")
    division: str | None = Field(None, description="KEY:ANSWER, of a fact sheet field that has divisions.")
    limit: int = Field(PAGE_SIZE, ge=1, le=1000)
    offset: int = Field(0, ge=0)


class LeaderboardItem(Schema):
    rank: int
    team: str
    method: str
    metrics: dict[str, float]
    interval: tuple[float, float] | None = Field(description="The ranked metric's 95% bootstrap interval.")
    rank_range: tuple[int, int] | None = Field(description="The ranks that the test set cannot tell apart.")
    submission: int
    submitted_at: datetime
    paper_url: str
    code_url: str
    anonymous: bool
    baseline: bool
    original: bool = Field(description="On a post-competition board: the entry is from the competition itself.")
    origin: Origin = Field(description="A reported score was published elsewhere, and not checked here.")
    partial_date: str | None = Field(description="As 2019 or 2019-03, if no more of `submitted_at` is known.")
    facts: dict[str, Answer] = Field(description="The answers to the fact sheet. Empty for an anonymous method.")


class Leaderboard(Schema):
    items: list[LeaderboardItem]
    count: int
    phase: str
    subset: SubsetName
    ranking: str
    division: str | None = None
    frozen_at: datetime | None = Field(description="Entries from this time on are left out.")
    view: Literal["public", "full"] = Field(description="Organizers get the full one, which is not for publication.")
    notice: str | None = Field(description="Why the newest entries may be missing, while the scoring is upgraded.")


@router.get(
    "/competitions/{slug:competition}/tasks/{slug:task}/leaderboard", response=Leaderboard, url_name="leaderboard"
)
def leaderboard(request: HttpRequest, competition: str, task: str, query: Query[BoardQuery]) -> HttpResponse:
    """Each method's or team's best entry, best first. A hidden board answers 404.

    Parameters named `fact.KEY` keep the rows with that answer to the fact sheet, and change no rank.
    """
    viewer = viewer_or_404(request.user, competition=competition)
    requested = board_request_or_404(
        viewer,
        task=task,
        phase=query.phase,
        subset=query.subset,
        ranking=query.ranking,
        division=query.division,
        facts=facts_in(request.GET),
    )
    board, selection = requested.board_or_404, Selection(query.offset, query.limit)
    key = ("items", requested.cache_key, selection)
    body = cached(
        requested.viewer.competition, key, lambda: b"".join(json_chunks(board, [page_of(requested, selection)]))
    )
    return HttpResponse(body, content_type="application/json")


class RankingComparison(Schema):
    ranking: str = Field(validation_alias="ranking.metric")
    scores: tuple[float, float]
    difference: float = Field(description="The first entry's score minus the second's.")
    interval: tuple[float, float] | None = Field(description="The difference's 95% paired bootstrap interval.")
    p_value: float | None
    significant: bool | None
    explanation: str


class ComparisonResponse(Schema):
    entries: list[Entry]
    subset: SubsetName
    rankings: list[RankingComparison]


@router.get("/submissions/{int:first}/versus/{int:second}", response=ComparisonResponse, url_name="comparison")
def comparison(request: HttpRequest, first: int, second: int, subset: SubsetName | None = None) -> dict[str, object]:
    """Whether the difference between two entries on one test set is more than chance, under each ranking."""
    pair = pair_or_404(request.user, first=first, second=second, subset=subset)
    return {"entries": pair.entries, "subset": pair.subset.value, "rankings": pair.comparisons()}
