"""Reading an upload's request. Checks that do not need the body run before it is read."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime

from django.conf import settings
from django.core.exceptions import BadRequest, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.core.files import File
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, UnreadablePostError
from django.http.multipartparser import MultiPartParserError
from django.utils.datastructures import MultiValueDict

from competitions.catalog.models import Accepts, Competition, Phase, Task, Upload
from competitions.catalog.storage import open_stored
from competitions.participants.access import Viewer, phase_or_404, phases_of
from competitions.participants.forms import require_valid
from competitions.submissions import resuming, tus
from competitions.submissions.checking import CheckResult, check_files, counted_check
from competitions.submissions.facts import PREFIX, answers_in, pdf_bytes
from competitions.submissions.forms import PROGRAM, EncodingForm, UploadForm, described_program
from competitions.submissions.kinds import kind_of
from competitions.submissions.middleware import START_TIME, start_time
from competitions.submissions.models import GRACE, Status, Submission
from competitions.submissions.refusals import NotAccepted, refusing_when_full
from competitions.submissions.submitting import check_admission, check_size, entrant_of, submit
from evaluation.findings import quoted
from evaluation.limits import MEGABYTE

# Room for the text fields and for each file's multipart headers.
ENVELOPE_BYTES = MEGABYTE
ONLY_TEXT = "Beside a resumable upload, send only the text fields and the fact sheet's PDFs."


def room_for_fields(competition: Competition) -> int:
    """The bytes that a request may hold beside an entry's own files."""
    return ENVELOPE_BYTES + pdf_bytes(competition)


def receive_entry(request: HttpRequest, viewer: Viewer, task: Task, phases: list[Phase]) -> list[UploadedFile]:
    """The files of an upload that is to be submitted. Raises NotAccepted."""
    if key := request.GET.get("upload"):
        return [_resumed_file(request, viewer, task, phases, key)]
    check_size(task, tus.required_length(request), slack=room_for_fields(task.competition))
    _check_some_admission(request, viewer, phases)
    return _read_files(request)


@tus.tus_view
def start_upload(request: HttpRequest, viewer: Viewer, task: Task, *, route: str) -> HttpResponse:
    """Starts a resumable upload, or finds the one that is under way, if its submission would be taken."""
    phases = phases_of(task)
    upload = tus.announced(request, _purpose(task))
    _count_from_start(request, upload, phases)
    kind = request.GET.get("kind")
    check_size(task, upload.size, is_program=kind == PROGRAM if kind else task.accepts == Accepts.PROGRAMS)
    _check_some_admission(request, viewer, phases)
    return tus.created(upload, route=route)


def _resumed_file(request: HttpRequest, viewer: Viewer, task: Task, phases: list[Phase], key: str) -> UploadedFile:
    if tus.required_length(request) > room_for_fields(task.competition):
        raise NotAccepted(ONLY_TEXT, http_status=413)
    upload = resuming.find(tus.sender(request), key, purpose=_purpose(task))
    _count_from_start(request, upload, phases)
    _check_some_admission(request, viewer, phases)
    if any(not name.startswith(PREFIX) for name in read_upload(request)):
        raise NotAccepted(ONLY_TEXT, http_status=400)
    file = resuming.finished_file(upload)
    # Django closes a request's files when it ends.
    request.FILES["files"] = file
    return file


def _purpose(task: Task) -> str:
    return f"task {task.pk}"


def _count_from_start(request: HttpRequest, upload: Upload, phases: list[Phase]) -> None:
    """An upload meets a deadline that has just passed if it began before it, with a checksum that fixed its content.

    Without one, it could have been filled with later work.
    """
    now = start_time(request)
    named = request.GET.get("phase")
    just_closed = (
        phase.is_open_at(upload.started_at) and phase.has_closed_by(now) and not phase.has_closed_by(now - GRACE)
        for phase in phases
        if named in (None, "", phase.slug)
    )
    if upload.stated_checksum and any(just_closed):
        request.META[START_TIME] = upload.started_at


@contextmanager
def receiving_check(request: HttpRequest, viewer: Viewer, task: Task) -> Iterator[list[UploadedFile]]:
    """The files of an upload that is only to be checked. Raises NotAccepted."""
    check_size(task, tus.required_length(request), is_program=False, slack=room_for_fields(task.competition))
    with counted_check(viewer):
        yield _read_files(request)


def submit_form(
    request: HttpRequest, viewer: Viewer, phases: list[Phase], form: UploadForm, files: list[UploadedFile]
) -> Submission:
    """Raises NotAccepted, or HttpError for a field at fault."""
    require_valid(form)
    phase = requested_phase(request, phases)
    return submit(
        entrant_of(viewer, phase),
        method=form.cleaned_data["method"],
        files=files,
        encoding=form.cleaned_data["encoding"],
        started_at=start_time(request),
        method_details=form.method_details,
        facts=answers_in(form.cleaned_data),
        program=described_program(phase.task, form.cleaned_data),
    )


def check_form(request: HttpRequest, viewer: Viewer, phases: list[Phase], files: list[UploadedFile]) -> CheckResult:
    """Raises NotAccepted, or HttpError for a field at fault."""
    return check_files(viewer, requested_phase(request, phases), files, encoding=_stated_encoding(request))


def send_again(request: HttpRequest, viewer: Viewer, rejected: Submission) -> Submission:
    """A new upload of its files, in the encoding that is now stated. Raises NotAccepted or HttpError."""
    if rejected.status != Status.REJECTED or not kind_of(rejected).can_be_sent_again:
        raise NotAccepted("Only result files that were rejected can be sent again.", http_status=409)
    with refusing_when_full(), ExitStack() as opened:
        files = [File(opened.enter_context(open_stored(file)), name=file.name) for file in rejected.files.all()]
        pdfs = {pdf.key: opened.enter_context(open_stored(pdf.file)) for pdf in rejected.fact_files.all()}
        return submit(
            entrant_of(viewer, rejected.phase),
            method=rejected.method.name,
            files=files,
            encoding=_stated_encoding(request),
            facts=rejected.facts | pdfs,
            instead_of=rejected,
        )


def requested_phase(request: HttpRequest, phases: list[Phase]) -> Phase:
    return choose_phase(phases, request.GET.get("phase") or request.POST.get("phase"), at=start_time(request))


def choose_phase(phases: list[Phase], slug: str | None, *, at: datetime) -> Phase:
    """The named phase, or else the one that is open; a trial phase gives way to a ranked one. Raises NotAccepted."""
    if not phases:
        raise NotAccepted("This task has no phase yet.", http_status=403)
    if slug and slug not in [phase.slug for phase in phases]:
        raise NotAccepted(f"There is no phase {quoted(slug)}; expected one of: {_slugs(phases)}.", http_status=400)
    candidates = [] if slug else open_phases(phases, at=at)
    if len(candidates) > 1:
        raise NotAccepted(f'Several phases are open. Set "phase" to one of: {_slugs(candidates)}.', http_status=400)
    return candidates[0] if candidates else phase_or_404(phases, slug)


def open_phases(phases: Sequence[Phase], *, at: datetime) -> list[Phase]:
    """The ranked phases that are open or, with none, the trial phases that are."""
    opened = [phase for phase in phases if phase.is_open_at(at)]
    return [phase for phase in opened if not phase.is_trial] or opened


def _stated_encoding(request: HttpRequest) -> str:
    return str(require_valid(EncodingForm(request.POST))["encoding"])


def _check_some_admission(request: HttpRequest, viewer: Viewer, phases: list[Phase]) -> None:
    """Unless the address names the phase, the body may yet name any open one, so one with room is enough."""
    started_at = start_time(request)
    named = request.GET.get("phase")
    candidates = [] if named else [phase for phase in phases if phase.is_open_at(started_at)]
    refusals = []
    for phase in candidates or [choose_phase(phases, named, at=started_at)]:
        try:
            check_admission(entrant_of(viewer, phase), started_at=started_at)
            return
        except NotAccepted as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _read_files(request: HttpRequest) -> list[UploadedFile]:
    files = read_upload(request).getlist("files")
    if not files:
        raise NotAccepted('Choose at least one file. It goes in the multipart field "files".', http_status=400)
    return files


def read_upload(request: HttpRequest) -> MultiValueDict[str, UploadedFile]:
    """The request's files, by field. Raises NotAccepted."""
    tus.required_length(request)
    try:
        with refusing_when_full():
            return _parse_files(request)
    except TooManyFilesSent as error:
        most = settings.DATA_UPLOAD_MAX_NUMBER_FILES
        raise NotAccepted(f"An upload holds at most {most:,} files. Send them in one zip.", http_status=413) from error
    except (RequestDataTooBig, TooManyFieldsSent) as error:
        raise NotAccepted('The text fields are too large. Attach files as "files".', http_status=413) from error
    except (MultiPartParserError, UnreadablePostError, BadRequest) as error:
        raise NotAccepted("The upload broke off, or is not multipart/form-data.", http_status=400) from error


def _parse_files(request: HttpRequest) -> MultiValueDict[str, UploadedFile]:
    try:
        return request.FILES
    except OSError:
        # Django leaves the file that it was writing to the garbage collector.
        for handler in request.upload_handlers:
            with suppress(OSError):
                handler.upload_interrupted()
        raise


def _slugs(phases: Sequence[Phase]) -> str:
    return ", ".join(phase.slug for phase in phases)
