"""The fields of a task's form that choose its rankings and its columns."""

from typing import Any

from django import forms

from competitions.catalog.columns import PROGRAM_SPEED, column_choice, possible_rankings
from competitions.catalog.models import Task
from competitions.catalog.prepared import configured_protocol
from competitions.catalog.versions import live_setups
from evaluation.findings import Refusal
from evaluation.protocol import Metric


class BoardFields:
    def __init__(self, task: Task) -> None:
        self.fields: dict[str, forms.Field] = {}
        try:
            protocol = configured_protocol(task.protocol, task.options, {})
        except Refusal:
            # Options that are not valid yet must not keep the form from opening.
            return
        self.default_rankings = [ranking.metric for ranking in protocol.rankings]
        rankings = {key: each.label for key, each in possible_rankings(protocol.rankings, protocol.metrics).items()}
        setups = live_setups().filter(phase__task=task.pk, protocol=task.protocol)
        columns = [*protocol.metrics, *[PROGRAM_SPEED] * task.takes_programs]
        columns += [column for setup in setups for column in setup.columns if "." in column.key]
        self.default_columns = {column_choice(column): column.on_leaderboard for column in columns}
        labels = {column_choice(column): _choice_label(column) for column in columns}
        if len(rankings) > 1:
            chosen = [key for key in task.rankings if key in rankings] or self.default_rankings
            self.fields["shown_rankings"] = forms.MultipleChoiceField(
                label="Rankings",
                choices=[*rankings.items()],
                initial=chosen,
                widget=forms.CheckboxSelectMultiple,
                error_messages={"required": "Keep at least one ranking."},
                help_text="Each has a tab. A new one appears once a worker has ranked the entries so far.",
            )
            self.fields["first_ranking"] = forms.ChoiceField(
                label="Main ranking",
                choices=[*rankings.items()],
                initial=chosen[0],
                help_text="Leaderboards open on it, and it chooses the final of a team that picks none.",
            )
        if len(labels) > 1:
            self.fields["columns"] = forms.MultipleChoiceField(
                choices=[*labels.items()],
                initial=[key for key, default in self.default_columns.items() if task.shown_columns.get(key, default)],
                required=False,
                widget=forms.CheckboxSelectMultiple,
                help_text="The ranked column always shows. Entries' pages, CSV, JSON and the API keep every column.",
            )

    def fill(self, task: Task, cleaned: dict[str, Any]) -> None:
        if "shown_rankings" in self.fields:
            ticked, first = cleaned["shown_rankings"], cleaned["first_ranking"]
            # Choosing another main ranking ticks it. Unticking the present one passes its place to the next.
            if first != self.fields["first_ranking"].initial:
                ticked = [first, *ticked]
            chosen = [key for key in dict.fromkeys([first, *task.rankings, *ticked]) if key in ticked]
            if task.rankings or chosen != self.default_rankings:
                task.rankings = chosen
        if "columns" in self.fields:
            shown = {key: key in cleaned["columns"] for key in self.default_columns}
            task.shown_columns = {key: shown[key] for key in shown if shown[key] != self.default_columns[key]}


def _choice_label(column: Metric) -> str:
    return column.full_label if column.key == column_choice(column) else column.group or column_choice(column)
