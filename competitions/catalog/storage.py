"""Putting files into storage, and getting at them from any host."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import transaction

from competitions.catalog.models import StoredFile
from evaluation.formats.files import Source


@contextmanager
def storing(files: Sequence["File[Any]"]) -> Iterator[list[StoredFile]]:
    """Write the files, then run the block in a transaction that holds their rows. If the block fails, they go."""
    with ExitStack() as undo, saving_rows(write_files(files, undo), undo) as rows:
        yield rows


def write_files(files: Sequence["File[Any]"], undo: ExitStack) -> list[StoredFile]:
    """The files' unsaved rows. Closing `undo` deletes the files."""
    return [_write(file, undo) for file in files]


@contextmanager
def saving_rows(rows: list[StoredFile], undo: ExitStack) -> Iterator[list[StoredFile]]:
    with transaction.atomic():
        yield StoredFile.objects.bulk_create(rows)
        # A commit that reports an error may still have happened, so from here on the files stay.
        undo.pop_all()


def store(file: "File[Any]") -> StoredFile:
    with storing([file]) as [stored]:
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

    def download(target: IO[bytes]) -> None:
        with default_storage.open(key) as remote:
            shutil.copyfileobj(remote, target)

    return cached_file(f"file-{Path(key).name}", download)


def as_sources(files: Iterable[StoredFile]) -> list[Source]:
    return [Source(file.name, local_path(file.key)) for file in files]


def cached_file(name: str, write: Callable[[IO[bytes]], object]) -> Path:
    """A file in this host's cache, which `write` fills if it is not there. It appears whole or not at all."""
    path: Path = settings.CACHE_FOLDER / name
    if not path.exists():
        with NamedTemporaryFile(dir=settings.CACHE_FOLDER, prefix="draft-") as draft:
            write(draft)
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path


def _write(file: "File[Any]", undo: ExitStack) -> StoredFile:
    digest = hashlib.sha256()
    for chunk in file.chunks(2**20):
        digest.update(chunk)
    size = file.size
    name = uuid.uuid4().hex
    key = default_storage.save(f"{name[:2]}/{name}", file)
    undo.callback(default_storage.delete, key)
    return StoredFile(name=file.name or "file", key=key, size=size, sha256=digest.hexdigest())
