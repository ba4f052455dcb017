"""A task's form. Its options and rankings come from the protocol that the instance names."""

from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS

from competitions.catalog.encodings import EncodingField
from competitions.catalog.models import Phase, StoredFile, Task
from competitions.catalog.prepared import configured_protocol, file_options
from competitions.catalog.scorer_terms import check_scorer_terms
from competitions.catalog.storage import store
from competitions.organizing.admin.editing import EditForm, Section
from competitions.organizing.admin.option_fields import OptionFields
from competitions.organizing.admin.programs import COMMAND_LINE_HELP, PROGRAMS_NOTE, ProgramFields
from competitions.organizing.deleting import on_trial
from competitions.organizing.rescoring import has_entries
from competitions.organizing.truth import change_scoring
from evaluation.findings import Refusal
from evaluation.limits import Limits
from evaluation.options import parse
from evaluation.protocol import Ranking
from evaluation.registry import protocol_class


class TaskForm(EditForm[Task]):
    class Meta:
        model = Task
        fields = ["title", "slug", "description", "position", "board_rows", "accepts", "command_line"]
        help_texts = {"command_line": COMMAND_LINE_HELP}
        widgets = {"description": forms.Textarea({"rows": 4}), "board_rows": forms.RadioSelect}

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        task = self.instance
        # The instance may hold a newly chosen protocol already.
        former = Task.objects.filter(pk=task.pk).exclude(protocol=task.protocol)
        self.before |= former.values("protocol", "options", "rankings").first() or {}
        self.protocol = protocol_class(task.protocol)
        self.option_fields = OptionFields("option", self.protocol.options_type, task.options)
        self.limit_fields = OptionFields("limit", Limits, task.limits)
        self.program_fields = ProgramFields(task)
        self.fields |= self.option_fields.fields | self.limit_fields.fields | self.program_fields.fields
        if file_options(task.protocol):
            self.fields["encoding"] = EncodingField()
        self.replaces |= self.option_fields.replaces
        if self.before["protocol"] != task.protocol:
            self.replaces[NON_FIELD_ERRORS] = f"scored by {self.before['protocol']}"
        self.keeps_rankings = self._is_changing_protocol()
        self.offered_rankings = () if self.keeps_rankings else self._offered_rankings()
        if len(self.offered_rankings) > 1:
            self._add_ranking_fields()

    def sections(self) -> list[Section]:
        rescored = "" if self.is_new else "Changing one starts a rescoring, which you review before it takes effect."
        programs = ["accepts", "command_line", *self.program_fields.fields]
        return [
            self.section("Task", "title", "slug", "description", "position"),
            self.section("Scoring options", *self.option_fields.fields, "encoding", note=rescored),
            self.section("Leaderboards", "shown_rankings", "first_ranking", "board_rows"),
            self.section("Programs", *programs, note=PROGRAMS_NOTE, folded=not self.instance.takes_programs),
            self.section("Limits on a submission", *self.limit_fields.fields, folded=True),
        ]

    def clean(self) -> dict[str, Any]:
        cleaned = super().clean()
        if cleaned.get("shown_rankings") and cleaned.get("first_ranking") not in cleaned["shown_rankings"]:
            cleaned["first_ranking"] = cleaned["shown_rankings"][0]
        if not self.errors:
            self.program_fields.fill(self.instance, cleaned)
        return cleaned

    def commit(self) -> None:
        task = self.instance
        task.limits = self.limit_fields.values(self.cleaned_data)
        task.rankings = self.before["rankings"] if self.keeps_rankings else self._chosen_rankings()
        options = self.option_fields.values(self.cleaned_data)
        uploaded: list[StoredFile] = []
        with on_trial(uploaded):
            for name, file in self.option_fields.uploads(self.cleaned_data).items():
                uploaded.append(store(file, encoding=self.cleaned_data["encoding"]))
                options[name] = uploaded[-1].key
            check_scorer_terms(task, configured_protocol(task.protocol, options, task.limits))
            if self._scores_alike(options):
                super().commit()
                return
            task.options = options
            if self.is_new:
                super().commit()
            else:
                change_scoring(task, actor=self.actor, save=super().commit)

    def _scores_alike(self, options: dict[str, Any]) -> bool:
        """Options that spell out a default are the same as those that leave it out."""
        declared = self.protocol.options_type
        try:
            same_options = parse(declared, options) == parse(declared, self.instance.options)
        except Refusal:
            return False
        return same_options and self.before["protocol"] == self.instance.protocol

    def _is_changing_protocol(self) -> bool:
        """Until the organizer switches, boards go by the rankings that were chosen for the former protocol."""
        task = self.instance
        former = Phase.objects.filter(task=task.pk).exclude(setup=None).exclude(setup__protocol=task.protocol)
        if self.before["protocol"] != task.protocol:
            return any(map(has_entries, former))
        return former.exclude(next_setup=None).exists()

    def _offered_rankings(self) -> tuple[Ranking, ...]:
        try:
            return configured_protocol(self.instance.protocol, self.instance.options, {}).rankings
        except Refusal:
            # Options that are not valid yet must not keep the form from opening.
            return ()

    def _add_ranking_fields(self) -> None:
        choices = {ranking.metric: ranking.label for ranking in self.offered_rankings}
        chosen = [key for key in self.instance.rankings if key in choices] or list(choices)
        self.fields["shown_rankings"] = forms.MultipleChoiceField(
            label="Rankings",
            choices=[*choices.items()],
            initial=chosen,
            widget=forms.CheckboxSelectMultiple,
            error_messages={"required": "Keep at least one ranking."},
        )
        self.fields["first_ranking"] = forms.ChoiceField(
            label="Main ranking", choices=[*choices.items()], initial=chosen[0], help_text="Leaderboards open on it."
        )

    def _chosen_rankings(self) -> list[str]:
        if "shown_rankings" not in self.fields:
            return []
        offered = [ranking.metric for ranking in self.offered_rankings]
        in_order = dict.fromkeys([self.cleaned_data["first_ranking"], *self.instance.rankings, *offered])
        chosen = [key for key in in_order if key in self.cleaned_data["shown_rankings"]]
        return [] if chosen == offered and not self.instance.rankings else chosen
