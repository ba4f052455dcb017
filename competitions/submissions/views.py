"""The pages of a task, of uploading to it, and of a submission."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from ninja.errors import HttpError

from competitions.catalog.columns import columns_of, rankings_of
from competitions.catalog.models import Phase, Task
from competitions.participants import access
from competitions.participants.access import Viewer, phase_or_404, phases_of, task_or_404
from competitions.submissions import finals, receiving, submitting
from competitions.submissions.downloads import INVENTED_NAMES, has_real_names, protocol_of, sample_or_404
from competitions.submissions.facts import answer_text
from competitions.submissions.forms import UploadForm
from competitions.submissions.kinds import kind_of
from competitions.submissions.lookups import (
    managed_or_404,
    own_method_or_404,
    own_methods,
    own_submissions,
    submission_or_404,
)
from competitions.submissions.methods import MethodForm
from competitions.submissions.models import Origin, Submission, Visibility
from competitions.submissions.programs import convention_of
from competitions.submissions.refusals import NotAccepted
from competitions.submissions.reports import Summary, queue_place, report_or_404, summaries
from competitions.submissions.sizes import upload_megabytes
from competitions.submissions.submitting import quota_status, replacement_of
from evaluation.limits import ON_FILES, Limits
from evaluation.options import OptionField, describe
from evaluation.protocol import Metric

PAGE_SIZE = 20


@dataclass(frozen=True)
class StatedOption:
    field: OptionField
    value: Any

    @property
    def is_list(self) -> bool:
        return isinstance(self.value, tuple)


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


@require_safe
def task_page(request: HttpRequest, competition: str, task: str) -> HttpResponse:
    viewer, found = task_or_404(request.user, competition=competition, task=task)
    phases = phases_of(found)
    phase = phase_or_404(phases, None) if phases else None
    protocol = protocol_of(found, phase)
    setup = phase.active_setup if phase else None
    unused = set(Limits.__struct_fields__) - {*ON_FILES, *protocol.content_limits}
    binding = [field for field in describe(protocol.limits_type) if field.name not in unused]
    context = {
        "viewer": viewer,
        "task": found,
        "section": "task",
        "protocol": protocol,
        "option_groups": _option_groups(found, phases),
        "phases": phases,
        "columns": columns_of(found, setup) if setup else protocol.metrics,
        "rankings": rankings_of(found, setup) if setup else protocol.rankings,
        "limits": [(field.label, getattr(protocol.limits, field.name)) for field in binding],
        "has_totals": any(field.name in protocol.limits.totals() for field in binding),
        "convention": convention_of(found, setup) if found.takes_programs else None,
        "input_set": phase.original.images if phase and found.takes_programs else None,
        "trial": next((each for each in phases if each.is_trial and each.is_open), None),
        "has_sample": bool(protocol.sample_files(INVENTED_NAMES)),
        "named_phases": [each for each in phases if not each.continues and has_real_names(viewer, each)],
    }
    return render(request, "submissions/task.html", context)


@require_safe
def sample(request: HttpRequest, competition: str, task: str) -> FileResponse:
    viewer, found = task_or_404(request.user, competition=competition, task=task)
    return sample_or_404(viewer, found, request.GET.get("phase"))


def _option_groups(task: Task, phases: list[Phase]) -> list[tuple[list[StatedOption], list[Phase]]]:
    """Each set of options with the phases that are scored under it. They differ while a change is being reviewed."""
    groups: dict[str, tuple[list[StatedOption], list[Phase]]] = {}
    for phase in list[Phase | None](phases) or [None]:
        options = protocol_of(task, phase).options
        values = options.stated()
        stated = [StatedOption(field, values[field.name]) for field in describe(type(options)) if field.name in values]
        groups.setdefault(repr(stated), (stated, []))[1].extend([phase] if phase else [])
    return [group for group in groups.values() if group[0]]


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
        form = UploadForm(request.POST, task=found)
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
    try:
        files = receiving.receive_check(request, viewer, found)
    except NotAccepted as refusal:
        return _submit_page(request, viewer, found, refusal=refusal)

    @csrf_protect
    def accept(request: HttpRequest) -> HttpResponse:
        # Keep what was typed, without validating it.
        form = UploadForm(None, task=found)
        form.initial = request.POST.dict()
        try:
            check = receiving.check_form(request, viewer, phases_of(found), files)
        except HttpError as refusal:
            return _submit_page(request, viewer, found, refusal=refusal, form=form)
        return _submit_page(request, viewer, found, form=form, check=check)

    return accept(request)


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
        {"summary": summary, "phase": submission.phase, "headlines": _headlines(submission.phase, summary)[:1]}
        for submission, summary in zip(page, summaries(viewer, list(page)), strict=True)
    ]
    return {"history": page, "entries": entries}


@never_cache
@require_safe
def submission_page(request: HttpRequest, submission: int) -> HttpResponse:
    viewer, found = submission_or_404(request.user, submission=submission)
    report, phase = report_or_404(viewer, found), found.phase
    answered = viewer.competition.fact_fields.filter(key__in=report.facts)
    # The template gets the report and not the submission, so it cannot show more than the API does.
    context = {
        "viewer": viewer,
        "task": phase.task,
        "phase": phase,
        "report": report,
        "headlines": _headlines(phase, report),
        "table": _score_table(phase, report),
        "facts": [(fact.label, answer_text(report.facts[fact.key])) for fact in answered],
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
    try:
        submitting.stop(viewer, found)
    except NotAccepted as refusal:
        messages.error(request, str(refusal))
    return redirect(found)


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
    if submission.is_organizers or not (phase.ranks_finals and viewer.owns(submission.team_id)):
        return None
    return {
        "entries": finals.known_finals(phase, submission.team),
        "are_fixed": phase.has_closed_by(timezone.now()),
        "is_private": submission.method.visibility == Visibility.PRIVATE,
        "may_change": not finals.why_not_pickable(viewer, submission, is_final=not submission.is_final),
    }


def _headlines(phase: Phase, summary: Summary) -> list[Headline]:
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
