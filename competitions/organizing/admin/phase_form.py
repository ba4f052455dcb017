from typing import Any

from django import forms
from django.db.models import QuerySet

from competitions.catalog.formatting import in_utc
from competitions.catalog.models import Phase, lock_competition
from competitions.organizing.admin.editing import EditForm, Section
from competitions.organizing.fairness import no_new_conflicts
from competitions.organizing.schedule import check_schedule, copy_board, linked_phases

BOARD_FIELDS = ["board", "freeze_at", "reveal_at"]


def linked_phases_field(label: str, phases: list[Phase]) -> forms.BooleanField:
    return forms.BooleanField(label=f"{label}: {'; '.join(map(str, phases))}", required=False)


def _board_in_words(phase: Phase) -> str:
    freeze, reveal = (in_utc(time) if time else "none" for time in (phase.freeze_at, phase.reveal_at))
    return f"{phase} is {phase.board} (freeze: {freeze}, reveal: {reveal})"


class PhaseForm(EditForm[Phase]):
    class Meta:
        model = Phase
        fields = [
            *["title", "slug", "position", "opens_at", "closes_at", "daily_quota", "total_quota"],
            *[*BOARD_FIELDS, "final_count", "details", "images", "continues", "is_trial"],
        ]
        widgets = {"board": forms.RadioSelect}

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        phase = self.instance
        self._offer("images", self.competition.image_sets.all())
        self._offer("continues", self.siblings().filter(continues=None, is_trial=False).exclude(pk=phase.pk))
        if not self.is_new and phase.submissions.exists():
            self._lock("The phase has submissions, so this is settled.", "continues", "is_trial")
        elif not self.is_new and phase.continuations.exists():
            self._lock("Another phase continues this one, so this is settled.", "continues", "is_trial")
        elif phase.setup_id:
            self._lock("A phase with truth of its own cannot continue another.", "continues")
        if phase.has_closed_set:
            self.fields["details"].help_text = "Only organizers see those of a closed test set, whatever you choose."
        self.linked_phases = linked_phases(phase)
        if self.linked_phases:
            label = "Use the leaderboard, freeze and reveal settings for the phases with the same truth too"
            self.fields["with_linked"] = linked_phases_field(label, self.linked_phases)
            self.replaces["with_linked"] = "; ".join(map(_board_in_words, self.linked_phases))
        if self.is_new and not self.siblings().exists():
            self.initial["title"] = "Test"

    def sections(self) -> list[Section]:
        phase = self.instance
        is_usual = not (phase.continues_id or phase.is_trial or phase.images_id)
        return [
            self.section("Phase", "title", "slug", "position"),
            self.section("Dates and quotas", "opens_at", "closes_at", "daily_quota", "total_quota"),
            self.section("What is shown", *BOARD_FIELDS, "with_linked", "final_count", "details"),
            self.section("Images, post-competition and trial", "images", "continues", "is_trial", folded=is_usual),
        ]

    def siblings(self) -> QuerySet[Phase]:
        return self.instance.task.phases.all()

    def clean(self) -> dict[str, Any]:
        cleaned = super().clean()
        if cleaned.get("continues") and cleaned.get("images"):
            self.add_error("images", "A post-competition phase has the images of the phase that it continues.")
        return cleaned

    def commit(self) -> None:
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

    def _lock(self, reason: str, *names: str) -> None:
        for name in names:
            self.fields[name].disabled = True
            self.fields[name].help_text = reason
