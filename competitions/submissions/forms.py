"""What an upload carries beside its files. The submit page and the API read it with the same form."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from django import forms

from competitions.catalog.models import Competition
from competitions.submissions.methods import DETAILS, MethodForm, NameField, visibility_choices
from competitions.submissions.refusals import NotAccepted

UNCHANGED = ("", "As before; public for a new method")


class UploadForm(forms.Form):
    method = NameField(
        label="Method name",
        max_length=100,
        help_text="Use an earlier name to add an entry to that method.",
        widget=forms.TextInput({"list": "earlier-methods", "autocomplete": "off"}),
    )

    def __init__(self, data: Mapping[str, Any] | None, *, competition: Competition) -> None:
        super().__init__(data)
        self.fields.update({name: deepcopy(MethodForm.base_fields[name]) for name in DETAILS})
        choices = visibility_choices(competition)
        offered = ", ".join(value for value, _ in choices)
        self.fields["visibility"] = forms.ChoiceField(
            choices=[UNCHANGED, *choices],
            required=False,
            widget=forms.Select if len(choices) > 1 else forms.HiddenInput,
            error_messages={"invalid_choice": f"This competition allows: {offered}."},
        )

    @property
    def method_details(self) -> dict[str, str]:
        return {name: self.cleaned_data[name] for name in DETAILS}


def require_valid(form: forms.BaseForm) -> None:
    """Raises NotAccepted, which names each field at fault."""
    if not form.is_valid():
        faults = [f"{name}: {message}" for name, messages in form.errors.items() for message in messages]
        raise NotAccepted(" ".join(faults), http_status=422)
