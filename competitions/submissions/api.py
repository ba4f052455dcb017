"""What a participant does with submissions, over HTTP."""

from typing import Any

from django.http import FileResponse, HttpRequest, HttpResponse
from ninja import Field, Query, Router, Schema, Status
from pydantic import ConfigDict

from competitions.accounts.tokens import OPTIONAL_TOKEN
from competitions.accounts.views import signed_in_user
from competitions.catalog.models import FactField, FactKind
from competitions.merging import retrying
from competitions.participants.access import phases_of, task_or_404, viewer_or_404
from competitions.participants.forms import require_valid
from competitions.submissions import downloads, lookups, receiving, submitting, tus
from competitions.submissions.checking import CheckResult
from competitions.submissions.downloads import sample_or_404
from competitions.submissions.finals import set_final
from competitions.submissions.forms import API_FIELDS, UploadForm
from competitions.submissions.methods import MethodForm
from competitions.submissions.models import Method, Visibility
from competitions.submissions.reports import MethodDetails, Report, Summary, method_details, report_or_404, summaries
from competitions.submissions.submitting import QuotaStatus, quota_status
from competitions.submissions.views import answers

router = Router(tags=["Submissions"])
COMPETITION = "/competitions/{slug:competition}"
TASK = COMPETITION + "/tasks/{slug:task}"
SUBMISSION = "/submissions/{int:submission}"
FILE_REPLY = {
    "responses": {200: {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}}
}


class Refused(Schema):
    detail: str


class Pagination(Schema):
    limit: int = Field(100, ge=1, le=500)
    offset: int = Field(0, ge=0, lt=2**31)


class SubmissionList(Schema):
    items: list[Summary]
    count: int


class FactQuestion(Schema):
    key: str
    label: str
    kind: FactKind
    choices: list[str]
    help_text: str
    required: bool
    has_divisions: bool
    organizers_only: bool


class MethodChanges(Schema):
    """A field that is left out stays as it is. An empty text clears it."""

    model_config = ConfigDict(extra="forbid", str_max_length=10_000)
    name: str | None = None
    description: str | None = None
    authors: str | None = None
    paper_url: str | None = None
    code_url: str | None = None
    visibility: Visibility | None = None


def refusals(*statuses: int) -> dict[int, Any]:
    return dict.fromkeys([400, 401, 404, 422, *statuses], Refused)


def multipart(*required: str, **fields: dict[str, Any]) -> dict[str, Any]:
    """Describes an upload. Ninja would read a declared body before the view could refuse it."""
    phase = {"type": "string", "description": "A phase's short name. Default: the one that is open."}
    files = {"type": "array", "minItems": 1, "items": {"type": "string", "format": "binary"}}
    encoding = {"type": "string", "description": "Of the files that are not UTF-8, such as gbk or windows-1252."}
    properties = {"files": files, "phase": phase, "encoding": encoding, **fields}
    schema = {"type": "object", "required": ["files", *required], "properties": properties}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


def text_field(name: str) -> dict[str, Any]:
    return {"type": "string", "maxLength": getattr(Method, name).field.max_length}


UPLOAD_REFUSALS = refusals(403, 409, 411, 413, 429, 503, 507)
ANSWERS_BODY = {"requestBody": {"content": {"multipart/form-data": {"schema": {"type": "object"}}}}}
ENTRY_BODY = multipart(
    "method",
    method=text_field("name"),
    visibility={"type": "string", "enum": Visibility.values},
    **{name: text_field(name) for name in ("description", "authors", "paper_url", "code_url")},
    **API_FIELDS,
)


@router.post(f"{TASK}/submissions", response={201: Report, **UPLOAD_REFUSALS}, openapi_extra=ENTRY_BODY)
def submit(request: HttpRequest, competition: str, task: str, phase: str = "", upload: str = "") -> Status[Report]:
    """Queue result files or a program. A method's details that are left out stay, and so does its visibility.

    Each answer to the competition's fact sheet goes in a field of its own, named `fact.KEY`. A PDF is a file.
    `upload`, the key of a finished resumable upload, stands in for `files`.
    """
    viewer, found = task_or_404(request.user, competition=competition, task=task)
    phases = phases_of(found)
    files = receiving.receive_entry(request, viewer, found, phases)
    form = UploadForm(request.POST, files=request.FILES, task=found)
    return Status(201, report_or_404(viewer, receiving.submit_form(request, viewer, phases, form, files)))


@router.post(f"{TASK}/uploads", response={201: None, 412: Refused, **UPLOAD_REFUSALS})
def start_upload(request: HttpRequest, competition: str, task: str, phase: str = "", kind: str = "") -> HttpResponse:
    """Start a resumable upload, by tus 1.0. `Location` is its address, which ends in its key."""
    viewer, found = task_or_404(request.user, competition=competition, task=task)
    return receiving.start_upload(request, viewer, found, route="api:upload")


@router.api_operation(
    ["HEAD", "PATCH", "DELETE"],
    "/uploads/{slug:upload}",
    url_name="upload",
    include_in_schema=False,
)
def transfer(request: HttpRequest, upload: str) -> HttpResponse:
    return tus.transfer(request, upload)


@router.post(f"{TASK}/checks", response={200: CheckResult, **UPLOAD_REFUSALS}, openapi_extra=multipart())
def check(request: HttpRequest, competition: str, task: str, phase: str = "") -> CheckResult:
    """Report the problems and warnings that these files would get. It costs no quota, and keeps nothing."""
    viewer, found = task_or_404(request.user, competition=competition, task=task)
    with receiving.receiving_check(request, viewer, found) as files:
        return receiving.check_form(request, viewer, phases_of(found), files)


@router.get(f"{TASK}/submissions", response={200: SubmissionList, **refusals()}, url_name="submit")
def list_submissions(request: HttpRequest, competition: str, task: str, page: Query[Pagination]) -> dict[str, Any]:
    """Your team's submissions, the newest first."""
    viewer, found = task_or_404(request.user, competition=competition, task=task)
    entries = lookups.own_submissions(viewer, found)
    listed = list(entries[page.offset : page.offset + page.limit])
    return {"items": summaries(viewer, listed), "count": entries.count()}


@router.get(f"{TASK}/quota", response={200: list[QuotaStatus], **refusals()})
def quota(request: HttpRequest, competition: str, task: str) -> list[QuotaStatus]:
    """What your team has left in each phase."""
    viewer, found = task_or_404(request.user, competition=competition, task=task)
    return [quota_status(viewer, phase) for phase in phases_of(found)]


@router.get(f"{TASK}/sample", response={200: None, **refusals(503)}, auth=OPTIONAL_TOKEN, openapi_extra=FILE_REPLY)
def sample(request: HttpRequest, competition: str, task: str, phase: str = "") -> FileResponse:
    """A valid submission with invented answers. A registered team gets the phase's real sample names."""
    viewer, found = task_or_404(request.user, competition=competition, task=task)
    return sample_or_404(viewer, found, phase)


@router.get(SUBMISSION, response={200: Report, **refusals()}, auth=OPTIONAL_TOKEN)
def read_submission(request: HttpRequest, submission: int) -> Report:
    """A submission's status and scores."""
    return report_or_404(*lookups.submission_or_404(request.user, submission=submission))


@router.post(f"{SUBMISSION}/cancel", response={200: Report, **refusals(409)})
def cancel(request: HttpRequest, submission: int) -> Report:
    """Withdraw a queued submission, which gives its quota back."""
    viewer, found = lookups.managed_or_404(request.user, submission=submission)
    submitting.cancel(found)
    return report_or_404(viewer, found)


@router.post(f"{SUBMISSION}/stop", response={200: Report, **refusals(409)})
def stop(request: HttpRequest, submission: int) -> Report:
    """End a program's run, queued or running. A closed run that has opened its inputs still counts in the quota."""
    viewer, found = lookups.managed_or_404(request.user, submission=submission)
    submitting.stop(viewer, found)
    return report_or_404(viewer, found)


@router.put(f"{SUBMISSION}/final", response={200: Report, **refusals(403, 409)}, url_name="final")
def pick_final(request: HttpRequest, submission: int) -> Report:
    """Pick an entry for the private split. Where a team has one pick, it replaces the earlier one."""
    return _with_final(request, submission, is_final=True)


@router.delete(f"{SUBMISSION}/final", response={200: Report, **refusals(403, 409)}, url_name="final")
def unpick_final(request: HttpRequest, submission: int) -> Report:
    return _with_final(request, submission, is_final=False)


@router.get(f"{SUBMISSION}/receipt", response={200: None, **refusals()}, openapi_extra=FILE_REPLY)
def receipt(request: HttpRequest, submission: int) -> FileResponse:
    """The submission's `receipt`, as a JSON file."""
    return downloads.receipt(request, submission)


@router.get(f"{SUBMISSION}/files", response={200: None, **refusals(410, 503)}, openapi_extra=FILE_REPLY)
def download_upload(request: HttpRequest, submission: int) -> FileResponse:
    """The file that was uploaded, or a zip if there were several."""
    return downloads.files(request, submission)


@router.get(f"{SUBMISSION}/log", response={200: None, **refusals()}, openapi_extra=FILE_REPLY)
def download_log(request: HttpRequest, submission: int) -> FileResponse:
    """What a program printed. Its team gets it for a trial run only."""
    return downloads.log(request, submission)


@router.get(f"{SUBMISSION}/output", response={200: None, **refusals(410, 503)}, openapi_extra=FILE_REPLY)
def download_output(request: HttpRequest, submission: int) -> FileResponse:
    """A zip of what a program wrote. Its team gets it for a trial run only."""
    return downloads.output(request, submission)


@router.get(f"{COMPETITION}/facts", response={200: list[FactQuestion], **refusals()}, auth=OPTIONAL_TOKEN)
def fact_sheet(request: HttpRequest, competition: str) -> list[FactField]:
    """What each upload is asked."""
    return list(viewer_or_404(request.user, competition=competition).competition.fact_fields.all())


@router.post(f"{SUBMISSION}/facts", response={200: Report, **UPLOAD_REFUSALS}, openapi_extra=ANSWERS_BODY)
@retrying
def correct_facts(request: HttpRequest, submission: int) -> Report:
    """Correct your entry's answers, in fields named `fact.KEY`. Those left out stay. A deadline fixes divisions."""
    viewer, found = answers.own_entry_or_404(request, submission)
    form = answers.sent_form(request, found)
    require_valid(form)
    form.commit(signed_in_user(request))
    return report_or_404(viewer, found)


@router.get(
    SUBMISSION + "/facts/{slug:key}.pdf",
    response={200: None, **refusals(410, 503)},
    auth=OPTIONAL_TOKEN,
    openapi_extra=FILE_REPLY,
)
def download_pdf(request: HttpRequest, submission: int, key: str) -> FileResponse:
    """The PDF that answers a field of the fact sheet."""
    return answers.pdf(request, submission, key)


@router.get(f"{COMPETITION}/methods", response={200: list[MethodDetails], **refusals()})
def list_methods(request: HttpRequest, competition: str) -> list[MethodDetails]:
    """Your team's methods."""
    viewer = viewer_or_404(request.user, competition=competition)
    return [method_details(method) for method in lookups.own_methods(viewer)]


@router.patch(COMPETITION + "/methods/{int:method}", response={200: MethodDetails, **refusals()})
def edit_method(request: HttpRequest, competition: str, method: int, changes: MethodChanges) -> MethodDetails:
    found = lookups.own_method_or_404(viewer_or_404(request.user, competition=competition), method=method)
    form = MethodForm(changes.model_dump(exclude_none=True), instance=found)
    form.save_if_valid()
    require_valid(form)
    return method_details(found)


def _with_final(request: HttpRequest, submission: int, *, is_final: bool) -> Report:
    viewer, found = lookups.managed_or_404(request.user, submission=submission)
    set_final(viewer, found, is_final=is_final)
    return report_or_404(viewer, found)
