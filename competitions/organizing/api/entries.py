from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema

from competitions.accounts.views import signed_in_user
from competitions.catalog.models import Competition, audit
from competitions.organizing.admin.submissions import download_all
from competitions.organizing.api.base import competition_or_404, form_body, refusing, require_known
from competitions.organizing.history.forms import ImportForm
from competitions.organizing.history.importing import Imported, import_entries
from competitions.participants.access import Viewer
from competitions.submissions import downloads
from competitions.submissions.api import COMPETITION, FILE_REPLY, Pagination, refusals
from competitions.submissions.models import Origin, Status, Submission
from competitions.submissions.receiving import read_upload
from competitions.submissions.reports import Summary, summaries

router = Router()


class EntryChoice(Pagination):
    task: str | None = None
    phase: str | None = None
    team: int | None = Field(None, ge=1, lt=2**63)
    status: Status | None = None


@dataclass(kw_only=True)
class ListedEntry(Summary):
    task: str
    team_id: int
    sha256: str


class EntryList(Schema):
    items: list[ListedEntry]
    count: int


@router.get(COMPETITION + "/entries", response={200: EntryList, **refusals(403)})
def list_entries(request: HttpRequest, competition: str, choice: Query[EntryChoice]) -> dict[str, Any]:
    """Every team's submissions, the oldest first, with exact scores."""
    found = competition_or_404(request, competition)
    lookups = {
        "phase__task__slug": choice.task,
        "phase__slug": choice.phase,
        "team": choice.team,
        "status": choice.status,
    }
    entries = _entries(found).filter(**{name: value for name, value in lookups.items() if value is not None})
    related = entries.select_related("team", "method").prefetch_related(
        "phase__task", "phase__setup", "phase__continues__setup"
    )
    listed = list(related[choice.offset : choice.offset + choice.limit])
    items = [
        ListedEntry(**vars(summary), task=entry.phase.task.slug, team_id=entry.team_id, sha256=entry.digest)
        for entry, summary in zip(listed, summaries(Viewer(request.user, found), listed), strict=True)
    ]
    return {"items": items, "count": entries.count()}


@router.post(COMPETITION + "/entries/archive", response={200: None, **refusals(403, 503)}, openapi_extra=FILE_REPLY)
def download_entries(request: HttpRequest, competition: str) -> HttpResponseBase:
    """A zip of every submission's files, with an index. The audit log notes it."""
    return download_all(request, competition_or_404(request, competition))


@router.get(
    COMPETITION + "/entries/{int:submission}/files",
    response={200: None, **refusals(403, 410, 503)},
    openapi_extra=FILE_REPLY,
)
def download_entry(request: HttpRequest, competition: str, submission: int) -> HttpResponseBase:
    """The file that was uploaded, or a zip if there were several. The audit log notes it."""
    uploads = _entries(competition_or_404(request, competition)).exclude(origin=Origin.REPORTED)
    entry = get_object_or_404(uploads, pk=submission)
    response = downloads.files(request, submission)
    audit(entry.competition_id, signed_in_user(request), "Downloaded a submission", str(entry))
    return response


@router.post(
    COMPETITION + "/entries/import",
    response={200: Imported, **refusals(403, 409, 411, 413, 503, 507)},
    openapi_extra=form_body(ImportForm, phase={"type": "string", "description": "As task/phase, by short names."}),
)
def import_history(request: HttpRequest, competition: str) -> Imported:
    """Import a table of published scores, or an archive of result files with an index. Known rows stay as they are."""
    found = competition_or_404(request, competition)
    read_upload(request)
    fields = require_known(request, ImportForm(request.POST, request.FILES, competition=found))
    with refusing():
        return import_entries(found, actor=signed_in_user(request), **fields)


def _entries(competition: Competition) -> QuerySet[Submission]:
    return Submission.objects.filter(team__competition=competition).order_by("pk")
