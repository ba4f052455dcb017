"""Rankings across tasks."""

from typing import Any

from django import forms
from django.contrib import admin

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import OverallRanking, Phase, audit, lock_competition
from competitions.organizing.admin.base import ScopedAdmin
from competitions.organizing.admin.forms import EditForm


class OverallRankingForm(EditForm[OverallRanking]):
    """It has a field for each task, whose choices are that task's leaderboards."""

    class Meta:
        model = OverallRanking
        fields = ["title", "slug", "mean", "missing", "rows", "position"]
        widgets = dict.fromkeys(["mean", "missing", "rows"], forms.RadioSelect)
        help_texts = {"mean": "Scores can be averaged only if they are on one scale, and run the same way."}

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.offered: dict[str, tuple[Phase, str]] = {}
        counted = {} if self.is_new else {each.phase.task_id: each for each in self.instance.boards.all()}
        for task in self.competition.tasks.all():
            choices = {"": "Not counted"}
            for phase in task.phases.filter(is_trial=False):
                rankings = rankings_of(task, phase.active_setup) if phase.active_setup else []
                for metric, label in {
                    "": "its first ranking",
                    **{each.metric: each.label for each in rankings},
                }.items():
                    choices[f"{phase.pk}:{metric}"] = f"{phase.title}, by {label}"
                    self.offered[f"{phase.pk}:{metric}"] = phase, metric
            name = f"task-{task.pk}"
            self.fields[name] = forms.ChoiceField(label=task.title, choices=list(choices.items()), required=False)
            if board := counted.get(task.pk):
                self.initial[name] = f"{board.phase_id}:{board.metric}"
        self.order_fields(["title", "slug", *self._task_fields])

    @property
    def _task_fields(self) -> list[str]:
        return [name for name in self.fields if name.startswith("task-")]

    @property
    def _chosen(self) -> dict[Phase, str]:
        return dict(self.offered[value] for value in map(self.cleaned_data.get, self._task_fields) if value)

    def clean(self) -> dict[str, Any]:
        cleaned = super().clean()
        OverallRanking(mean=cleaned.get("mean", ""), missing=cleaned.get("missing", "")).check_boards(self._chosen)
        return cleaned

    def commit(self) -> None:
        with lock_competition(self.competition.pk):
            super().commit()
            if set(self._task_fields) & set(self.changed_data):
                self.instance.set_boards(self._chosen)
                boards = ", ".join(map(str, self.instance.boards.all()))
                audit(self.competition.pk, self.actor, "Chose an overall ranking's tasks", f"{self.instance}: {boards}")


@admin.register(OverallRanking)
class OverallRankingAdmin(ScopedAdmin[OverallRanking]):
    edit_form = OverallRankingForm
    empty_text = "Rank teams across several tasks, by their mean rank or their mean score."
    list_display = ["title", "mean", "missing"]
