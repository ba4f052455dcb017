"""Form fields for any typed options: a protocol's, the limits, or a program's caps."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils.html import escape
from msgspec import Struct

from competitions.catalog.models import StoredFile
from competitions.organizing.admin.editing import file_in_words
from evaluation.options import OptionField, describe


class LinesField(forms.CharField):
    """A list, one item a line, so that an item may hold a comma."""

    widget = forms.Textarea({"rows": 4})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list | tuple) else value

    def clean(self, value: Any) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, super().clean(value).splitlines())))


class OptionFields:
    """A group of a form's fields, each named `<prefix>-<option>`."""

    def __init__(self, prefix: str, declared: type[Struct], stored: Mapping[str, Any]) -> None:
        self.prefix = prefix
        self.stored = stored
        self.options = describe(declared)
        self.fields: dict[str, forms.Field] = {}
        self.replaces: dict[str, str] = {}
        for option in self.options:
            self.fields |= self._file_fields(option) if option.kind == "file" else self._plain_field(option)

    def values(self, cleaned: Mapping[str, Any]) -> dict[str, Any]:
        """Those that differ from their defaults. A file option keeps its stored key, unless it was removed."""
        values: dict[str, Any] = {}
        for option in self.options:
            name = self._name(option)
            value = cleaned[name]
            if option.kind == "file":
                value = option.default if cleaned.get(f"{name}-remove") else self.stored.get(option.name, "")
            if option.optional and value in (None, "", ()):
                if option.default is not None:
                    values[option.name] = ""
            elif value != option.default:
                values[option.name] = list(value) if option.kind == "list" else value
        return values

    def uploads(self, cleaned: Mapping[str, Any]) -> dict[str, UploadedFile]:
        files = {option.name: cleaned[self._name(option)] for option in self.options if option.kind == "file"}
        return {name: file for name, file in files.items() if file}

    def _name(self, option: OptionField) -> str:
        return f"{self.prefix}-{option.name}"

    def _plain_field(self, option: OptionField) -> dict[str, forms.Field]:
        field = _field_for(option)
        field.label = option.label
        field.initial = self.stored.get(option.name, option.default)
        field.help_text = escape(option.description + (" One a line." if option.kind == "list" else ""))
        return {self._name(option): field}

    def _file_fields(self, option: OptionField) -> dict[str, forms.Field]:
        name = self._name(option)
        fields: dict[str, forms.Field] = {
            name: forms.FileField(label=option.label, required=False, help_text=escape(option.description))
        }
        if present := StoredFile.objects.filter(key=self.stored.get(option.name)).first():
            fields[f"{name}-remove"] = forms.BooleanField(label=f"Remove the present file, {present}", required=False)
            self.replaces |= dict.fromkeys(fields, file_in_words(present))
        return fields


def _field_for(option: OptionField) -> forms.Field:
    match option.kind:
        case "bool":
            return forms.NullBooleanField() if option.optional else forms.BooleanField(required=False)
        case "int":
            return forms.IntegerField(required=not option.optional)
        case "float":
            return forms.FloatField(required=not option.optional)
        case "list":
            return LinesField(required=False)
        case "choice":
            by_text = {str(choice): choice for choice in ("",) * option.optional + option.choices}
            choices = [(text, text) for text in by_text]
            return forms.TypedChoiceField(choices=choices, coerce=by_text.get, required="" not in by_text)
        case _:
            # A space may be one of an alphabet's characters, or a separator.
            return forms.CharField(required=False, strip=False)
