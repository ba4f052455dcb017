"""An entry's answers to the fact sheet: correcting them, and fetching a PDF. The API has both too."""

from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_http_methods, require_safe

from competitions.accounts.views import signed_in_user
from competitions.catalog import serving
from competitions.merging import retrying
from competitions.participants.access import Viewer
from competitions.submissions import tus
from competitions.submissions.answers import AnswersForm
from competitions.submissions.lookups import managed_or_404, submission_or_404
from competitions.submissions.models import Submission
from competitions.submissions.pdfs import PDF_MEGABYTES
from competitions.submissions.receiving import read_upload, room_for_fields
from competitions.submissions.refusals import NotAccepted
from competitions.submissions.reports import report_or_404


@never_cache
@require_safe
def pdf(request: HttpRequest, submission: int, key: str) -> FileResponse:
    """For whoever may see the answer. A browser saves it, and never shows it as a page of this site."""
    viewer, entry = submission_or_404(request.user, submission=submission)
    if key not in report_or_404(viewer, entry).facts:
        raise Http404
    attached = get_object_or_404(entry.fact_files, key=key)
    return serving.attachment(attached.file, request, name=f"submission-{submission}-{key}.pdf")


def own_entry_or_404(request: HttpRequest, submission: int) -> tuple[Viewer, Submission]:
    viewer, entry = managed_or_404(request.user, submission=submission)
    if not (viewer.owns(entry.team_id) and viewer.competition.fact_fields.exists()):
        raise Http404
    return viewer, entry


def sent_form(request: HttpRequest, entry: Submission) -> AnswersForm:
    """Raises NotAccepted."""
    if tus.required_length(request) > room_for_fields(entry.team.competition):
        raise NotAccepted(f"This is too large. A PDF may have up to {PDF_MEGABYTES} MB.", http_status=413)
    if request.content_type not in ("multipart/form-data", "application/x-www-form-urlencoded"):
        raise NotAccepted("Send the answers as form fields, each named fact.KEY.", http_status=400)
    files = read_upload(request)
    return AnswersForm(request.POST, files=files, entry=entry, by_team=True)


# As on the submit page, the token is asked for once the body is known to be small enough.
@csrf_exempt
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@retrying
def edit(request: HttpRequest, submission: int) -> HttpResponse:
    viewer, entry = own_entry_or_404(request, submission)

    def page(form: AnswersForm) -> HttpResponse:
        return render(request, "submissions/answers.html", {"viewer": viewer, "form": form, "entry": entry})

    @csrf_protect
    def save(request: HttpRequest, form: AnswersForm) -> HttpResponse:
        if not form.is_valid():
            return page(form)
        form.commit(signed_in_user(request))
        messages.success(request, "The answers are saved.")
        return redirect(entry)

    if request.method != "POST":
        return page(AnswersForm(None, entry=entry, by_team=True))
    try:
        return save(request, sent_form(request, entry))
    except NotAccepted as refusal:
        messages.error(request, f"Nothing was saved. {refusal}")
        return redirect("submission_answers", submission)
