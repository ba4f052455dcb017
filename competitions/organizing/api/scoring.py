"""A phase's truth, and the rescoring that follows a change of it."""

from http import HTTPStatus
from types import SimpleNamespace
from typing import Any

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema
from ninja.errors import HttpError

from competitions.accounts.views import signed_in_user
from competitions.catalog.models import Phase, ScoringSetup
from competitions.organizing import rescoring
from competitions.organizing.admin.truth import DecisionForm, TruthForm
from competitions.organizing.api.base import competition_or_404, form_body, refusing, require_known
from competitions.organizing.rescoring_preview import Progress, losses, preview, progress
from competitions.participants.forms import require_valid
from competitions.submissions.api import TASK, refusals
from competitions.submissions.receiving import read_upload
from competitions.submissions.reports import LocatedProblem
from evaluation.findings import counted

router = Router()
PHASE = TASK + "/phases/{slug:phase}"
RESCORING = PHASE + "/rescoring/{int:setup}"


class TruthFile(Schema):
    name: str
    size: int
    sha256: str


class Setup(Schema):
    id: int
    truth_version: int = Field(alias="truth.number")
    files: list[TruthFile] = Field(alias="truth.files")
    note: str = Field(alias="truth.note")
    split: str = Field(alias="split_label")
    protocol: str
    sample_count: int
    summary: dict[str, Any]
    warnings: list[str]
    upgrade_fault: str

    @staticmethod
    def resolve_summary(setup: ScoringSetup) -> dict[str, Any]:
        return dict(setup.summary)


class Loss(Schema):
    submission: int = Field(alias="submission_id")
    status: str
    errors: list[LocatedProblem]


class Rescoring(Schema):
    id: int = Field(alias="setup.pk")
    setup: Setup
    progress: Progress
    losses: list[Loss] = Field(description="The first 100 entries that would have no score.")


class Scoring(Schema):
    in_use: Setup | None
    rescoring: Rescoring | None


class Place(Schema):
    rank: int
    score: float
    submission: int = Field(alias="submission_id")


class RankChange(Schema):
    team: str = Field(alias="names.team")
    method: str = Field(alias="names.method")
    old: Place | None
    new: Place | None


class Ranks(Schema):
    row_count: int
    moved_count: int
    rows: list[RankChange] = Field(description="The best 100 whose rank or score would change.")


class LargestChange(Schema):
    label: str
    submission: int
    old: str
    new: str


class Changes(Schema):
    changes_nothing: bool
    tables: dict[str, str] = Field(alias="views", description="Labels by key, of the tables that may change.")
    table: str = Field(alias="view")
    ranks: Ranks | None
    columns: list[LargestChange] | None
    returning: list[int] = Field(alias="returning.ids", description="Entries that would get a score.")
    over_quota_count: int = Field(alias="returning.over_quota_count")


DECIDED = {200: Scoring, **refusals(403, 409)}


@router.get(f"{PHASE}/scoring", response=DECIDED)
def read_scoring(request: HttpRequest, competition: str, task: str, phase: str) -> dict[str, Any]:
    """The truth in use, and any rescoring that awaits your decision."""
    return _scoring(_phase(request, competition, task, phase))


@router.post(f"{PHASE}/truth", response=DECIDED | refusals(411, 413, 503, 507), openapi_extra=form_body(TruthForm))
def upload_truth(
    request: HttpRequest, competition: str, task: str, phase: str, replace: int | None = None
) -> dict[str, Any]:
    """A phase with entries starts a rescoring. To replace one that is undecided, give its id as `replace`."""
    found = _phase(request, competition, task, phase)
    if found.next_setup_id != replace:
        undecided = f"Rescoring {found.next_setup_id} is undecided. Switch, discard it, or name it as ?replace=."
        raise HttpError(HTTPStatus.CONFLICT, undecided if found.next_setup_id else rescoring.REPLACED)
    read_upload(request)
    sent = request.POST.copy()
    if "percent" in sent or "private_list" in request.FILES:
        sent.setdefault("split", "share" if "percent" in sent else "list")
    with refusing():
        form = TruthForm(data=sent, files=request.FILES, phase=found)
        require_known(request, form)
        form.commit(signed_in_user(request))
    return _scoring(found)


@router.post(f"{PHASE}/rescoring", response=DECIDED)
def start_rescoring(request: HttpRequest, competition: str, task: str, phase: str) -> dict[str, Any]:
    """Score every entry again, under the task's present options."""
    return _decide(request, _phase(request, competition, task, phase), "start")


@router.get(f"{RESCORING}/preview", response={200: Changes, **refusals(403, 409)})
def preview_rescoring(
    request: HttpRequest, competition: str, task: str, phase: str, setup: int, table: str = ""
) -> Any:
    """What switching would change, in one of its `tables`. Default: the first that has a change."""
    found = _phase(request, competition, task, phase)
    with refusing():
        rescoring.finished(found, seen=setup)
    return preview(found, table)


@router.post(f"{RESCORING}/switch", response=DECIDED)
def switch_scores(
    request: HttpRequest, competition: str, task: str, phase: str, setup: int, accept_losses: bool = False
) -> dict[str, Any]:
    """Put the new scores on the leaderboard. If entries would have no score, it needs `accept_losses`."""
    found = _phase(request, competition, task, phase)
    with refusing():
        state = progress(rescoring.finished(found, seen=setup))
    if (lost := state.refused + state.failed) and not accept_losses:
        reason = f"{counted(lost, 'submission')} would have no score. To switch all the same, add ?accept_losses=true."
        raise HttpError(HTTPStatus.CONFLICT, reason)
    return _decide(request, found, "switch", setup)


@router.post(f"{RESCORING}/discard", response=DECIDED)
def discard_rescoring(request: HttpRequest, competition: str, task: str, phase: str, setup: int) -> dict[str, Any]:
    """The leaderboard stays as it is."""
    return _decide(request, _phase(request, competition, task, phase), "discard", setup)


@router.post(f"{RESCORING}/retry", response=DECIDED)
def retry_rescoring(request: HttpRequest, competition: str, task: str, phase: str, setup: int) -> dict[str, Any]:
    """Queue the entries again whose rescoring failed."""
    found = _phase(request, competition, task, phase)
    with refusing():
        failed = rescoring.failures(found.competition_id).filter(setup=rescoring.undecided(found, seen=setup))
    rescoring.try_again(found.competition_id, failed, actor=signed_in_user(request))
    return _scoring(found)


def _phase(request: HttpRequest, competition: str, task: str, slug: str) -> Phase:
    phases = Phase.objects.filter(task__competition=competition_or_404(request, competition), task__slug=task)
    phase = get_object_or_404(phases, slug=slug)
    if phase.continues:
        raise HttpError(HTTPStatus.CONFLICT, f'This phase has the truth of "{phase.continues.slug}". Go to that phase.')
    return phase


def _decide(request: HttpRequest, phase: Phase, decision: str, setup: int | None = None) -> dict[str, Any]:
    if not phase.setup:
        raise HttpError(HTTPStatus.CONFLICT, "The phase has no truth yet.")
    form = DecisionForm({"decision": decision, "setup": setup})
    require_valid(form)
    with refusing():
        form.commit(phase, signed_in_user(request))
    return _scoring(phase)


def _scoring(phase: Phase) -> dict[str, Any]:
    phase.refresh_from_db()
    new = phase.next_setup
    return {
        "in_use": phase.setup,
        "rescoring": new and SimpleNamespace(setup=new, progress=progress(new), losses=losses(new)),
    }
