"""A submission's page, and what its team can do there."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from competitions.participants import access
from competitions.submissions import finals, submitting
from competitions.submissions.lookups import managed_or_404, own_method_or_404, submission_or_404
from competitions.submissions.methods import MethodForm
from competitions.submissions.models import Submission, Visibility
from competitions.submissions.refusals import NotAccepted
from competitions.submissions.reports import queue_place, report_or_404
from competitions.submissions.views.scores import headlines, score_table


@never_cache
@require_safe
def submission_page(request: HttpRequest, submission: int) -> HttpResponse:
    viewer, found = submission_or_404(request.user, submission=submission)
    report, phase = report_or_404(viewer, found), found.phase
    # The template gets the report and not the submission, so it cannot show more than the API does.
    context = {
        "viewer": viewer,
        "task": phase.task,
        "phase": phase,
        "report": report,
        "headlines": headlines(phase, report),
        "table": score_table(phase, report),
        "is_pending": found.is_pending,
        "is_owner": viewer.owns(found.team_id),
        "finals": _finals_card(viewer, found),
        "has_board": access.board_visibility(viewer, phase) is not None,
        "has_details": bool(report.metrics and not report.notice and access.detail_subsets(viewer, found)),
    }
    return render(request, "submissions/submission.html", context)


@never_cache
@require_safe
def progress(request: HttpRequest, submission: int) -> JsonResponse:
    """What a waiting page polls."""
    _, found = managed_or_404(request.user, submission=submission)
    return JsonResponse({"status": found.status, "place_in_queue": queue_place(found)})


@require_POST
def cancel(request: HttpRequest, submission: int) -> HttpResponse:
    _, found = managed_or_404(request.user, submission=submission)
    try:
        submitting.cancel(found)
    except NotAccepted as refusal:
        messages.error(request, str(refusal))
    return redirect(found)


@require_POST
def set_final(request: HttpRequest, submission: int) -> HttpResponse:
    viewer, found = managed_or_404(request.user, submission=submission)
    try:
        finals.set_final(viewer, found, is_final="pick" in request.POST)
    except NotAccepted as refusal:
        messages.error(request, str(refusal))
    return redirect(found)


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def edit_method(request: HttpRequest, competition: str, method: int) -> HttpResponse:
    viewer = access.viewer_or_404(request.user, competition=competition)
    found = own_method_or_404(viewer, method=method)
    latest = found.submissions.order_by("pk").last() or viewer.competition
    form = MethodForm(request.POST or None, instance=found)
    if form.is_bound and form.save_if_valid():
        messages.success(request, "The method is saved.")
        return redirect(latest)
    return render(request, "submissions/method.html", {"viewer": viewer, "form": form, "back": latest})


def _finals_card(viewer: access.Viewer, submission: Submission) -> dict[str, object] | None:
    phase = submission.phase
    if not (phase.ranks_finals and viewer.owns(submission.team_id)):
        return None
    return {
        "entries": finals.known_finals(phase, submission.team),
        "are_fixed": phase.has_closed_by(timezone.now()),
        "is_private": submission.method.visibility == Visibility.PRIVATE,
        "may_change": not finals.why_not_pickable(viewer, submission, is_final=not submission.is_final),
    }
