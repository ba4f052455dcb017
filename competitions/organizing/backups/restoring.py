"""Checks a backup, and loads it into an empty site: all of it, or nothing."""

import hashlib
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

import msgspec
from django.apps import apps
from django.apps import apps as installed_apps
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import Error, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import CharField, IntegerField, Model

from competitions.accounts.models import User
from competitions.catalog.models import Competition
from competitions.catalog.models.files import LOCATION
from competitions.catalog.storage import file_storage
from competitions.organizing.backups.contents import (
    CONTENTS_NAME,
    FORMAT_VERSION,
    BackupError,
    Contents,
    SavedTable,
    Versioned,
    file_member,
    load_table,
    models_by_table,
    table_member,
)
from competitions.submissions.retention import restart_retention

OLD_DIGESTS = (
    "This backup knows deleted users by the old site's secret key. Run the site with that key (RUBRIC_SECRET_KEY, or "
    "the file secret-key in its data folder), or they can sign up again for a fresh quota."
)

# Each escape is matched whole, so that an escaped backslash before "u0000" is not taken for one.
ESCAPE = re.compile(rb"\\(?:u0000|.)")
NUL = rb"\u0000"


def restore_backup(path: Path) -> tuple[Contents, list[str]]:
    """With notes for the operator. Nothing is written before the whole backup has been checked. Raises BackupError."""
    _require_empty_site()
    with ExitStack() as opened:
        try:
            archive = opened.enter_context(ZipFile(path))
            contents = _checked_contents(archive)
        # zipfile raises RuntimeError for a password, and for a compression that it does not know.
        except (BadZipFile, EOFError, OSError, RuntimeError, ValueError, zlib.error, msgspec.DecodeError) as error:
            raise BackupError(f"{path} is damaged, or is not a backup: {error}") from error
        with _emptying_on_failure() as written:
            _drop_tables()
            # Migrations are numbered, so an app's last one sorts last.
            MigrationExecutor(connection).migrate(list(dict(sorted(contents.migrations)).items()))
            _restore_files(archive, contents, written)
            _mark_as_demo(contents.demo_logins)
            notes = _restore_tables(archive, contents)
            call_command("migrate", verbosity=0)
            restart_retention()
            if contents.format == 1 and User.objects.exclude(address_digest="").exists():
                notes.append(OLD_DIGESTS)
    return contents, notes


def _require_empty_site() -> None:
    try:
        is_in_use, loader = _is_in_use(), MigrationLoader(connection)
    except Error as error:
        raise BackupError(f"Nothing was restored, because the database does not answer: {error}") from error
    if is_in_use:
        advice = "Restore into a new data folder or database."
        if loader.graph.nodes.keys() - loader.applied_migrations.keys():
            advice += " If a restore was cut off here, its data is whole, and `rubric manage migrate` finishes it."
        raise BackupError(f"This site has users or competitions. {advice}")
    if loader.applied_migrations.keys() - loader.graph.nodes.keys():
        raise BackupError("This database was set up by a later Rubric or another program. Restore into a new one.")


def _is_in_use() -> bool:
    existing = connection.introspection.table_names()
    return any(each._meta.db_table in existing and each._base_manager.exists() for each in (User, Competition))


def _checked_contents(archive: ZipFile) -> Contents:
    described = archive.read(_present(archive, CONTENTS_NAME))
    if (found := msgspec.json.decode(described, type=Versioned).format) not in range(1, FORMAT_VERSION + 1):
        raise BackupError(f"The backup has format {found}; this version of Rubric reads 1 to {FORMAT_VERSION}.")
    contents = msgspec.json.decode(described, type=Contents)
    loader = MigrationLoader(None)
    if set(contents.migrations) - loader.graph.nodes.keys():
        raise BackupError(f"The backup is from a later Rubric ({contents.release}). Upgrade, then restore it.")
    if odd := contents.tables.keys() ^ models_by_table(loader.project_state(contents.migrations).apps).keys():
        raise BadZipFile(f"its tables do not fit its migrations ({', '.join(sorted(odd))})")
    for name, table in contents.tables.items():
        # Reading a member to its end checks its CRC.
        with archive.open(_present(archive, table_member(name))) as member:
            if sum(1 for _ in member) != table.rows:
                raise BadZipFile(f"{table_member(name)} lacks rows")
    for location, digest in contents.files.items():
        if not LOCATION.fullmatch(location):
            raise BadZipFile(f"{location!r} is no name of a stored file")
        with archive.open(_present(archive, file_member(location))) as member:
            if hashlib.file_digest(member, "sha256").hexdigest() != digest:  # type: ignore[arg-type]
                raise BadZipFile(f"{file_member(location)} does not match its SHA-256")
    return contents


def _present(archive: ZipFile, name: str) -> ZipInfo:
    try:
        return archive.getinfo(name)
    except KeyError:
        raise BadZipFile(f"{name} is missing") from None


@contextmanager
def _emptying_on_failure() -> Iterator[list[str]]:
    """Gives a list for the locations of the files that the block adds to storage."""
    written: list[str] = []
    try:
        yield written
    except (Exception, KeyboardInterrupt) as error:
        cause = "It was interrupted." if isinstance(error, KeyboardInterrupt) else f"{type(error).__name__}: {error}"
        raise BackupError(f"The restore failed. {cause.strip()}\n{_empty_site(written)}") from error


def _empty_site(written: list[str]) -> str:
    """Returns the state that the site is in, for the operator."""
    # The connection may be broken, or in the middle of a statement.
    connection.close()
    try:
        # Rows that have been loaded must never be left without their files.
        if _is_in_use():
            _drop_tables()
    except Error as error:
        return f"The site could not be emptied either: {str(error).strip()}\nOnce the database works, restore again."
    _mark_as_demo("")
    # Errors here are ignored: the next restore works even if this clean-up fails.
    with suppress(OSError):
        for location in written:
            default_storage.delete(location)
    with suppress(Exception):
        _drop_tables()
        call_command("migrate", verbosity=0)
    return "The site is empty, and the backup is unchanged. Mend the cause, and restore again."


def _drop_tables() -> None:
    """In one transaction. Migrating backwards would take many, and not every migration can."""
    loader = MigrationLoader(connection)
    applied = loader.project_state(list(loader.applied_migrations)).apps
    ours = {each._meta.db_table for apps in (applied, installed_apps) for each in apps.get_models(True)}
    ours.add(MigrationRecorder.Migration._meta.db_table)
    cascade = " CASCADE" if connection.vendor == "postgresql" else ""
    with connection.schema_editor() as editor:
        for table in ours.intersection(connection.introspection.table_names()):
            editor.execute(f"DROP TABLE {editor.quote_name(table)}{cascade}")


def _restore_files(archive: ZipFile, contents: Contents, written: list[str]) -> None:
    """Storage may hold files already: from an earlier try, or because only the database was lost."""
    for location, digest in contents.files.items():
        try:
            with file_storage.stream(location) as present:
                if hashlib.file_digest(present, "sha256").hexdigest() == digest:  # type: ignore[arg-type]
                    continue
            default_storage.delete(location)
        except FileNotFoundError:
            written.append(location)
        with archive.open(file_member(location)) as member:
            default_storage.save(location, File(member))


def _mark_as_demo(logins: str) -> None:
    settings.DEMO_LOGINS_FILE.unlink(missing_ok=True)
    if logins:
        settings.DEMO_LOGINS_FILE.touch(mode=0o600)
        settings.DEMO_LOGINS_FILE.write_text(logins)


def _restore_tables(archive: ZipFile, contents: Contents) -> list[str]:
    models = models_by_table(MigrationLoader(None).project_state(contents.migrations).apps)
    notes = []
    if connection.vendor == "postgresql":
        for name, table in contents.tables.items():
            with archive.open(table_member(name)) as member:
                notes += _fit_table(models[name], table, member)
    with transaction.atomic(), connection.cursor() as cursor:
        # Migrations may have added rows, such as content types, with ids that differ from the backup's.
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(models)))
        for name, table in contents.tables.items():
            with archive.open(table_member(name)) as member:
                lines = map(without_nuls, member) if connection.vendor == "postgresql" else member
                load_table(models[name], table, lines)
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
    return notes


def _fit_table(model: type[Model], table: SavedTable, lines: Iterable[bytes]) -> list[str]:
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
