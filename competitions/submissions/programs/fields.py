"""The upload form's fields that describe a program, for the submit page and the API alike."""

from collections.abc import Mapping
from typing import Any

from django import forms

from competitions.catalog.models import Accepts, Task
from competitions.submissions.models import ProgramRun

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
        "environment": _text("Its operating system, language and libraries."),
        "resources": _text("The memory and the processors that it needs."),
        "expected_seconds": forms.FloatField(label="Expected seconds for 1,000 images", min_value=0, required=False),
    }


def described_program(task: Task, cleaned: Mapping[str, Any]) -> ProgramRun | None:
    """An unsaved run, or None for result files. With no `kind`, it is a program if the task takes only those."""
    sends_program = cleaned["kind"] == PROGRAM if cleaned["kind"] else task.accepts == Accepts.PROGRAMS
    return ProgramRun(**{name: cleaned[name] for name in RUN_FIELDS}) if sends_program else None


def _text(help_text: str) -> forms.CharField:
    widget = forms.Textarea({"rows": 2})
    return forms.CharField(max_length=LONGEST_TEXT, required=False, widget=widget, help_text=help_text)
