"""The part of a task's form that is about programs."""

from collections.abc import Mapping
from typing import Any

from django import forms
from msgspec import structs

from competitions.catalog.models import Task
from competitions.catalog.site_limits import effective_caps, site_runtimes
from competitions.organizing.admin.option_fields import OptionFields
from evaluation.sandbox.types import Caps

PROGRAMS_NOTE = "A program is run in a sandbox on its phase's images. Each cap is on all its processes together."
COMMAND_LINE_HELP = (
    "Such as: predict --in {images} --out {result}. The placeholders are {images}, {list}, {output}, {result} and "
    "{command}. Empty: the protocol's convention."
)


class ProgramFields:
    """`accepts` and `command_line` are the model form's own fields."""

    def __init__(self, task: Task) -> None:
        self.caps = OptionFields("cap", Caps, structs.asdict(effective_caps(task.program_caps)))
        offered = site_runtimes()
        runtimes = forms.MultipleChoiceField(
            label="Runtimes on offer",
            choices=[(name, name) for name in offered],
            initial=task.runtimes,
            required=False,
            widget=forms.CheckboxSelectMultiple,
            help_text="Read-only environments, of which each program may choose one.",
        )
        self.fields: dict[str, forms.Field] = ({"offered_runtimes": runtimes} if offered else {}) | self.caps.fields

    def fill(self, task: Task, cleaned: Mapping[str, Any]) -> None:
        task.runtimes = cleaned.get("offered_runtimes", [])
        task.program_caps = self.caps.values(cleaned)
