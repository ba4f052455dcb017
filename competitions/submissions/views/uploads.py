"""The submit page: uploading to a task, checking a file, and the team's history."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_http_methods, require_POST
from ninja.errors import HttpError

from competitions.catalog.models import Phase, Task
from competitions.participants.access import Viewer, phase_or_404, phases_of, task_or_404
from competitions.submissions import receiving
from competitions.submissions.downloads import has_real_names, protocol_of
from competitions.submissions.forms import UploadForm
from competitions.submissions.lookups import (
    managed_or_404,
    own_methods,
    own_submissions,
)
from competitions.submissions.refusals import NotAccepted
from competitions.submissions.reports import summaries
from competitions.submissions.sizes import upload_megabytes
from competitions.submissions.submitting import quota_status, replacement_of
from competitions.submissions.views.entries import headlines

PAGE_SIZE = 20


# The CSRF middleware would store a whole upload before a view could refuse it. So these two views are exempt from it,
# and ask for the token themselves once the body is in, before they act on it.
@csrf_exempt
@require_http_methods(["GET", "HEAD", "POST"])
def submit_page(request: HttpRequest, competition: str, task: str) -> HttpResponse:
    viewer, found = task_or_404(request.user, competition=competition, task=task)
    if request.method != "POST":
        return _submit_page(request, viewer, found)
    phases = phases_of(found)
    try:
        files = receiving.receive_entry(request, viewer, found, phases)
    except NotAccepted as refusal:
        return _submit_page(request, viewer, found, refusal=refusal)

    @csrf_protect
    def accept(request: HttpRequest) -> HttpResponse:
        form = UploadForm(request.POST, files=request.FILES, task=found)
        try:
            return redirect(receiving.submit_form(request, viewer, phases, form, files))
        except HttpError as refusal:
            return _submit_page(request, viewer, found, refusal=refusal, form=form)

    return accept(request)


@csrf_exempt
@require_http_methods(["GET", "HEAD", "POST"])
def check_page(request: HttpRequest, competition: str, task: str) -> HttpResponse:
    viewer, found = task_or_404(request.user, competition=competition, task=task)
    if request.method != "POST":
        return redirect("submit", competition, task)
    form = UploadForm(None, task=found)

    @csrf_protect
    def accept(request: HttpRequest, files: list[UploadedFile]) -> HttpResponse:
        # Keep what was typed, without validating it.
        form.initial = request.POST.dict()
        check = receiving.check_form(request, viewer, phases_of(found), files)
        return _submit_page(request, viewer, found, form=form, check=check)

    try:
        with receiving.receiving_check(request, viewer, found) as files:
            return accept(request, files)
    except HttpError as refusal:
        return _submit_page(request, viewer, found, refusal=refusal, form=form)


@require_POST
def start_upload(request: HttpRequest, competition: str, task: str) -> HttpResponse:
    viewer, found = task_or_404(request.user, competition=competition, task=task)
    return receiving.start_upload(request, viewer, found, route="upload")


@require_POST
def send_again(request: HttpRequest, submission: int) -> HttpResponse:
    viewer, rejected = managed_or_404(request.user, submission=submission)
    if not viewer.owns(rejected.team_id):
        raise Http404
    try:
        return redirect(receiving.send_again(request, viewer, rejected))
    except HttpError as refusal:
        if replacement := replacement_of(rejected):
            return redirect(replacement)
        messages.error(request, str(refusal))
        return redirect(rejected)


def _submit_page(
    request: HttpRequest, viewer: Viewer, task: Task, *, refusal: HttpError | None = None, **outcome: Any
) -> HttpResponse:
    phases = phases_of(task)
    context = {
        "viewer": viewer,
        "task": task,
        "section": "submit",
        "phases": phases,
        "refusal": refusal,
        "form": UploadForm(None, task=task),
        "submit_url": reverse("submit", args=[task.competition.slug, task.slug]),
        **(_phase_context(viewer, _shown_phase(phases, request.GET.get("phase"))) if phases else {}),
        **_history(viewer, task, request.GET.get("page")),
        **outcome,
    }
    return render(request, "submissions/submit.html", context, status=refusal.status_code if refusal else 200)


def _shown_phase(phases: list[Phase], slug: str | None) -> Phase:
    opened = [] if slug else receiving.open_phases(phases, at=timezone.now())
    return phase_or_404(opened or phases, slug)


def _phase_context(viewer: Viewer, phase: Phase) -> dict[str, Any]:
    return {
        "phase": phase,
        "quota_status": quota_status(viewer, phase),
        "may_check": phase.task.takes_files and has_real_names(viewer, phase),
        "may_send_program": phase.task.takes_programs and viewer.is_registered and phase.is_open,
        "protocol": protocol_of(phase.task, phase),
        "program_megabytes": upload_megabytes(phase.task, is_program=True),
        "most_files": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
        "methods": own_methods(viewer),
    }


def _history(viewer: Viewer, task: Task, page_number: str | None) -> dict[str, Any]:
    page = Paginator(own_submissions(viewer, task), PAGE_SIZE).get_page(page_number)
    entries = [
        {"summary": summary, "phase": submission.phase, "headlines": headlines(submission.phase, summary)[:1]}
        for submission, summary in zip(page, summaries(viewer, list(page)), strict=True)
    ]
    return {"history": page, "entries": entries}
