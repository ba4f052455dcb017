"""Adapts Postgres tables to rows from SQLite, which enforces fewer limits. No value is cut or left out."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec
from django.apps import apps
from django.db import connection
from django.db.models import CharField, IntegerField, Model

from competitions.organizing.backups.contents import SavedTable

# Each escape is matched whole, so that an escaped backslash before "u0000" is not taken for one.
ESCAPE = re.compile(rb"\\(?:u0000|.)")
NUL = rb"\u0000"


def fit_table(model: type[Model], table: SavedTable, lines: Iterable[bytes]) -> list[str]:
    """Change the empty table so that it takes these rows. Returns notes for the operator."""
    _drop_outdated_constraints(model)
    name = model._meta.db_table
    by_column = {field.column: field for field in model._meta.local_concrete_fields}
    bounded = {at: by_column[column] for at, column in enumerate(table.columns) if _is_bounded(by_column[column])}
    wider: dict[str, str] = {}
    with_nuls = 0
    for line in lines:
        with_nuls += without_nuls(line) != line
        row = msgspec.json.decode(line)
        for at, field in bounded.items():
            if row[at] is not None and not _fits(field, row[at]):
                wider[table.columns[at]] = "varchar" if isinstance(field, CharField) else "bigint"
    quote = connection.ops.quote_name
    with connection.cursor() as cursor:
        for column, kind in wider.items():
            cursor.execute(f"ALTER TABLE {quote(name)} ALTER COLUMN {quote(column)} TYPE {kind}")
    notes = [f"Widened {name}.{column}, which holds a larger value than its form allows." for column in wider]
    if with_nuls:
        notes.append(
            f"Postgres cannot hold the character NUL. It became U+FFFD in {with_nuls:,} of the rows of {name}."
        )
    return notes


def without_nuls(line: bytes) -> bytes:
    return ESCAPE.sub(lambda escape: rb"\ufffd" if escape[0] == NUL else escape[0], line) if NUL in line else line


def _drop_outdated_constraints(model: type[Model]) -> None:
    """Drop the expression constraints that a later migration removes anyway.

    SQLite's LOWER() knows only A to Z, so rows that were unique there may be duplicates in Postgres. The migration that
    removes such a constraint also renames those rows.
    """
    kept = [each for installed in apps.get_models() for each in installed._meta.constraints]
    with connection.schema_editor() as editor:
        for constraint in model._meta.constraints:
            if getattr(constraint, "expressions", ()) and constraint not in kept:
                editor.remove_constraint(model, constraint)


def _is_bounded(field: Any) -> bool:
    return isinstance(field, IntegerField) or (isinstance(field, CharField) and field.max_length is not None)


def _fits(field: Any, value: Any) -> bool:
    if isinstance(field, CharField):
        return len(value) <= (field.max_length or 0)
    least, most = connection.ops.integer_field_range(field.get_internal_type())
    return bool(least <= value <= most)
