"""The forms that import entries and edit them. The organizers' API reads an import with the same form."""

from collections.abc import Mapping
from typing import Any

from django import forms

from competitions.accounts.models import User
from competitions.catalog.models import Competition, Phase, audit
from competitions.leaderboards.recording import record_reported
from competitions.names import name_key
from competitions.organizing.history.cells import DATE_ORDERS, PERCENTAGES, SCORE_PREFIX, DateReader, StatedDate
from competitions.organizing.history.editing import delete_evaluations, move_method
from competitions.organizing.history.importing import imported_teams
from competitions.participants.forms import OneLineField
from competitions.submissions.answers import AnswersForm
from competitions.submissions.facts import PREFIX
from competitions.submissions.finals import forfeit_finals
from competitions.submissions.forms import EncodingField
from competitions.submissions.methods import MethodForm
from competitions.submissions.models import Origin, Submission, Visibility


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


class EntryForm(AnswersForm, MethodForm):
    """A baseline or an imported entry, with its method."""

    explanation = "The name, team, description, links and visibility are those of all the method's entries."

    def __init__(self, data: Mapping[str, Any] | None, *, entry: Submission, **options: Any) -> None:
        super().__init__(data, entry=entry, **options, instance=entry.method)
        setup = entry.phase.active_setup
        if entry.team.is_imported:
            self.fields["team_name"] = OneLineField(max_length=100, initial=entry.team.name)
        if entry.origin != Origin.UPLOADED:
            date = entry.partial_date or entry.stated_at.isoformat(" ", "seconds").removesuffix("+00:00")
            hint = "In UTC, unless it has an offset. A month or a year will do."
            self.fields["date"] = forms.CharField(initial=date, help_text=hint)
            if entry.phase.ranks_finals:
                label = "List it on the private split too"
                self.fields["is_final"] = forms.BooleanField(label=label, initial=entry.is_final, required=False)
        for column in setup.columns if setup and entry.is_reported else []:
            field = forms.FloatField(
                label=column.full_label, initial=entry.reported_scores.get(column.key), required=False
            )
            self.fields[SCORE_PREFIX + column.key] = field
        self.order_fields(["name", "team_name", "date"])

    def clean_date(self) -> StatedDate:
        return DateReader([], "").read(self.cleaned_data["date"])

    def commit(self, actor: User) -> None:
        """Raises ValidationError."""
        entry, cleaned, setup = self.entry, self.cleaned_data, self.entry.phase.active_setup
        super().commit(actor)
        changed = [name for name in self.changed_data if not name.startswith(PREFIX)]
        audit(entry.competition_id, actor, "Edited an entry", f"{entry}: {', '.join(changed) or 'no other change'}")
        self.instance.save()
        if "visibility" in self.changed_data and self.instance.visibility == Visibility.PRIVATE:
            forfeit_finals(self.instance)
        if "date" in self.changed_data:
            entry.received_at, entry.partial_date, entry.utc_offset = cleaned["date"]
        entry.is_final = cleaned.get("is_final", entry.is_final)
        typed = {
            name.removeprefix(SCORE_PREFIX): cleaned[name]
            for name in self.changed_data
            if name.startswith(SCORE_PREFIX)
        }
        entry.reported_scores = {
            key: value for key, value in (entry.reported_scores | typed).items() if value is not None
        }
        entry.save(update_fields=["received_at", "partial_date", "utc_offset", "is_final", "reported_scores"])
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
