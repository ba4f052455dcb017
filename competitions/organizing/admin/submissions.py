"""Submissions, with their exact scores under every setup."""

from dataclasses import dataclass
from typing import Any

from django.contrib import admin, messages
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST

from competitions.accounts.views import refusal_as_message, signed_in_user
from competitions.catalog.columns import columns_of, rankings_of
from competitions.catalog.formatting import moment
from competitions.catalog.models import Competition, Phase, Subset, audit
from competitions.catalog.serving import attachment
from competitions.organizing.admin import entries, teams
from competitions.organizing.admin.base import ScopedAdmin, admin_url, chosen_competition, get_row_or_404, show
from competitions.organizing.archive import archive_chunks
from competitions.participants.access import Viewer
from competitions.submissions import submitting
from competitions.submissions.facts import answer_text
from competitions.submissions.finals import known_finals
from competitions.submissions.kinds import kind_of
from competitions.submissions.models import Evaluation, Origin, Submission


@dataclass(frozen=True)
class EvaluationSummary:
    evaluation: Evaluation
    state: str
    # A column's label, and its exact value on each subset.
    rows: list[tuple[str, list[str]]]


class PhaseFilter(admin.SimpleListFilter):
    title = parameter_name = "phase"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[Any, str]]:
        self.phases = Phase.objects.filter(task__competition=chosen_competition(request)).select_related("task")
        return [(phase.pk, str(phase)) for phase in self.phases.order_by("task__position", "task", "position")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(phase=get_row_or_404(self.phases, self.value())) if self.value() else queryset


def download(request: HttpRequest, submission: Submission) -> HttpResponseBase:
    file = get_row_or_404(submission.files.all(), request.GET.get("file"))
    audit(submission.competition_id, signed_in_user(request), "Downloaded a submission", f"{submission}: {file}")
    return attachment(file, request)


@require_POST
def stop(request: HttpRequest, submission: Submission) -> HttpResponse:
    with refusal_as_message(request):
        submitting.stop(Viewer(request.user, submission.team.competition), submission)
        messages.success(request, "The run is stopped.")
    return redirect(admin_url(submission, "change"))


@require_POST
def download_all(request: HttpRequest, competition: Competition) -> HttpResponseBase:
    audit(competition.pk, signed_in_user(request), "Downloaded all submissions")
    disposition = content_disposition_header(True, f"{competition.slug}-submissions.zip")
    return StreamingHttpResponse(
        archive_chunks(competition), content_type="application/zip", headers={"Content-Disposition": disposition}
    )


@admin.register(Submission)
class SubmissionAdmin(ScopedAdmin[Submission]):
    competition_path = "team__competition"
    empty_text = "Uploads and baselines appear here. Each opens to its exact scores."
    list_display = ["id", "received", "team", "method", "phase", "state", "main_score"]
    list_filter = [PhaseFilter, "status", "origin"]
    list_select_related = ["team", "method"]
    search_fields = ["team__name", "method__name", "^digest"]
    ordering = ["-pk"]
    sortable_by = ["id", "state"]
    row_views = {"download": download, "disqualify": teams.disqualify, "reinstate": teams.reinstate}
    row_views |= {"edit": entries.edit, "remove": entries.remove, "handover": entries.hand_over, "stop": stop}

    def get_urls(self) -> list[URLPattern]:
        importing = self.admin_site.admin_view(entries.import_page)
        return [path("import/", importing, name="submissions_submission_import"), *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Submission]:
        phases = Phase.objects.select_related("task", "setup", "continues__setup")
        return super().get_queryset(request).prefetch_related(Prefetch("phase", phases), "evaluations")

    def edit(self, request: HttpRequest, row: Submission, **context: Any) -> HttpResponse:
        evaluations = row.evaluations.select_related("setup__truth", "setup__private_list").order_by("-pk")
        return show(
            request,
            "submission",
            row,
            title=str(row),
            submission=row,
            state=self.state(row),
            facts=[
                (fact.label, answer_text(row.facts.get(fact.key))) for fact in row.team.competition.fact_fields.all()
            ],
            finals=known_finals(row.phase, row.team, is_organizer=True) or [],
            program=kind_of(row).run_report(Viewer(request.user, row.team.competition), row),
            summaries=[_summary(row, evaluation) for evaluation in evaluations],
        )

    @admin.display(description="received")
    def received(self, submission: Submission) -> str:
        return moment(submission.received_at) if submission.origin == Origin.UPLOADED else submission.date_text

    @admin.display(description="status", ordering="status")
    def state(self, submission: Submission) -> str:
        if submission.disqualification or submission.team.disqualification:
            return format_html('<span class="badge error">{}</span>', "Disqualified")
        if submission.is_reported:
            return format_html('<span class="badge outlined">{}</span>', "Reported")
        return format_html('<span class="badge {}">{}</span>', submission.status, submission.get_status_display())

    @admin.display(description="main score")
    def main_score(self, submission: Submission) -> str:
        setup = submission.phase.active_setup
        current = [found for found in submission.evaluations.all() if setup and found.setup_id == setup.pk]
        if not (setup and current):
            return ""
        key = rankings_of(submission.phase.task, setup)[0].metric
        column = next(column for column in columns_of(submission.phase.task, setup) if column.key == key)
        scores = {subset: values[key] for subset in Subset if key in (values := current[0].metrics.get(subset, {}))}
        if not setup.has_split:
            return "".join(map(column.formatted, scores.values()))
        return ", ".join(f"{column.formatted(score)} {subset.value}" for subset, score in scores.items())


def _summary(submission: Submission, evaluation: Evaluation) -> EvaluationSummary:
    original, setup = submission.phase.original, evaluation.setup
    by_subset = [evaluation.metrics[subset] for subset in Subset if subset in evaluation.metrics]
    rows = [
        (column.full_label, [str(values.get(column.key, "")) for values in by_subset])
        for column in columns_of(submission.phase.task, setup)
        if any(column.key in values for values in by_subset)
    ]
    successor = original.setup and original.setup.successor_id
    states = {original.setup_id: "In use", original.next_setup_id: "Being tried", successor: "Being upgraded to"}
    return EvaluationSummary(evaluation, states.get(setup.pk, "On record"), rows)
