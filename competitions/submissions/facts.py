"""An entry's answers to its competition's fact sheet, as forms, the API and imported tables give them."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms
from django.utils.html import escape

from competitions.catalog.models import FactField, FactKind
from competitions.participants.forms import OneLineField

Answer = str | bool | float
PREFIX = "fact."
YES_NO = {"yes": True, "no": False, "true": True, "false": False, "y": True, "n": False, "1": True, "0": False}


class SpelledChoiceField(forms.Field):
    """Takes a choice in any case. `spellings` gives the value of each text, and `offered` the texts that are shown."""

    def __init__(self, spellings: Mapping[str, Any], offered: Iterable[str], **options: Any) -> None:
        self.spellings = {text.casefold(): value for text, value in spellings.items()} | dict(spellings)
        self.offered = list(offered)
        choices = [("", "–"), *((text, text) for text in self.offered)]
        super().__init__(widget=forms.Select(choices=choices), **options)

    def to_python(self, value: Any) -> Any:
        text = (value or "").strip()
        found = self.spellings.get(text, self.spellings.get(text.casefold()))
        if text and found is None:
            raise forms.ValidationError(f"Expected one of: {', '.join(self.offered)}.")
        return found


def yes_no_field(**options: Any) -> forms.Field:
    return SpelledChoiceField(YES_NO, ["Yes", "No"], **options)


def form_field(fact: FactField, *, required: bool) -> forms.Field:
    options: dict[str, Any] = {"label": fact.label, "help_text": escape(fact.help_text), "required": required}
    match fact.kind:
        case FactKind.CHOICE:
            return SpelledChoiceField({choice: choice for choice in fact.choices}, fact.choices, **options)
        case FactKind.YES_NO:
            return yes_no_field(**options)
        case FactKind.NUMBER:
            return forms.FloatField(**options)
    return OneLineField(max_length=500, **options)


def answers_in(cleaned: Mapping[str, Any]) -> dict[str, Answer]:
    """By key, from a form's cleaned values. A question that was left blank is absent."""
    given = {name: value for name, value in cleaned.items() if value not in (None, "")}
    return {name.removeprefix(PREFIX): value for name, value in given.items() if name.startswith(PREFIX)}


def answers_to(fields: Iterable[FactField], answers: Mapping[str, Answer]) -> dict[str, Answer]:
    """In the fact sheet's order, and without those to questions that have been deleted."""
    return {field.key: answers[field.key] for field in fields if field.key in answers}


def answer_text(answer: Answer | None) -> str:
    if isinstance(answer, bool):
        return "Yes" if answer else "No"
    return "" if answer is None else answer if isinstance(answer, str) else format(answer, ".15g")
