"""A submission's page, and what its team can do there."""

from dataclasses import dataclass
from itertools import groupby

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from competitions.accounts.views import refusal_as_message
from competitions.catalog.columns import columns_of, rankings_of
from competitions.catalog.models import Phase
from competitions.participants import access
from competitions.submissions import finals, submitting
from competitions.submissions.facts import answer_text
from competitions.submissions.kinds import kind_of
from competitions.submissions.lookups import (
    managed_or_404,
    own_method_or_404,
    submission_or_404,
)
from competitions.submissions.methods import MethodForm
from competitions.submissions.models import Origin, Submission, Visibility
from competitions.submissions.reports import Summary, queue_place, report_or_404
from evaluation.protocol import Metric


@dataclass(frozen=True)
class Headline:
    label: str
    value: str


@dataclass(frozen=True)
class ScoreTable:
    # Each heading with the number of columns under it. Empty where no column has a heading.
    groups: list[tuple[str, int]]
    columns: list[Metric]
    rows: list[tuple[str, list[str]]]


@never_cache
@require_safe
def submission_page(request: HttpRequest, submission: int) -> HttpResponse:
    viewer, found = submission_or_404(request.user, submission=submission)
    report, phase = report_or_404(viewer, found), found.phase
    questions = viewer.competition.fact_fields.all()
    # The template gets the report and not the submission, so it cannot show more than the API does.
    context = {
        "viewer": viewer,
        "task": phase.task,
        "phase": phase,
        "report": report,
        "headlines": headlines(phase, report),
        "table": _score_table(phase, report),
        "facts": [(fact, answer_text(report.facts[fact.key])) for fact in questions if fact.key in report.facts],
        "has_fact_sheet": bool(questions),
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
    viewer, found = managed_or_404(request.user, submission=submission)
    state = {"status": found.status, "place_in_queue": queue_place(found)}
    if program := kind_of(found).run_report(viewer, found):
        return JsonResponse(state | {"is_running": program.is_running, "waiting": program.waiting, "log": program.log})
    return JsonResponse(state)


@require_POST
def stop(request: HttpRequest, submission: int) -> HttpResponse:
    viewer, found = managed_or_404(request.user, submission=submission)
    with refusal_as_message(request):
        submitting.stop(viewer, found)
    return redirect(found)


@require_POST
def cancel(request: HttpRequest, submission: int) -> HttpResponse:
    _, found = managed_or_404(request.user, submission=submission)
    with refusal_as_message(request):
        submitting.cancel(found)
    return redirect(found)


@require_POST
def set_final(request: HttpRequest, submission: int) -> HttpResponse:
    viewer, found = managed_or_404(request.user, submission=submission)
    with refusal_as_message(request):
        finals.set_final(viewer, found, is_final="pick" in request.POST)
    return redirect(found)


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def edit_method(request: HttpRequest, competition: str, method: int) -> HttpResponse:
    viewer = access.viewer_or_404(request.user, competition=competition)
    found = own_method_or_404(viewer, method=method)
    entries, opened = found.submissions.order_by("pk"), request.GET.get("entry")
    back = next((entry for entry in entries.only("pk") if str(entry.pk) == opened), None) or entries.last()
    form = MethodForm(request.POST or None, instance=found)
    if form.is_bound and form.save_if_valid():
        messages.success(request, "The method is saved.")
        return redirect(back or viewer.competition)
    context = {"viewer": viewer, "form": form, "back": back or viewer.competition}
    return render(request, "submissions/method.html", context)


def _finals_card(viewer: access.Viewer, submission: Submission) -> dict[str, object] | None:
    phase = submission.phase
    if submission.is_organizers or not (phase.ranks_finals and viewer.owns(submission.team_id)):
        return None
    return {
        "entries": finals.known_finals(phase, submission.team),
        "are_fixed": phase.has_closed_by(timezone.now()),
        "is_private": submission.method.visibility == Visibility.PRIVATE,
        "may_change": not finals.why_not_pickable(viewer, submission, is_final=not submission.is_final),
    }


def headlines(phase: Phase, summary: Summary) -> list[Headline]:
    """The scores that the leaderboard ranks by."""
    setup = phase.active_setup
    if not setup:
        return []
    values = summary.private_metrics or summary.metrics
    split = " (private)" if summary.private_metrics else " (public)" if phase.has_split else ""
    if summary.origin == Origin.REPORTED:
        split = " (reported)"
    columns = {column.key: column for column in setup.columns}
    return [
        Headline(ranking.label + split, columns[ranking.metric].formatted(values[ranking.metric]))
        for ranking in rankings_of(phase.task, setup)
        if ranking.metric in values
    ]


def _score_table(phase: Phase, summary: Summary) -> ScoreTable | None:
    keys = summary.metrics.keys() | summary.private_metrics.keys()
    if not (phase.active_setup and keys):
        return None
    columns = [column for column in columns_of(phase.task, phase.active_setup) if column.key in keys]
    groups = [(group, len(list(members))) for group, members in groupby(column.group for column in columns)]
    subsets = {"Public" if phase.has_split else "All": summary.metrics, "Private": summary.private_metrics}
    if summary.origin == Origin.REPORTED:
        subsets = {"As reported": summary.metrics}
    rows = [(label, [_cell(column, values) for column in columns]) for label, values in subsets.items() if values]
    return ScoreTable(groups if any(column.group for column in columns) else [], columns, rows)


def _cell(column: Metric, values: dict[str, float]) -> str:
    return column.formatted(values[column.key]) if column.key in values else "–"
