"""What an upload carries beside its files. The submit page and the API read it with the same form."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from django import forms

from competitions.catalog.encodings import EncodingField
from competitions.catalog.models import Task
from competitions.participants.forms import OneLineField
from competitions.submissions.methods import DETAILS, MethodForm, visibility_choices
from competitions.submissions.programs.fields import program_fields

UNCHANGED = ("", "As before; public for a new method")


class EncodingForm(forms.Form):
    encoding = EncodingField()


class UploadForm(EncodingForm):
    method = OneLineField(
        label="Method name",
        max_length=100,
        help_text="Use an earlier name to add an entry to that method.",
        widget=forms.TextInput({"list": "earlier-methods", "autocomplete": "off"}),
    )

    def __init__(self, data: Mapping[str, Any] | None, *, task: Task) -> None:
        super().__init__(data)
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

    @property
    def method_details(self) -> dict[str, str]:
        return {name: self.cleaned_data[name] for name in DETAILS}
