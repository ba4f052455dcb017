"""What the organizer's routes share: finding the competition, taking one of the admin's forms, and refusing."""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja.errors import HttpError

from competitions.catalog.models import Competition
from competitions.merging import Outdated
from competitions.participants.access import organized_competitions
from competitions.participants.forms import require_valid
from competitions.submissions.refusals import refusing_when_full
from evaluation.findings import Refusal, first_few


def competition_or_404(request: HttpRequest, slug: str) -> Competition:
    return get_object_or_404(organized_competitions(request.user), slug=slug)


@contextmanager
def refusing() -> Iterator[None]:
    """Turns what the admin shows on a form into statuses. It may quote the truth, so it is for organizers alone."""
    try:
        with refusing_when_full():
            yield
    except Refusal as refusal:
        raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, str(refusal)) from refusal
    except ValidationError as error:
        raise HttpError(HTTPStatus.CONFLICT, " ".join(error.messages)) from error
    except Outdated as error:
        raise HttpError(HTTPStatus.CONFLICT, "Someone else changed this meanwhile. Nothing was saved.") from error


def require_known(request: HttpRequest, form: forms.BaseForm) -> dict[str, Any]:
    """Like `require_valid`. A form ignores a misspelt field, which here could leave a phase without its split."""
    takes_file = {name: isinstance(field, forms.FileField) for name, field in form.fields.items()}
    if unknown := sorted({*request.POST, *request.FILES}.difference(form.fields)):
        reason = f"{first_few(unknown)}: no such field here; expected some of: {', '.join(form.fields)}."
        raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, reason)
    for name in request.POST:
        if takes_file[name]:
            raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, f"{name}: attach a file, as with curl -F {name}=@FILE.")
    return require_valid(form)


def form_body(form: type[forms.Form], **others: dict[str, str]) -> dict[str, Any]:
    """Describes a form as an upload, for the OpenAPI document."""
    properties = {name: _described(field) for name, field in form.base_fields.items()}
    schema = {"type": "object", "properties": properties | others}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


def _described(field: forms.Field) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": "number" if isinstance(field, forms.IntegerField) else "string"}
    if isinstance(field, forms.FileField):
        schema["format"] = "binary"
    if choices := [key for key, _ in getattr(field, "choices", []) if key]:
        schema["enum"] = choices
    if getattr(field.widget, "allow_multiple_selected", False):
        schema = {"type": "array", "items": schema}
    return schema | {"description": str(field.help_text)}
