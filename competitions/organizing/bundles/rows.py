"""One row as a bundle would have it: how it differs from the stored one, and saving that."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from datetime import datetime
from difflib import unified_diff
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db.models import Model, TextField
from msgspec import UNSET

from competitions.catalog.models import FactField, Phase, StoredFile
from competitions.catalog.models.competitions import former_text
from competitions.catalog.time_zones import time_text
from competitions.organizing.bundles import manifest
from evaluation.findings import Problem, Refusal

MOST_LINES = 20


class RowChange:
    """It changes `row` in memory. `place` is where the manifest describes it."""

    def __init__(self, row: Model, place: str) -> None:
        self.row = row
        self.place = place
        self.is_new = row._state.adding
        self.as_read = _columns(row)
        # The former values of the fields that change.
        self.before: dict[str, Any] = {}
        # Differences in words, by field, or by a subject that is no field.
        self.wording: dict[str, list[str]] = {}

    @property
    def title(self) -> str:
        return f'{self.row._meta.verbose_name} "{self.row}"'

    def set(self, values: Mapping[str, Any]) -> None:
        for name, new in values.items():
            old = self.before.pop(name) if name in self.before else getattr(self.row, name, None)
            if _comparable(old) != _comparable(new):
                self.before[name] = old
            setattr(self.row, name, new)

    def take(self, entry: manifest.Entry) -> list[str]:
        """Set what the entry names, even within a table. Returns the other fields that are not at their defaults."""
        named = named_values(entry)
        tables = {name: getattr(self.row, name) | value for name, value in named.items() if isinstance(value, dict)}
        self.set(named | tables)
        with located(self.place):
            self.row.clean_fields(exclude=[field.name for field in self.row._meta.fields if field.name not in named])
        kept = [f"{name}.{key}" for name, table in tables.items() for key in table if key not in named[name]]
        blank, others = type(self.row)(), [name for name in manifest.copied_fields(type(entry)) if name not in named]
        return kept + [name for name in others if getattr(self.row, name) != getattr(blank, name)]

    def lines(self) -> list[str]:
        plain = {name: self._difference(name) for name in self.before if not self.is_new}
        return [line for lines in (plain | self.wording).values() for line in lines]

    def former_texts(self) -> list[str]:
        """Whole, since `lines` shows only the start of a long difference."""
        texts = [name for name in self.before if isinstance(self.row._meta.get_field(name), TextField)]
        return [former_text(f"{self.title}, {name}", self.before[name]) for name in texts if not self.is_new]

    def is_outdated(self) -> bool:
        stored = None if self.is_new else type(self.row)._default_manager.filter(pk=self.row.pk).first()
        return not self.is_new and (not stored or _columns(stored) != self.as_read)

    def save(self, **supposed: Any) -> None:
        """The row is checked as if it had the `supposed` values too. Raises Refusal."""
        if not (self.is_new or self.before):
            return
        row, fields = self.row, self.row._meta.fields
        if isinstance(row, Phase | FactField):
            for name, reason in row.settled_fields().items():
                if name in self.before:
                    raise Refusal([_at(self.place, name, reason)])
        # A row that it refers to may have got its primary key only now.
        for name in (field.name for field in fields if field.is_relation):
            setattr(row, name, getattr(row, name))
        with located(self.place):
            supposing(row, **supposed).full_clean(exclude=[field.name for field in fields if not field.editable])
        row.save(update_fields=None if self.is_new else list(self.before))

    def _difference(self, name: str) -> list[str]:
        old, new = self.before[name], getattr(self.row, name)
        if not isinstance(self.row._meta.get_field(name), TextField):
            return [f"{name}: {shown(old)} → {shown(new)}"]
        # The first two lines would name the files.
        lines = list(unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm=""))[2:]
        more = [f"and {len(lines) - MOST_LINES:,} more lines"] if len(lines) > MOST_LINES else []
        return [f"{name}:", *(f"  {line}" for line in lines[:MOST_LINES] + more)]


def named_values(entry: manifest.Entry) -> dict[str, Any]:
    """The entry's plain settings, as its model holds them."""
    values = {name: getattr(entry, name) for name in manifest.copied_fields(type(entry))}
    return {name: _model_value(name, value) for name, value in values.items() if value is not UNSET}


def supposing(row: Any, **values: Any) -> Any:
    supposed = copy(row)
    for name, value in values.items():
        setattr(supposed, name, value)
    return supposed


def shown(value: object) -> str:
    if isinstance(value, datetime):
        return time_text(value)
    if isinstance(value, StoredFile):
        return f"{value} (SHA-256 {value.sha256[:8]}…)"
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    return "none" if value in (None, "") else str(value)


@contextmanager
def located(place: str) -> Iterator[None]:
    """Turn a model's or a protocol's objections into a refusal that names the place in the manifest."""
    try:
        yield
    except ValidationError as error:
        by_field = ValidationError(error.update_error_dict({})).message_dict
        found = [("" if field == NON_FIELD_ERRORS else field, text) for field in by_field for text in by_field[field]]
        raise Refusal([_at(place, field, text) for field, text in found]) from error
    except Refusal as refusal:
        problems = [each if each.file else _at(place, each.where, each.message) for each in refusal.problems]
        raise Refusal(problems) from refusal


def _at(place: str, field: str, message: str) -> Problem:
    return Problem(manifest.MANIFEST_NAME, ".".join(filter(None, [place, field])), message)


def _model_value(name: str, value: Any) -> Any:
    return None if name.endswith("_quota") and value == manifest.UNLIMITED else value


def _comparable(value: object) -> object:
    """A browser sends other line endings than a bundle has."""
    return value.splitlines() if isinstance(value, str) else value


def _columns(row: Model) -> dict[str, Any]:
    # Every upload gives the competition a new revision.
    return {field.name: field.value_from_object(row) for field in row._meta.fields if field.name != "revision"}
