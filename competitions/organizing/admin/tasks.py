"""The admin's pages for a task. Adding one takes two steps: a protocol, and then the form that the protocol gives."""

import logging
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import HttpRequest, HttpResponse
from msgspec import structs

from competitions.catalog.columns import PROGRAM_SPEED, column_choice, possible_rankings
from competitions.catalog.editor import MarkdownEditor
from competitions.catalog.models import Phase, StoredFile, Task
from competitions.catalog.prepared import configured_protocol, file_options
from competitions.catalog.site_limits import check_protocol, effective_caps, offered_runtimes
from competitions.catalog.storage import store
from competitions.catalog.versions import live_setups
from competitions.leaderboards.recording import request_rankings
from competitions.organizing.admin.base import ScopedAdmin, admin_url, show
from competitions.organizing.admin.forms import EditForm, OptionFields, Section
from competitions.organizing.deleting import deleting_on_error
from competitions.organizing.rescoring import has_entries
from competitions.organizing.truth import change_scoring
from competitions.submissions.finals import record_finals
from competitions.submissions.forms import EncodingField
from competitions.submissions.models import Submission
from evaluation.findings import Problem, Refusal
from evaluation.options import parse
from evaluation.protocol import Metric
from evaluation.registry import protocol_class, protocol_names
from evaluation.sandbox.types import Caps

logger = logging.getLogger(__name__)

PROGRAMS_NOTE = "A program is run in a sandbox on its phase's images. Each cap is on all its processes together."
COMMAND_LINE_HELP = (
    "Such as: predict --in {images} --out {result}. The placeholders are {images}, {list}, {output}, {result} and "
    "{command}. Empty: the protocol's convention."
)


class BoardFields:
    """The fields that choose a task's rankings and its columns."""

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
        columns += [column for setup in setups for column in setup.columns if column.is_breakdown]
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


class TaskForm(EditForm[Task]):
    class Meta:
        model = Task
        fields = ["title", "slug", "description", "position", "board_rows", "accepts", "command_line"]
        help_texts = {"command_line": COMMAND_LINE_HELP}
        widgets = {"description": MarkdownEditor({"rows": 4}), "board_rows": forms.RadioSelect}

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        task = self.instance
        # The instance may hold a newly chosen protocol already.
        former = Task.objects.filter(pk=task.pk).exclude(protocol=task.protocol)
        self.before |= former.values("protocol", "options", "rankings").first() or {}
        self.protocol = protocol_class(task.protocol)
        self.option_fields = OptionFields("option", self.protocol.options_type, task.options)
        self.limit_fields = OptionFields("limit", self.protocol.limits_type, task.limits)
        self.cap_fields = OptionFields("cap", Caps, structs.asdict(effective_caps(task.program_caps)))
        self.fields |= self.option_fields.fields | self.limit_fields.fields
        if offered := offered_runtimes(self.competition.own_runtimes()):
            self.fields["offered_runtimes"] = forms.MultipleChoiceField(
                label="Runtimes on offer",
                choices=[(name, name) for name in offered],
                initial=task.runtimes,
                required=False,
                widget=forms.CheckboxSelectMultiple,
                help_text="Read-only environments, of which each program may choose one.",
            )
        self.fields |= self.cap_fields.fields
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
        programs = ["accepts", "command_line", "offered_runtimes", *self.cap_fields.fields]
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
            self.instance.runtimes = cleaned.get("offered_runtimes", [])
            self.instance.program_caps = self.cap_fields.values(cleaned)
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
            protocol = configured_protocol(task.protocol, options, task.limits)
            check_protocol(protocol, self.competition.own_runtimes())
            try:
                protocol.options.check_change(self.instance.options)
            except ValueError as error:
                raise Refusal([Problem("", "options", str(error))]) from error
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


@admin.register(Task)
class TaskAdmin(ScopedAdmin[Task]):
    edit_form = TaskForm
    list_display = ["title", "protocol", "competition"]
    list_select_related = ["competition"]

    def has_delete_permission(self, request: HttpRequest, obj: Task | None = None) -> bool:
        return obj is not None and not Submission.objects.filter(phase__task=obj).exists()

    def edit(self, request: HttpRequest, row: Task, **context: Any) -> HttpResponse:
        protocol = request.GET.get("protocol", row.protocol)
        if protocol not in protocol_names():
            return show(request, "protocols", row, title="How is it scored?", protocols=_titles())
        # Default finals go by the main ranking. Record those that are due now, so that this edit cannot change them.
        for phase in row.phases.all() if row.pk and request.method == "POST" else []:
            record_finals(phase)
        if protocol != row.protocol:
            row.protocol, row.options, row.rankings = protocol, {}, []
        button = "Save" if row.pk else "Save, and add a phase"
        return super().edit(request, row, protocol_title=protocol_class(protocol).title, button=button)

    def url_after_saving(self, row: Task) -> str:
        if not row.phases.exists():
            return admin_url(Phase, "add", task=row.pk)
        rescored = row.phases.exclude(next_setup=None)
        return admin_url(rescored[0], "rescoring") if len(rescored) == 1 else self.home_url(row)


def _titles() -> dict[str, str]:
    titles = {}
    for name in protocol_names():
        try:
            titles[name] = protocol_class(name).title
        except Exception:
            logger.exception("The protocol %s is installed, but does not load", name)
    return dict(sorted(titles.items(), key=lambda named: named[1].casefold()))
