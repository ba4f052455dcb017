"""Taking an upload off the wire. All that can be refused without the body is refused before the body is read."""

from collections.abc import Sequence
from datetime import datetime

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, UnreadablePostError
from django.http.multipartparser import MultiPartParserError

from competitions.catalog.models import Phase, Task
from competitions.participants.access import Viewer
from competitions.participants.lookups import phase_or_404, phases_of
from competitions.submissions.forms import UploadForm, require_valid
from competitions.submissions.middleware import start_time
from competitions.submissions.models import Submission
from competitions.submissions.refusals import NotAccepted, refusing_when_full
from competitions.submissions.submitting import Entrant, check_admission, check_size, submit
from evaluation.findings import quoted
from evaluation.limits import MEGABYTE

# Room for the text fields and for each file's multipart headers.
ENVELOPE_BYTES = MEGABYTE


def submit_request(request: HttpRequest, viewer: Viewer, task: Task) -> Submission:
    """Raises NotAccepted."""
    phases = phases_of(task)
    admit_early(request, viewer, task, phases)
    files = read_files(request, task)
    form = UploadForm(request.POST, competition=task.competition)
    require_valid(form)
    return submit(
        entrant_of(viewer, requested_phase(request, phases)),
        method=form.cleaned_data["method"],
        files=files,
        started_at=start_time(request),
        method_details=form.method_details,
    )


def admit_early(request: HttpRequest, viewer: Viewer, task: Task, phases: list[Phase]) -> None:
    """Refuse from the headers alone. The body may yet name a phase, so then one phase with room is enough."""
    check_length(request, task)
    started_at = start_time(request)
    named = request.GET.get("phase")
    candidates = [] if named else [phase for phase in phases if phase.is_open_at(started_at)]
    refusals = []
    for phase in candidates or [choose_phase(phases, named, at=started_at)]:
        try:
            return check_admission(entrant_of(viewer, phase), started_at=started_at)
        except NotAccepted as refusal:
            refusals.append(refusal)
    raise refusals[0]


def check_length(request: HttpRequest, task: Task) -> None:
    length = request.META.get("CONTENT_LENGTH") or ""
    if not length.isdecimal():
        raise NotAccepted("An upload needs a Content-Length header.", http_status=411)
    check_size(task, int(length), slack=ENVELOPE_BYTES)


def read_files(request: HttpRequest, task: Task) -> list[UploadedFile]:
    """This reads the body."""
    check_length(request, task)
    try:
        with refusing_when_full():
            files = request.FILES.getlist("files")
    except TooManyFilesSent as error:
        most = settings.DATA_UPLOAD_MAX_NUMBER_FILES
        raise NotAccepted(f"An upload holds at most {most:,} files. Send them in one zip.", http_status=413) from error
    except (RequestDataTooBig, TooManyFieldsSent) as error:
        raise NotAccepted('The text fields are too large. Attach files as "files".', http_status=413) from error
    except (MultiPartParserError, UnreadablePostError) as error:
        raise NotAccepted("The upload broke off, or is not multipart/form-data.", http_status=400) from error
    if not files:
        raise NotAccepted('Choose at least one file. It goes in the multipart field "files".', http_status=400)
    return files


def entrant_of(viewer: Viewer, phase: Phase) -> Entrant:
    if not (viewer.user.is_authenticated and viewer.team):
        raise NotAccepted("Join the competition before you submit.", http_status=403)
    return Entrant(viewer.user, viewer.team, phase)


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


def _slugs(phases: Sequence[Phase]) -> str:
    return ", ".join(phase.slug for phase in phases)
