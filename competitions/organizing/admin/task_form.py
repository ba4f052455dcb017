"""A task's form. Its options and rankings come from the protocol that the instance names."""

from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS

from competitions.catalog.models import Phase, StoredFile, Task
from competitions.catalog.prepared import configured_protocol, file_options
from competitions.catalog.site_limits import check_protocol
from competitions.catalog.storage import store
from competitions.leaderboards.recording import request_rankings
from competitions.organizing.admin.board_fields import BoardFields
from competitions.organizing.admin.editing import EditForm, Section
from competitions.organizing.admin.option_fields import OptionFields
from competitions.organizing.admin.programs import COMMAND_LINE_HELP, PROGRAMS_NOTE, ProgramFields
from competitions.organizing.deleting import deleting_on_error
from competitions.organizing.rescoring import has_entries
from competitions.organizing.truth import change_scoring
from competitions.submissions.forms import EncodingField
from evaluation.findings import Refusal
from evaluation.options import parse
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
        self.limit_fields = OptionFields("limit", self.protocol.limits_type, task.limits)
        self.program_fields = ProgramFields(task)
        self.fields |= self.option_fields.fields | self.limit_fields.fields | self.program_fields.fields
        if file_options(task.protocol):
            self.fields["encoding"] = EncodingField()
        self.replaces |= self.option_fields.replaces
        if self.before["protocol"] != task.protocol:
            self.replaces[NON_FIELD_ERRORS] = f"scored by {self.before['protocol']}"
        self.board_fields = None if self._is_changing_protocol() else BoardFields(task)
        if self.board_fields:
            self.fields |= self.board_fields.fields

    def sections(self) -> list[Section]:
        rescored = "" if self.is_new else "Changing one starts a rescoring, which you review before it takes effect."
        programs = ["accepts", "command_line", *self.program_fields.fields]
        return [
            self.section("Task", "title", "slug", "description", "position"),
            self.section("Scoring options", *self.option_fields.fields, "encoding", note=rescored),
            self.section("Leaderboards", "shown_rankings", "first_ranking", "columns", "board_rows"),
            self.section("Programs", *programs, note=PROGRAMS_NOTE, folded=not self.instance.takes_programs),
            self.section("Limits on a submission", *self.limit_fields.fields, folded=True),
        ]

    def clean(self) -> dict[str, Any]:
        cleaned = super().clean()
        if not self.errors:
            self.program_fields.fill(self.instance, cleaned)
        return cleaned

    def commit(self) -> None:
        task = self.instance
        # A former protocol's own limits hold until the organizer switches to the new scores.
        former = {key: task.limits[key] for key in task.limits.keys() - self.protocol.limits_type.__struct_fields__}
        task.limits = former | self.limit_fields.values(self.cleaned_data)
        if self.board_fields:
            self.board_fields.fill(task, self.cleaned_data)
        else:
            task.rankings = self.before["rankings"]
        options = self.option_fields.values(self.cleaned_data)
        uploaded: list[StoredFile] = []
        with deleting_on_error(uploaded):
            for name, file in self.option_fields.uploads(self.cleaned_data).items():
                uploaded.append(store(file, encoding=self.cleaned_data["encoding"]))
                options[name] = uploaded[-1].key
            check_protocol(configured_protocol(task.protocol, options, task.limits), takes_programs=task.takes_programs)
            if self._scores_alike(options):
                super().commit()
            elif self.is_new:
                task.options = options
                super().commit()
            else:
                task.options = options
                change_scoring(task, actor=self.actor, save=super().commit)
        request_rankings(task)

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
