"""What an upload carries beside its files. The submit page and the API read it with the same form."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from django import forms

from competitions.catalog.models import Accepts, Task
from competitions.participants.forms import MultilineField, OneLineField
from competitions.submissions.facts import PREFIX, check_keys, form_field
from competitions.submissions.methods import DETAILS, MethodForm, visibility_choices
from competitions.submissions.models import ProgramRun
from evaluation.formats.text import ENCODINGS, checked_encoding

UNCHANGED = ("", "As before; public for a new method")

RESULTS, PROGRAM = "results", "program"
RUN_FIELDS = ("environment", "resources", "expected_seconds", "runtime")
LONGEST_TEXT = 2000
API_FIELDS: dict[str, dict[str, Any]] = {
    "kind": {"type": "string", "enum": [RESULTS, PROGRAM], "description": "Default: results, if the task takes them."},
    "runtime": {"type": "string", "description": "For a program: one of the runtimes that the task offers."},
    "environment": {"type": "string", "maxLength": LONGEST_TEXT, "description": "A program's system and libraries."},
    "resources": {"type": "string", "maxLength": LONGEST_TEXT, "description": "A program's memory and processors."},
    "expected_seconds": {"type": "number", "minimum": 0, "description": "A program's time for 1,000 images."},
}


class EncodingField(forms.CharField):
    """A page offers the usual encodings, and the API takes any."""

    widget = forms.Select(choices=[("", "UTF-8"), *ENCODINGS.items()])

    def __init__(self, **options: Any) -> None:
        help_text = "Of the files that are not UTF-8. If you do not know it, leave this: a refusal helps you find it."
        super().__init__(**{"label": "Text encoding", "required": False, "help_text": help_text, **options})

    def to_python(self, value: Any) -> str:
        try:
            return checked_encoding(super().to_python(value) or "")
        except ValueError as error:
            raise forms.ValidationError(str(error)) from error


class EncodingForm(forms.Form):
    encoding = EncodingField()


class UploadForm(EncodingForm):
    method = OneLineField(
        label="Method name",
        max_length=100,
        help_text="Use an earlier name to add an entry to that method.",
        widget=forms.TextInput({"list": "earlier-methods", "autocomplete": "off"}),
    )

    def __init__(self, data: Mapping[str, Any] | None, *, task: Task, **options: Any) -> None:
        super().__init__(data, **options)
        self.fields.update({name: deepcopy(MethodForm.base_fields[name]) for name in DETAILS})
        choices = visibility_choices(task.competition)
        offered = ", ".join(value for value, _ in choices)
        self.fields["visibility"] = forms.ChoiceField(
            choices=[UNCHANGED, *choices],
            required=False,
            help_text="For a new method. To change an earlier one's, use Edit method on one of its entries.",
            widget=forms.Select if len(choices) > 1 else forms.HiddenInput,
            error_messages={"invalid_choice": f"This competition allows: {offered}."},
        )
        self.fields |= program_fields(task)
        for fact in task.competition.fact_fields.all():
            self.fields[PREFIX + fact.key] = form_field(fact, required=fact.required)

    def clean(self) -> None:
        check_keys(self)

    @property
    def fact_sheet(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith(PREFIX)]

    @property
    def method_details(self) -> dict[str, str]:
        return {name: self.cleaned_data[name] for name in DETAILS}


def program_fields(task: Task) -> dict[str, forms.Field]:
    """`kind` is there on every task, so that an upload of the wrong kind is told so."""
    kind = forms.ChoiceField(
        label="What you upload",
        choices=[(RESULTS, "Result files"), (PROGRAM, "A program, to be run here")],
        initial=RESULTS,
        required=False,
        widget=forms.RadioSelect,
        error_messages={"invalid_choice": f"Expected {RESULTS} or {PROGRAM}."},
    )
    return {
        "kind": kind,
        "runtime": forms.ChoiceField(
            choices=[("", "None: the system’s own programs and libraries"), *((name, name) for name in task.runtimes)],
            required=False,
            error_messages={"invalid_choice": f"This task offers: {', '.join(task.runtimes) or 'none'}."},
        ),
        "environment": _text_field("Its operating system, language and libraries."),
        "resources": _text_field("The memory and the processors that it needs."),
        "expected_seconds": forms.FloatField(label="Expected seconds for 1,000 images", min_value=0, required=False),
    }


def described_program(task: Task, cleaned: Mapping[str, Any]) -> ProgramRun | None:
    """An unsaved run, or None for result files. With no `kind`, it is a program if the task takes only those."""
    sends_program = cleaned["kind"] == PROGRAM if cleaned["kind"] else task.accepts == Accepts.PROGRAMS
    return ProgramRun(**{name: cleaned[name] for name in RUN_FIELDS}) if sends_program else None


def _text_field(help_text: str) -> forms.CharField:
    widget = forms.Textarea({"rows": 2})
    return MultilineField(max_length=LONGEST_TEXT, required=False, widget=widget, help_text=help_text)
