"""The admin's pages for a phase: editing, closing and revealing."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse

from competitions.accounts.views import signed_in_user
from competitions.catalog.models import Phase, Task, lock_competition
from competitions.catalog.time_zones import time_text
from competitions.leaderboards.results.examples import NoExample, example_of
from competitions.organizing import schedule
from competitions.organizing.admin import audits, entries, truth
from competitions.organizing.admin.base import (
    ScopedAdmin,
    admin_url,
    confirm_action,
    form_data,
    get_row_or_404,
)
from competitions.organizing.admin.forms import EditForm, Section
from competitions.organizing.fairness import no_new_conflicts
from competitions.organizing.schedule import check_schedule, copy_board, linked_phases
from competitions.participants.access import organized_competitions

BOARD_FIELDS = ["board", "freeze_at", "reveal_at"]
USE_FIELDS = ["images", "continues", "is_trial", "offers_truth"]


def _linked_phases_field(label: str, phases: list[Phase]) -> forms.BooleanField:
    return forms.BooleanField(label=f"{label}: {'; '.join(map(str, phases))}", required=False)


def _board_in_words(phase: Phase) -> str:
    freeze, reveal = (time_text(time) if time else "none" for time in (phase.freeze_at, phase.reveal_at))
    return f"{phase} is {phase.board} (freeze: {freeze}, reveal: {reveal})"


class PhaseForm(EditForm[Phase]):
    class Meta:
        model = Phase
        fields = [
            *["title", "slug", "position", "opens_at", "closes_at", "daily_quota", "total_quota"],
            *[*BOARD_FIELDS, "final_count", "details", "example_sample", *USE_FIELDS],
        ]
        labels = {"images": "Input set"}
        widgets = {"board": forms.RadioSelect}

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        phase = self.instance
        self._offer("images", self.competition.image_sets.all())
        self._offer("continues", self.siblings().filter(continues=None, is_trial=False).exclude(pk=phase.pk))
        for name, reason in phase.settled_fields().items():
            self.fields[name].disabled = True
            self.fields[name].help_text = reason
        if phase.has_closed_set:
            self.fields["details"].help_text = "Only organizers see those of a closed test set, whatever you choose."
        self.linked_phases = linked_phases(phase)
        if self.linked_phases:
            label = "Use the leaderboard, freeze and reveal settings for the phases with the same truth too"
            self.fields["with_linked"] = _linked_phases_field(label, self.linked_phases)
            self.replaces["with_linked"] = "; ".join(map(_board_in_words, self.linked_phases))
        if self.is_new:
            # It has no truth yet to take an example from.
            del self.fields["example_sample"]
        if self.is_new and not self.siblings().exists():
            self.initial["title"] = "Test"

    def sections(self) -> list[Section]:
        phase = self.instance
        is_usual = not (phase.continues_id or phase.is_trial or phase.images_id)
        return [
            self.section("Phase", "title", "slug", "position"),
            self.section("Dates and quotas", "opens_at", "closes_at", "daily_quota", "total_quota"),
            self.section("What is shown", *BOARD_FIELDS, "with_linked", "final_count", "details", "example_sample"),
            self.section("Inputs, post-competition and trial", *USE_FIELDS, folded=is_usual),
        ]

    def siblings(self) -> QuerySet[Phase]:
        return self.instance.task.phases.all()

    def clean(self) -> dict[str, Any]:
        cleaned = super().clean()
        if cleaned.get("continues") and cleaned.get("images"):
            self.add_error("images", "A post-competition phase has the inputs of the phase that it continues.")
        return cleaned

    def commit(self) -> None:
        if self.instance.example_sample not in ("", self.before["example_sample"]):
            try:
                example_of(self.instance)
            except NoExample as reason:
                raise forms.ValidationError(f"The example cannot be shown. {reason}") from reason
        followers = self.linked_phases if self.cleaned_data.get("with_linked") else []
        # Check after saving, under the lock: two organizers' edits may each be fine alone, and conflict together.
        with lock_competition(self.competition.pk), no_new_conflicts([self.instance, *followers]):
            super().commit()
            saved = Phase.objects.get(pk=self.instance.pk)
            check_schedule(saved)
            for linked in followers:
                copy_board(saved, linked, actor=self.actor)
            for continuation in Phase.objects.filter(continues__in=[saved, *followers]):
                check_schedule(continuation)

    def _offer(self, name: str, rows: QuerySet[Any]) -> None:
        field = self.fields[name]
        assert isinstance(field, forms.ModelChoiceField)
        field.queryset = rows
        field.empty_label = "None"


def close(request: HttpRequest, phase: Phase) -> HttpResponse:
    reopening = "To reopen it, change its closing time."
    if phase.withholds_scores:
        reveal = f"the reveal at {time_text(phase.reveal_at)}" if phase.reveal_at else "you reveal its scores"
        reopening = (
            f"Until {reveal}, you can reopen it by changing its closing time. "
            "After that, it reopens only if you hide the scores again, and everyone may have seen them."
        )
    return confirm_action(
        request,
        phase,
        lambda: schedule.close_now(phase, actor=signed_in_user(request)),
        title=f"Close {phase} now?",
        explanation=f"No new upload can begin. Those under way have 15 minutes to end. {reopening}",
        button="Close now",
        done=f"{phase} is closed.",
    )


def reveal(request: HttpRequest, phase: Phase) -> HttpResponse:
    form = forms.Form(**form_data(request))
    linked_phases = [linked for linked in schedule.linked_phases(phase) if not linked.is_revealed]
    if linked_phases:
        form.fields["with_linked"] = _linked_phases_field("Reveal the phases with the same truth too", linked_phases)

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


@admin.register(Phase)
class PhaseAdmin(ScopedAdmin[Phase]):
    competition_path = "task__competition"
    edit_form = PhaseForm
    list_display = ["__str__", "opens_at", "closes_at", "board"]
    list_select_related = ["task"]
    row_views = {
        "truth": truth.truth_page,
        "download": truth.download,
        "rescoring": truth.rescoring_page,
        "audit": audits.audit_page,
        "picture": audits.picture,
        "close": close,
        "reveal": reveal,
        "baseline": entries.baseline,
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
