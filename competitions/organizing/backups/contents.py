"""A backup is a zip of backup.json, a file of JSON rows for each table, and the stored files."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import IO, Any

import msgspec
from click import ClickException
from django.apps.registry import Apps
from django.db import connection
from django.db.models import Model
from msgspec import Struct

CONTENTS_NAME = "backup.json"
# In format 1, no stored file was compressed or shared. It is read in the same way.
FORMAT_VERSION = 2

# A session in a backup would let its reader sign in. A pending file may since have been put to use.
LEFT_OUT = {"django_session", "jobs_pendingfile"}
VALUES_PER_INSERT = 999


class BackupError(ClickException):
    """The text tells the operator what is wrong."""


class Versioned(Struct):
    format: int


class SavedTable(Struct):
    columns: list[str]
    rows: int


class Contents(Versioned):
    release: str
    created_at: datetime
    # The schema that the rows fit. A later release loads them into that schema, and migrates from there.
    migrations: list[tuple[str, str]]
    tables: dict[str, SavedTable]
    # The SHA-256 of each stored file's bytes, by its location.
    files: dict[str, str]
    # A demo stays one when it is restored, so that its accounts never pass for a real site's.
    demo_logins: str = ""


def table_member(table: str) -> str:
    return f"tables/{table}.jsonl"


def file_member(location: str) -> str:
    return f"files/{location}"


def models_by_table(apps: Apps) -> dict[str, type[Model]]:
    models = apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if model._meta.db_table not in LEFT_OUT}


def dump_table(model: type[Model], target: IO[bytes]) -> SavedTable:
    fields = model._meta.local_concrete_fields
    rows = model._base_manager.order_by("pk").values_list(*(field.attname for field in fields))
    count = 0
    for row in rows.iterator():
        target.write(msgspec.json.encode(row) + b"\n")
        count += 1
    return SavedTable([field.column for field in fields], count)


def load_table(model: type[Model], table: SavedTable, lines: Iterable[bytes]) -> None:
    """Uses SQL, because saving a model would overwrite its auto_now fields."""
    by_column = {field.column: field for field in model._meta.local_concrete_fields}
    fields = [by_column[column] for column in table.columns]
    quote = connection.ops.quote_name
    insert = f"INSERT INTO {quote(model._meta.db_table)} ({', '.join(map(quote, table.columns))}) VALUES "
    slots = f"({', '.join(['%s'] * len(fields))})"
    rows = map(msgspec.json.decode, lines)
    with connection.cursor() as cursor:
        while batch := list(islice(rows, VALUES_PER_INSERT // len(fields))):
            values = [value for row in batch for value in _database_values(fields, row)]
            cursor.execute(insert + ", ".join([slots] * len(batch)), values)


def _database_values(fields: Sequence[Any], row: Sequence[Any]) -> Iterator[Any]:
    for field, value in zip(fields, row, strict=True):
        yield None if value is None else field.get_db_prep_save(field.to_python(value), connection)
