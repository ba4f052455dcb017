"""Asking the sender of a file for its encoding."""

from typing import Any

from django import forms

from evaluation.formats.text import ENCODINGS, checked_encoding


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
