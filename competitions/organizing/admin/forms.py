"""The base of the forms that edit a competition's rows, and the fields that they share."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime
from itertools import accumulate
from typing import Any, TypeVar

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.db.models import Max, Model, QuerySet
from django.utils.html import escape
from django.utils.text import slugify
from msgspec import Struct

from competitions.accounts.models import User
from competitions.catalog.editor import MarkdownEditor
from competitions.catalog.models import Competition, StoredFile, audit
from competitions.catalog.models.competitions import former_text
from competitions.catalog.models.slugs import remember_slug
from competitions.catalog.time_zones import time_text
from competitions.merging import MergingForm, Outdated
from competitions.organizing.admin.dates import ZONE_SUFFIX, ZonedDateTimeField
from competitions.organizing.bundles.rows import shown
from competitions.organizing.deleting import releasing_files
from evaluation.options import OptionField, describe

ModelT = TypeVar("ModelT", bound=Model)
SLUG_LENGTH = 50
SLUG_HELP = "Part of the address. Empty: made from the title."


@dataclass(frozen=True)
class Section:
    title: str
    fields: Sequence[forms.BoundField]
    note: str = ""
    folded: bool = False

    @property
    def starts_open(self) -> bool:
        return not self.folded or any(field.errors for field in self.fields)


class FilesInput(forms.FileInput):
    allow_multiple_selected = True


class FilesField(forms.FileField):
    widget = FilesInput

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile]:
        if not data:
            super().clean(None)
        return [forms.FileField.clean(self, file) for file in data or []]


def free_slug(given: str, *, title: str, taken: QuerySet[Any]) -> str:
    """Raises ValidationError."""
    slug = given or slugify(title)[:SLUG_LENGTH].strip("-")
    if title and not slug:
        raise forms.ValidationError("Give a short name of Latin letters, digits and hyphens.")
    if taken.filter(slug=slug).exists():
        raise forms.ValidationError(f'The short name "{slug}" is taken. Choose another.')
    return slug


def file_in_words(file: StoredFile) -> str:
    """A description that tells this file from an earlier upload of the same name."""
    return f"{file} (SHA-256 {file.sha256[:8]}…), uploaded at {time_text(file.created_at)}"


class EditForm(MergingForm, forms.ModelForm[ModelT]):
    """The view sets the instance's competition, so a form can never move a row to another one."""

    def __init__(self, *, actor: User, competition: Competition, **options: Any) -> None:
        super().__init__(**options)
        self.actor = actor
        self.competition = competition
        self.is_new = self.instance._state.adding
        self.is_merging = not self.is_new
        self.before = _model_values(self.instance)
        # Cleaning writes into the instance.
        self._opened_row = deepcopy(self.instance)
        # What the organizer should know once it is saved.
        self.notices: list[str] = []
        for name, field in self.fields.items():
            if isinstance(field, forms.DateTimeField):
                self.fields[name] = ZonedDateTimeField(field, competition=competition, stored=self.before[name])
            if isinstance(field.widget, MarkdownEditor):
                field.widget.attrs["data-competition"] = competition.slug
        if "slug" in self.fields:
            self.fields["slug"].required = False
            self.fields["slug"].help_text = SLUG_HELP
        if "position" in self.fields:
            self.fields["position"].help_text = "Lower numbers come first."
            if self.is_new:
                self.initial["position"] = self.siblings().aggregate(last=Max("position", default=-1))["last"] + 1

    def siblings(self) -> QuerySet[Any]:
        """The rows among which the slug must be unique, and the position is counted."""
        return type(self.instance)._default_manager.filter(competition=self.competition)

    def section(self, title: str, *names: str, note: str = "", folded: bool = False) -> Section:
        return Section(title, [self[name] for name in names if name in self.fields], note, folded)

    def clean_slug(self) -> str:
        others = self.siblings().exclude(pk=self.instance.pk)
        return free_slug(self.cleaned_data["slug"], title=self.cleaned_data.get("title", ""), taken=others)

    def full_clean(self) -> None:
        self._cleaned_against = self.versions()
        super().full_clean()

    def clean(self) -> dict[str, Any]:
        for name, old in self.before.items():
            if name in self.cleaned_data and _looks_alike(old, self.cleaned_data[name]):
                self.cleaned_data[name] = old
            elif self.cleaned_data.get(name) not in (old, None):
                self._check_zone(name)
        return self.cleaned_data

    def commit(self) -> None:
        """Save what has changed, and audit it. A subclass writes after this, under the same lock. Raises Outdated."""
        with releasing_files(self.competition.pk):
            if not self.is_new and self._is_outdated():
                raise Outdated
            changed = {name: new for name, new in _model_values(self.instance).items() if new != self.before[name]}
            noun = self.instance._meta.verbose_name
            if self.is_new:
                self.instance.save()
                audit(self.competition.pk, self.actor, f"Added {noun}", str(self.instance))
            elif changed:
                self.instance.save(update_fields=list(changed))
                lines = [self._change_text(name, new) for name, new in changed.items()]
                audit(self.competition.pk, self.actor, f"Changed {noun}", "\n".join([str(self.instance), *lines]))
                if "slug" in changed:
                    remember_slug(self.instance, self.before["slug"], competition=self.competition)

    def _check_zone(self, name: str) -> None:
        zone = self.competition.time_zone
        if self.data.get(name + ZONE_SUFFIX, zone) != zone:
            self.add_error(name, f"The time zone became {zone} after you opened the page. Check this time, and save.")

    def _is_outdated(self) -> bool:
        """Whether the row has changed since it was read, or anything else that the form shows or replaces."""
        row = type(self.instance)._default_manager.filter(pk=self.instance.pk).first()
        if not row or _model_values(row) != self.before:
            return True
        reopened = type(self)(instance=self._opened_row, actor=self.actor, competition=self.competition)
        return reopened.versions() != self._cleaned_against

    def _change_text(self, name: str, new: Any) -> str:
        field: Any = self.instance._meta.get_field(name)
        old = self.before[name]
        if field.get_internal_type() == "TextField":
            return former_text(field.verbose_name, old)
        if field.is_relation:
            old, new = (field.related_model.objects.filter(pk=key).first() for key in (old, new))
        return f"{field.verbose_name}: {self._shown(old)} → {self._shown(new)}"

    def _shown(self, value: object) -> str:
        return time_text(value, self.competition) if isinstance(value, datetime) else shown(value)


def _model_values(row: Model) -> dict[str, Any]:
    return {field.name: field.value_from_object(row) for field in row._meta.fields if field.editable}


def _looks_alike(old: object, sent: object) -> bool:
    """A browser changes line endings, even in a field that was not touched."""
    return isinstance(old, str) and isinstance(sent, str) and old.strip().splitlines() == sent.splitlines()


class LinesField(forms.CharField):
    """A list, one item a line, so that an item may hold a comma."""

    widget = forms.Textarea({"rows": 4})

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, list | tuple):
            return value
        return f'"{value[0]}"' if len(value) == 1 and _has_commas(value[0]) else "\n".join(value)

    def clean(self, value: Any) -> tuple[str, ...]:
        lines = tuple(filter(None, map(str.strip, super().clean(value).splitlines())))
        if len(lines) != 1 or not _has_commas(lines[0]):
            return lines
        if re.fullmatch('".*"', lines[0]) and not re.search('", *"', lines[0]):
            return (lines[0][1:-1],)
        raise forms.ValidationError(
            "Commas do not separate items here. Put each on a line of its own. "
            'If this is one item, put it in quotation marks: "like, this".'
        )


def _has_commas(line: str) -> bool:
    """Those within brackets, as in a formula, are surely not meant to separate items."""
    depths = accumulate((character == "(") - (character == ")") for character in line)
    return any(character == "," and depth <= 0 for character, depth in zip(line, depths, strict=True))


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
        field.help_text = escape(
            option.description + (" One a line, with no commas between." if option.kind == "list" else "")
        )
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
