"""Checks a backup, and loads it into an empty site."""

import hashlib
import zlib
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import msgspec
from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from competitions.accounts.models import User
from competitions.catalog.models import Competition
from competitions.organizing.backups import tables
from competitions.organizing.backups.contents import (
    CONTENTS_NAME,
    FORMAT_VERSION,
    BackupError,
    Contents,
    Versioned,
    file_member,
    table_member,
)


def restore_backup(path: Path) -> Contents:
    """Nothing is written before the whole backup has been checked. Raises BackupError."""
    _require_empty_site()
    try:
        with ZipFile(path) as archive:
            contents = _checked_contents(archive)
            _migrate_to(contents.migrations)
            _restore_files(archive, contents)
            _restore_tables(archive, contents)
    except (BadZipFile, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise BackupError(f"{path} is damaged, or is not a backup: {error}") from error
    if contents.demo_logins:
        settings.DEMO_LOGINS_FILE.touch(mode=0o600)
        settings.DEMO_LOGINS_FILE.write_text(contents.demo_logins)
    call_command("migrate", verbosity=0)
    return contents


def _require_empty_site() -> None:
    existing = connection.introspection.table_names()
    for model in (User, Competition):
        if model._meta.db_table in existing and model._base_manager.exists():
            raise BackupError("This site has users or competitions. Restore into a new data folder or database.")


def _checked_contents(archive: ZipFile) -> Contents:
    described = archive.read(_present(archive, CONTENTS_NAME))
    if (found := msgspec.json.decode(described, type=Versioned).format) not in range(1, FORMAT_VERSION + 1):
        raise BackupError(f"The backup has format {found}; this version of Rubric reads 1 to {FORMAT_VERSION}.")
    contents = msgspec.json.decode(described, type=Contents)
    if set(contents.migrations) - MigrationExecutor(connection).loader.graph.nodes.keys():
        raise BackupError(f"The backup is from a later Rubric ({contents.release}). Upgrade, then restore it.")
    for name, table in contents.tables.items():
        # Reading a member to its end checks its CRC.
        with archive.open(_present(archive, table_member(name))) as member:
            if sum(1 for _ in member) != table.rows:
                raise BadZipFile(f"{table_member(name)} lacks rows")
    for key, digest in contents.files.items():
        with archive.open(_present(archive, file_member(key))) as member:
            if hashlib.file_digest(member, "sha256").hexdigest() != digest:  # type: ignore[arg-type]
                raise BadZipFile(f"{file_member(key)} does not match its SHA-256")
    return contents


def _present(archive: ZipFile, name: str) -> str:
    if name not in archive.NameToInfo:
        raise BadZipFile(f"{name} is missing")
    return name


def _migrate_to(migrations: list[tuple[str, str]]) -> None:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    if (loader.applied_migrations.keys() & loader.graph.nodes.keys()) - set(migrations):
        # The empty site is ahead of the backup, and one plan cannot go both ways.
        executor.migrate([(app, None) for app in loader.migrated_apps])
    executor = MigrationExecutor(connection)
    # Migrations are numbered, so an app's last one sorts last.
    executor.migrate(list(dict(sorted(migrations)).items()))


def _restore_files(archive: ZipFile, contents: Contents) -> None:
    for key in contents.files:
        # An earlier try may have left it, and storage would then pick another name.
        default_storage.delete(key)
        with archive.open(file_member(key)) as member:
            default_storage.save(key, File(member))


def _restore_tables(archive: ZipFile, contents: Contents) -> None:
    models = tables.models_by_table(MigrationExecutor(connection).loader.project_state(contents.migrations).apps)
    with transaction.atomic(), connection.cursor() as cursor:
        # Migrating has filled in content types and permissions, under numbers of its own.
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(models)))
        for name, table in contents.tables.items():
            with archive.open(table_member(name)) as member:
                tables.load(models[name], table, member)
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
