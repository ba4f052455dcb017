"""One consistent copy of the database and the files, made while the site runs."""

import hashlib
import io
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import msgspec
from django.apps.registry import Apps
from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.models import F, QuerySet
from django.utils import timezone
from zstandard import ZstdError

from competitions.catalog.compression import decompressing, is_compressed
from competitions.catalog.prepared import RELEASE
from competitions.catalog.sql import snapshot
from competitions.catalog.storage import file_storage
from competitions.catalog.streams import CallbackReader
from competitions.jobs.isolation import Outage
from competitions.organizing.backups.contents import (
    CONTENTS_NAME,
    FORMAT_VERSION,
    BackupError,
    Contents,
    SavedTable,
    dump_table,
    file_member,
    models_by_table,
    table_member,
)
from evaluation.limits import MEGABYTE

MOST_DEFLATED_BYTES = 256 * MEGABYTE


def save_backup(target: IO[bytes]) -> Contents:
    """Raises BackupError."""
    loader = MigrationLoader(connection)
    if not loader.applied_migrations:
        raise BackupError(
            f"There is no site in {settings.DATA_FOLDER}. Set RUBRIC_DATA or DATABASE_URL as the site does."
        )
    # After an upgrade that has not migrated yet, the tables are those of the earlier schema.
    applied = sorted(loader.applied_migrations.keys() & loader.graph.nodes.keys())
    apps = loader.project_state(applied).apps
    with (
        ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1) as archive,
        TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder,
    ):
        copied: dict[str, str] = {}
        # If a file is reclaimed before it has been copied, a new snapshot is taken. What is copied stays, so that a
        # second round is short.
        while True:
            created_at = timezone.now()
            with snapshot():
                dumped = _dump_tables(apps, Path(folder))
                files = dict(_stored_files(apps))
            copied |= _copy_files(apps, {name: files[name] for name in files if name not in copied}, archive)
            if files.keys() <= copied.keys():
                break
        for name in dumped:
            archive.write(Path(folder, name), table_member(name))
        contents = Contents(
            FORMAT_VERSION, RELEASE, created_at, applied, dumped, {name: copied[name] for name in files}
        )
        if settings.IS_DEMO:
            contents.demo_logins = settings.DEMO_LOGINS_FILE.read_text()
        archive.writestr(CONTENTS_NAME, msgspec.json.encode(contents))
    return contents


def _dump_tables(apps: Apps, folder: Path) -> dict[str, SavedTable]:
    dumped = {}
    for name, model in models_by_table(apps).items():
        with (folder / name).open("wb") as target:
            dumped[name] = dump_table(model, target)
    return dumped


def _stored_files(apps: Apps) -> QuerySet[Any, tuple[str, str]]:
    """Each one's location and the SHA-256 of its content. In the first schema, the key was the location."""
    model = apps.get_model("catalog", "StoredFile")
    files: QuerySet[Any] = model._base_manager.annotate(
        stored_as=F("location" if hasattr(model, "location") else "key")
    )
    return files.exclude(stored_as="").values_list("stored_as", "sha256")


def _copy_files(apps: Apps, files: dict[str, str], archive: ZipFile) -> dict[str, str]:
    """The SHA-256 of each member that was written."""
    copied = {}
    # Deflating a model or a zip of images is slow, and gains next to nothing.
    large = dict(_stored_files(apps).filter(size__gt=MOST_DEFLATED_BYTES))
    for location, expected in files.items():
        is_deflated = not (is_compressed(location) or location in large)
        try:
            copied[location] = _copy_file(location, expected, archive, is_deflated=is_deflated)
        except FileNotFoundError as error:
            if _stored_files(apps).filter(stored_as=location).exists():
                message = f"The stored file {location} is missing. Put it back from an earlier backup."
                raise BackupError(message) from error
        except Outage as error:
            raise BackupError(f"No backup was made. {error}") from error
    return copied


def _copy_file(location: str, expected: str, archive: ZipFile, *, is_deflated: bool) -> str:
    """The file is fetched once, to be both copied and checked."""
    name, digest, member_digest = file_member(location), hashlib.sha256(), hashlib.sha256()
    member = name if is_deflated else ZipInfo(name, time.localtime()[:6])
    with file_storage.stream(location) as source, archive.open(member, "w", force_zip64=True) as target:

        def read_and_copy(size: int) -> bytes:
            data = source.read(size)
            target.write(data)
            if is_compressed(location):
                member_digest.update(data)
            return data

        stream = io.BufferedReader(CallbackReader(read_and_copy))
        content = decompressing(stream) if is_compressed(location) else stream
        with suppress(ZstdError):
            while chunk := content.read(MEGABYTE):
                digest.update(chunk)
    if digest.hexdigest() != expected:
        raise BackupError(
            f"The stored file {location} has changed since it was uploaded. Put it back from an earlier backup."
        )
    return member_digest.hexdigest() if is_compressed(location) else expected
