"""The forms that import entries and edit them. The organizers' API reads an import with the same form."""

from collections.abc import Mapping
from typing import Any

from django import forms

from competitions.accounts.models import User
from competitions.catalog.models import Competition, Phase, audit
from competitions.leaderboards.recording import record_reported
from competitions.names import name_key
from competitions.organizing.history.cells import DATE_ORDERS, PERCENTAGES, SCORE_PREFIX, check_past
from competitions.organizing.history.editing import delete_evaluations, move_method
from competitions.organizing.history.importing import imported_teams
from competitions.participants.forms import OneLineField
from competitions.submissions.facts import PREFIX, answer_text, answers_in, form_field
from competitions.submissions.forms import EncodingField
from competitions.submissions.methods import MethodForm
from competitions.submissions.models import Origin, Submission


class ImportForm(forms.Form):
    file = forms.FileField(label="Table or archive", help_text="CSV or XLSX, or a zip with an index.csv.")
    date_order = forms.ChoiceField(choices=DATE_ORDERS, required=False, help_text="For dates such as 01/02/2019.")
    percentages = forms.ChoiceField(
        choices=PERCENTAGES,
        required=False,
        help_text="For a column that has 85.3 where the leaderboard has 0.853, or the reverse.",
    )
    encoding = EncodingField()

    def __init__(self, *args: Any, competition: Competition, **options: Any) -> None:
        super().__init__(*args, **options)
        ranked = Phase.objects.filter(task__competition=competition, is_trial=False).select_related("task")
        phases = {f"{phase.task.slug}/{phase.slug}": phase for phase in ranked.order_by("task", "position")}
        choices = [("", "As the table's columns task and phase say"), *phases.items()]
        self.fields["phase"] = forms.TypedChoiceField(
            choices=choices, coerce=phases.get, required=False, empty_value=None
        )
        self.order_fields(["file", "phase"])


class EntryForm(MethodForm):
    """A baseline or an imported entry, with its method. Make it and save it under the competition's lock."""

    def __init__(self, data: Mapping[str, Any] | None, *, entry: Submission) -> None:
        super().__init__(data, instance=entry.method)
        self.entry, setup = entry, entry.phase.active_setup
        if entry.team.is_imported:
            self.fields["team_name"] = OneLineField(max_length=100, initial=entry.team.name)
        if entry.origin != Origin.UPLOADED:
            self.fields["received_at"] = forms.DateTimeField(
                label="Date (UTC)", initial=entry.received_at, validators=[check_past]
            )
            if entry.phase.ranks_finals:
                label = "List it on the private split too"
                self.fields["is_final"] = forms.BooleanField(label=label, initial=entry.is_final, required=False)
        for column in setup.columns if setup and entry.is_reported else []:
            field = forms.FloatField(
                label=column.full_label, initial=entry.reported_scores.get(column.key), required=False
            )
            self.fields[SCORE_PREFIX + column.key] = field
        for fact in entry.team.competition.fact_fields.all():
            self.fields[PREFIX + fact.key] = form_field(fact, required=False)
            self.initial[PREFIX + fact.key] = answer_text(entry.facts.get(fact.key))
        self.order_fields(["name", "team_name", "received_at"])

    def commit(self, actor: User) -> None:
        """Raises ValidationError."""
        entry, cleaned, setup = self.entry, self.cleaned_data, self.entry.phase.active_setup
        self.instance.save()
        for name in {"received_at", "is_final"}.intersection(self.changed_data):
            setattr(entry, name, cleaned[name])
        entry.facts = answers_in(cleaned)
        typed = {
            name.removeprefix(SCORE_PREFIX): cleaned[name]
            for name in self.changed_data
            if name.startswith(SCORE_PREFIX)
        }
        entry.reported_scores = {
            key: value for key, value in (entry.reported_scores | typed).items() if value is not None
        }
        entry.save(update_fields=["received_at", "is_final", "facts", "reported_scores"])
        if setup and typed:
            if setup.ranked_metrics.isdisjoint(entry.reported_scores):
                raise forms.ValidationError("Give a score that the leaderboard ranks by, or remove the entry.")
            delete_evaluations(Submission.objects.filter(pk=entry.pk))
            record_reported(entry.phase, [entry])
        if "team_name" in self.changed_data:
            name = cleaned["team_name"]
            team = imported_teams(entry.team.competition, {name: entry.team.affiliation})[name_key(name)]
            team.name = name
            team.save()
            move_method(self.instance, to=team)
        audit(entry.competition_id, actor, "Edited an entry", f"{entry}: {', '.join(self.changed_data) or 'no change'}")
