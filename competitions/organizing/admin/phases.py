"""The admin's pages for a phase: editing, closing, revealing and adding a baseline."""

from copy import deepcopy
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse

from competitions.accounts.views import signed_in_user
from competitions.catalog.models import Phase, Task
from competitions.organizing import schedule
from competitions.organizing.admin import rescoring, truth
from competitions.organizing.admin.editing import FilesField
from competitions.organizing.admin.pages import admin_url, confirm_action, form_data, get_row_or_404, list_url
from competitions.organizing.admin.phase_form import PhaseForm, linked_phases_field
from competitions.organizing.admin.scoped import ScopedAdmin
from competitions.organizing.moderation import enter_baseline
from competitions.participants.access import organized_competitions
from competitions.participants.forms import OneLineField
from competitions.submissions.forms import EncodingField
from competitions.submissions.methods import MethodForm
from competitions.submissions.models import Submission

BASELINE_DETAILS = ["description", "authors", "paper_url", "code_url"]


class BaselineForm(forms.Form):
    method = OneLineField(label="Method name", max_length=100)
    results = FilesField(label="Result files", help_text="As a participant would upload them.")
    encoding = EncodingField()

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.fields |= {name: deepcopy(MethodForm.base_fields[name]) for name in BASELINE_DETAILS}


def close(request: HttpRequest, phase: Phase) -> HttpResponse:
    return confirm_action(
        request,
        phase,
        lambda: schedule.close_now(phase, actor=signed_in_user(request)),
        title=f"Close {phase} now?",
        explanation="No new upload can begin. Those under way still count. To reopen it, change its closing time.",
        button="Close now",
        done=f"{phase} is closed.",
    )


def reveal(request: HttpRequest, phase: Phase) -> HttpResponse:
    form = forms.Form(**form_data(request))
    linked_phases = [linked for linked in schedule.linked_phases(phase) if not linked.is_revealed]
    if linked_phases:
        form.fields["with_linked"] = linked_phases_field("Reveal the phases with the same truth too", linked_phases)

    def act() -> None:
        followers = linked_phases if form.cleaned_data.get("with_linked") else []
        schedule.reveal_now([phase, *followers], actor=signed_in_user(request))

    effect = (
        "It also closes the phase. An upload that is still under way is refused: "
        "each has until 15 minutes after the deadline."
    )
    return confirm_action(
        request,
        phase,
        act,
        form=form,
        title=f"Reveal {phase} now?",
        explanation=f"Everyone will see the final scores, and what has been seen cannot be taken back. {effect}",
        button="Reveal now",
        done=f"{phase} is revealed.",
    )


def baseline(request: HttpRequest, phase: Phase) -> HttpResponse:
    form = BaselineForm(**form_data(request))

    def act() -> None:
        method, files, encoding = (form.cleaned_data[name] for name in ("method", "results", "encoding"))
        details = {name: form.cleaned_data[name] for name in BASELINE_DETAILS}
        enter_baseline(
            phase, method=method, files=files, encoding=encoding, details=details, actor=signed_in_user(request)
        )

    return confirm_action(
        request,
        phase,
        act,
        form=form,
        title=f"Enter a baseline for {phase}",
        explanation="It is scored like any entry and marked as a baseline. Dates and quotas do not apply.",
        button="Enter baseline",
        done="The baseline is queued for scoring.",
        onward=list_url(Submission, phase.task.competition),
    )


@admin.register(Phase)
class PhaseAdmin(ScopedAdmin[Phase]):
    competition_path = "task__competition"
    edit_form = PhaseForm
    list_display = ["__str__", "opens_at", "closes_at", "board"]
    list_select_related = ["task"]
    row_views = {
        "truth": truth.truth_page,
        "download": truth.download,
        "rescoring": rescoring.rescoring_page,
        "close": close,
        "reveal": reveal,
        "baseline": baseline,
    }

    def has_delete_permission(self, request: HttpRequest, obj: Phase | None = None) -> bool:
        return obj is not None and not obj.submissions.exists()

    def new_row(self, request: HttpRequest) -> Phase | None:
        tasks = Task.objects.filter(competition__in=organized_competitions(request.user))
        return Phase(task=get_row_or_404(tasks, request.GET["task"])) if "task" in request.GET else None

    def edit(self, request: HttpRequest, row: Phase, **context: Any) -> HttpResponse:
        if not row.pk:
            context = {"title": f"Add a phase to {row.task}", "button": "Save, and upload truth"}
        return super().edit(request, row, **context)

    def url_after_saving(self, row: Phase) -> str:
        return self.home_url(row) if row.setup_id or row.continues_id else admin_url(row, "truth")
