"""Putting files into storage, and getting at them from any host."""

import hashlib
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import transaction

from competitions.catalog.host_cache import cached_file, tidy_host
from competitions.catalog.models import StoredFile
from competitions.jobs.models import PendingFile
from evaluation.formats.files import Source

if TYPE_CHECKING:
    from competitions.catalog.bucket_storage import BucketStorage


@contextmanager
def storing(files: Sequence["File[Any]"], *, encoding: str = "") -> Iterator[list[StoredFile]]:
    """Write the files, then run the block in a transaction that holds their rows. If the block fails, they go."""
    with ExitStack() as undo, saving_rows(write_files(files, undo, encoding=encoding), undo) as rows:
        yield rows


def write_files(files: Sequence["File[Any]"], undo: ExitStack, *, encoding: str = "") -> list[StoredFile]:
    """The files' unsaved rows. Closing `undo` deletes the files."""
    tidy_host()
    names = [uuid.uuid4().hex for _ in files]
    pending = PendingFile.objects.bulk_create(PendingFile(key=f"{name[:2]}/{name}") for name in names)
    return [_write(file, row.key, undo, encoding) for file, row in zip(files, pending, strict=True)]


@contextmanager
def saving_rows(rows: list[StoredFile], undo: ExitStack) -> Iterator[list[StoredFile]]:
    with transaction.atomic():
        claimed, _ = PendingFile.objects.filter(key__in=[row.key for row in rows]).delete()
        if claimed != len(rows):
            raise FileNotFoundError("Storing took so long that housekeeping has deleted the files.")
        yield StoredFile.objects.bulk_create(rows)
        # A commit that reports an error may still have happened, so from here on the files stay.
        undo.pop_all()


def store(file: "File[Any]", *, encoding: str = "") -> StoredFile:
    with storing([file], encoding=encoding) as [stored]:
        return stored


def joint_digest(files: Iterable[StoredFile]) -> str:
    """One file's SHA-256; for several, the SHA-256 of their sorted digests, one a line."""
    digests = sorted(file.sha256 for file in files)
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(f"{d}\n" for d in digests).encode()).hexdigest()


def open_stored(file: StoredFile) -> "File[bytes]":
    return default_storage.open(file.key)


def local_path(key: str) -> Path:
    if isinstance(default_storage, FileSystemStorage):
        return Path(default_storage.path(key))
    return cached_file(f"file-{Path(key).name}", partial(cast("BucketStorage", default_storage).download, key))


def as_sources(files: Iterable[StoredFile]) -> list[Source]:
    # A reader would blame a missing file on whoever uploaded it.
    return [Source(file.name, local_path(file.key).resolve(strict=True), file.encoding) for file in files]


def _write(file: "File[Any]", key: str, undo: ExitStack, encoding: str) -> StoredFile:
    digest = hashlib.sha256()
    for chunk in file.chunks(2**20):
        digest.update(chunk)
    size = file.size
    default_storage.save(key, file)
    undo.callback(default_storage.delete, key)
    return StoredFile(name=file.name or "file", key=key, size=size, sha256=digest.hexdigest(), encoding=encoding)
