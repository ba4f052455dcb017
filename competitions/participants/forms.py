"""What a participant types to register. The API checks its input with the same forms."""

import unicodedata
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from django.utils.text import normalize_newlines
from ninja.errors import HttpError

from competitions.catalog.models import Competition
from competitions.merging import MergingForm
from competitions.participants.models import Team

# Persian and Indic names need the zero-width joiners.
JOINERS = "\u200c\u200d"


class OneLineField(forms.CharField):
    """Text that reads as it compares: no runs of spaces, and nothing hidden that could imitate another team."""

    def to_python(self, value: Any) -> str:
        text = " ".join(unicodedata.normalize("NFC", super().to_python(value) or "").split()).strip(JOINERS + " ")
        if not all(character.isprintable() or character in JOINERS for character in text):
            raise forms.ValidationError("This holds an invisible or control character. Type it again.")
        return text


class MultilineField(forms.CharField):
    """A browser counts a line break as one character, and sends two."""

    widget = forms.Textarea

    def to_python(self, value: Any) -> str:
        return normalize_newlines(super().to_python(value) or "")


class TeamForm(forms.Form):
    name = OneLineField(label="Team name", max_length=100, help_text="Shown beside the team's entries.")
    affiliation = OneLineField(max_length=200, required=False)


class TeamChangeForm(MergingForm, TeamForm):
    def __init__(self, data: Mapping[str, Any] | None, *, team: Team) -> None:
        super().__init__(data, initial={"name": team.name, "affiliation": team.affiliation})


class TermsForm(forms.Form):
    accept_terms = forms.BooleanField(
        label="I accept the competition's terms", error_messages={"required": "Accept the terms to take part."}
    )

    def __init__(self, *args: Any, competition: Competition, **options: Any) -> None:
        super().__init__(*args, **options)
        if not competition.terms:
            del self.fields["accept_terms"]


class JoinForm(TermsForm, TeamForm):
    field_order = ["name", "affiliation", "accept_terms"]


def require_valid(form: forms.BaseForm) -> dict[str, Any]:
    """The cleaned values. Raises HttpError, which names each field at fault."""
    if not form.is_valid():
        faults = [f"{name}: {message}" for name, messages in form.errors.items() for message in messages]
        raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, " ".join(faults).replace(f"{NON_FIELD_ERRORS}: ", ""))
    return form.cleaned_data
