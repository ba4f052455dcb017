"""An overall ranking as a page, as CSV and in the API."""

from datetime import datetime
from typing import Literal

from django.contrib.auth.models import AnonymousUser
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_safe
from ninja import Field, Query, Router, Schema

from competitions.accounts.tokens import OPTIONAL_TOKEN
from competitions.catalog.models import BoardRows, Mean, MissingTask, Subset
from competitions.leaderboards.api import SubsetName
from competitions.leaderboards.boards import FULL_VIEW, Board
from competitions.leaderboards.exports import csv_file
from competitions.leaderboards.overall import OverallTable, overall_table
from competitions.leaderboards.paging import PAGE_SIZE, Address
from competitions.leaderboards.views import never_stale
from competitions.participants.access import Viewer, board_visibility, viewer_or_404
from competitions.submissions.models import Origin

router = Router(tags=["Leaderboards"], auth=OPTIONAL_TOKEN)


@require_safe
@never_stale
def page(request: HttpRequest, competition: str, ranking: str) -> HttpResponse:
    viewer, address = viewer_or_404(request.user, competition=competition), Address.of(request.GET)
    table = _table_or_404(viewer, ranking, address)
    split = [board for board in table.boards if board.phase.has_split]
    shown = {board.visibility.subset for board in split}
    has_both = split and all(board_visibility(viewer, board.phase, subset=Subset.PRIVATE) for board in split)
    context = {
        "viewer": viewer,
        "table": table,
        "page": Paginator(table.rows, PAGE_SIZE).get_page(address.page),  # type: ignore[arg-type]  # It only slices.
        "subsets": list(Subset) if has_both else [],
        "boards": [(board, _board_url(board)) for board in table.boards],
        "division": table.boards[0].division if table.boards else None,
        "has_public_file": not viewer.is_organizer or not _public_table(viewer, ranking, address).problem,
        "shown_subset": shown.pop() if len(shown) == 1 else None,
    }
    return render(request, "leaderboards/overall.html", context)


@require_safe
@never_stale
def export(request: HttpRequest, competition: str, ranking: str) -> HttpResponse:
    """Like a leaderboard's files, it shows what the public sees unless an organizer asks for more."""
    viewer, address = viewer_or_404(request.user, competition=competition), Address.of(request.GET)
    read = _table_or_404 if address.is_full else _public_table
    table = read(viewer, ranking, address)
    if table.problem or (address.is_full and not viewer.is_organizer):
        raise Http404
    division = slugify(address.division.replace(":", " "))
    parts = competition, ranking, address.subset, division, "full-view" if address.is_full else ""
    disposition = content_disposition_header(as_attachment=True, filename="-".join(filter(None, parts)) + ".csv")
    header, rows = table.csv_header, table.csv_rows()
    if address.is_full:
        header, rows = [*header, "view"], ([*row, FULL_VIEW] for row in rows)
    content_type, headers = "text/csv; charset=utf-8", {"Content-Disposition": disposition}
    return HttpResponse(csv_file(header, rows), content_type=content_type, headers=headers)


class OverallQuery(Schema):
    subset: SubsetName | None = Field(None, description="For tasks with a split. Default: private, once revealed.")
    division: str = Field("", description="KEY:ANSWER, of a fact sheet field that has divisions.")
    limit: int = Field(PAGE_SIZE, ge=1, le=1000)
    offset: int = Field(0, ge=0)


class OverallSettings(Schema):
    slug: str
    title: str
    mean: Mean
    missing: MissingTask
    rows: BoardRows


class OverallBoard(Schema):
    task: str = Field(validation_alias="phase.task.slug")
    phase: str = Field(validation_alias="phase.slug")
    ranking: str = Field(validation_alias="ranking.metric")
    subset: Subset = Field(validation_alias="visibility.subset")
    frozen_at: datetime | None = Field(validation_alias="visibility.frozen_at")


class OverallCell(Schema):
    rank: int | None
    score: float | None
    submission: int | None = Field(description="Null for a missing task. The rank or score is then what it counts as.")
    method: str | None
    origin: Origin | None


class OverallItem(Schema):
    rank: int | None
    team: str
    method: str | None = Field(description="Null in a team's row.")
    mean: float | None
    anonymous: bool
    baseline: bool
    tasks: list[OverallCell] = Field(validation_alias="cells", description="In the order of `boards`.")


class Overall(Schema):
    ranking: OverallSettings
    rule: str
    boards: list[OverallBoard]
    items: list[OverallItem]
    count: int
    view: Literal["public", "full"] = Field(description="Organizers get the full one, which is not for publication.")


@router.get("/competitions/{slug:competition}/overall", response=list[OverallSettings])
def list_overall(request: HttpRequest, competition: str) -> object:
    """The competition's rankings across tasks."""
    return viewer_or_404(request.user, competition=competition).competition.overall_rankings.all()


@router.get("/competitions/{slug:competition}/overall/{slug:ranking}", response=Overall)
def overall(request: HttpRequest, competition: str, ranking: str, query: Query[OverallQuery]) -> dict[str, object]:
    """A ranking across tasks, best first. It answers 404 while one of its leaderboards is hidden."""
    viewer = viewer_or_404(request.user, competition=competition)
    table = _table_or_404(viewer, ranking, Address(subset=query.subset or "", division=query.division))
    if table.problem:
        raise Http404
    return {
        "ranking": table.ranking,
        "rule": table.rule,
        "boards": table.boards,
        "items": table.rows[query.offset : query.offset + query.limit],
        "count": len(table.rows),
        "view": "full" if viewer.is_organizer else "public",
    }


def _table_or_404(viewer: Viewer, slug: str, address: Address) -> OverallTable:
    if address.subset and address.subset not in Subset.values:
        raise Http404
    ranking = get_object_or_404(viewer.competition.overall_rankings, slug=slug)
    return overall_table(viewer, ranking, subset=address.subset, division=address.division)


def _public_table(viewer: Viewer, slug: str, address: Address) -> OverallTable:
    return _table_or_404(Viewer(AnonymousUser(), viewer.competition), slug, address)


def _board_url(board: Board) -> str:
    task, division = board.phase.task, board.division.slug if board.division else ""
    address = Address(board.phase.slug, board.visibility.subset.value, board.ranking.metric, division=division)
    return reverse("leaderboard", args=[task.competition.slug, task.slug], query=address.values)
