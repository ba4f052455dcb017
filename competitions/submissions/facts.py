"""An entry's answers to its competition's fact sheet, as forms, the API and imported tables give them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django import forms
from django.core.files import File
from django.db.models import QuerySet
from django.utils.html import escape

from competitions.catalog.models import Competition, FactField, FactKind, StoredFile
from competitions.catalog.releasing import delete_files
from competitions.catalog.sql import id_list
from competitions.participants.forms import OneLineField
from competitions.submissions.models import FactFile, Submission
from competitions.submissions.pdfs import PDF_MEGABYTES, PdfField
from evaluation.findings import first_few
from evaluation.limits import MEGABYTE

Answer = str | bool | float
# As a form gives them. Once it is stored, a PDF's answer is its name.
GivenAnswers = Mapping[str, "Answer | File[Any]"]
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
    notes = {
        fact.help_text: True,
        f"A PDF of up to {PDF_MEGABYTES} MB.": fact.kind == FactKind.PDF,
        "Only your team and the organizers see this answer.": fact.organizers_only,
        "It sets the entry's division, which is public even for an anonymous method.": fact.has_divisions,
    }
    help_text = escape(" ".join(note for note, applies in notes.items() if applies).strip())
    options: dict[str, Any] = {"label": fact.label, "help_text": help_text, "required": required}
    match fact.kind:
        case FactKind.CHOICE:
            return SpelledChoiceField({choice: choice for choice in fact.choices}, fact.choices, **options)
        case FactKind.YES_NO:
            return yes_no_field(**options)
        case FactKind.NUMBER:
            return forms.FloatField(**options)
        case FactKind.PDF:
            return PdfField(**options)
    return OneLineField(max_length=500, **options)


def check_keys(form: forms.BaseForm) -> None:
    """A misspelt key would lose its answer, and so would a text in place of a PDF. Raises ValidationError."""
    known = [name for name in form.fields if name.startswith(PREFIX)]
    pdfs = [name for name in known if isinstance(form.fields[name], PdfField)]
    expected = {*known, *(f"{name}-clear" for name in pdfs)}
    if unknown := [name for name in (*form.data, *form.files) if name.startswith(PREFIX) and name not in expected]:
        fields = ", ".join(known) or "none"
        raise forms.ValidationError(f"The fact sheet has no field {first_few(unknown)}. Its fields are: {fields}.")
    for name in known:
        if name in pdfs and isinstance(text := form.data.get(name), str) and text:
            form.add_error(name, "Expected a PDF file, and not a text.")
        elif name not in pdfs and name in form.files:
            form.add_error(name, "Expected a text, and not a file.")


def pdf_bytes(competition: Competition) -> int:
    """The most that one entry's PDFs may hold."""
    return competition.fact_fields.filter(kind=FactKind.PDF).count() * PDF_MEGABYTES * MEGABYTE


def split_answers(given: GivenAnswers) -> tuple[dict[str, Answer], dict[str, "File[Any]"]]:
    """The answers as they are stored, and the PDFs among them."""
    answers = {key: str(answer.name) if isinstance(answer, File) else answer for key, answer in given.items()}
    return answers, {key: answer for key, answer in given.items() if isinstance(answer, File)}


def attach_pdfs(entry: Submission, keys: Iterable[str], files: Sequence[StoredFile]) -> None:
    attached = (FactFile(submission=entry, key=key, file=file) for key, file in zip(keys, files, strict=True))
    FactFile.objects.bulk_create(attached)


def delete_pdfs(attached: QuerySet[FactFile]) -> None:
    files = list(attached.values_list("file", flat=True))
    attached.delete()
    delete_files(StoredFile.objects.filter(pk__in=id_list(files)))


def answers_in(cleaned: Mapping[str, Any]) -> GivenAnswers:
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
