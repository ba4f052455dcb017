"""One consistent copy of the database and the files, made while the site runs."""

import hashlib
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from competitions.catalog.models import StoredFile
from competitions.catalog.prepared import RELEASE
from competitions.organizing.backups import tables
from competitions.organizing.backups.contents import (
    CONTENTS_NAME,
    FORMAT_VERSION,
    BackupError,
    Contents,
    file_member,
    table_member,
)
from evaluation.limits import MEGABYTE


class FileDeleted(Exception):
    """An organizer deleted a file after the snapshot, so the copy must begin again."""


def save_backup(target: IO[bytes]) -> Contents:
    """Raises BackupError."""
    while True:
        try:
            return _save(target)
        except FileDeleted:
            target.seek(0)
            target.truncate()


def _save(target: IO[bytes]) -> Contents:
    loader = MigrationLoader(connection)
    if not loader.applied_migrations:
        raise BackupError(
            f"There is no site in {settings.DATA_FOLDER}. Set RUBRIC_DATA or DATABASE_URL as the site does."
        )
    # After an upgrade that has not migrated yet, the tables are those of the earlier schema.
    applied = sorted(loader.applied_migrations.keys() & loader.graph.nodes.keys())
    with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        contents = Contents(FORMAT_VERSION, RELEASE, timezone.now(), applied, tables={}, files={})
        with tables.snapshot():
            for name, model in tables.models_by_table(loader.project_state(applied).apps).items():
                with archive.open(table_member(name), "w", force_zip64=True) as member:
                    contents.tables[name] = tables.dump(model, member)
            contents.files = dict(StoredFile.objects.values_list("key", "sha256"))
        # Stored files never change, so those that the snapshot names can be copied after it.
        for key, digest in contents.files.items():
            with archive.open(file_member(key), "w", force_zip64=True) as member:
                _copy_file(key, digest, member)
        if settings.IS_DEMO:
            contents.demo_logins = settings.DEMO_LOGINS_FILE.read_text()
        archive.writestr(CONTENTS_NAME, msgspec.json.encode(contents))
    return contents


def _copy_file(key: str, expected: str, target: IO[bytes]) -> None:
    digest = hashlib.sha256()
    try:
        with default_storage.open(key) as source:
            for chunk in source.chunks(MEGABYTE):
                digest.update(chunk)
                target.write(chunk)
    except FileNotFoundError as error:
        if StoredFile.objects.filter(key=key).exists():
            raise BackupError(f"The stored file {key} is missing. Put it back from an earlier backup.") from error
        raise FileDeleted from error
    if digest.hexdigest() != expected:
        raise BackupError(
            f"The stored file {key} has changed since it was uploaded. Put it back from an earlier backup."
        )
