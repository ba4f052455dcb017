"""Putting files into storage, and getting at them from any host."""

import hashlib
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryDirectory
from typing import IO, TYPE_CHECKING, Any, cast

from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.core.files.uploadedfile import TemporaryUploadedFile, UploadedFile
from django.db import transaction
from django.db.models import Max

from competitions.catalog import compression
from competitions.catalog.disk_storage import DurableStorage
from competitions.catalog.host_cache import cached_file, tidy_host
from competitions.catalog.models import StoredFile, Upload
from competitions.catalog.releasing import release
from competitions.jobs.models import PendingFile
from evaluation.formats.files import Source
from evaluation.limits import MEGABYTE
from evaluation.sandbox.folders import run_folder

if TYPE_CHECKING:
    from competitions.catalog.bucket_storage import BucketStorage

file_storage = cast("DurableStorage | BucketStorage", default_storage)


class FileRemoved(Exception):
    """The file is on record, but its content has been reclaimed."""


class NoLongerPending(FileNotFoundError):
    """Another request has stored this upload, or housekeeping has given it up."""


class ResumedFile(UploadedFile):
    """A finished resumable upload. It lies in storage already, so storing it copies nothing."""

    def __init__(self, file: IO[bytes], upload: Upload, *, sha256: str) -> None:
        super().__init__(file, upload.name, size=upload.size)
        self.path, self.location, self.sha256 = Path(file.name), upload.location, sha256


@contextmanager
def storing(files: Sequence["File[Any]"], *, encoding: str = "") -> Iterator[list[StoredFile]]:
    """Write the files, then run the block in a transaction that holds their rows. If the block fails, they go."""
    with ExitStack() as undo, saving_rows(write_files(files, undo, encoding=encoding), undo) as rows:
        for file, row in zip(files, rows, strict=True):
            # A compressed copy has taken its place.
            if isinstance(file, ResumedFile) and not _is_in_place(file, row):
                replaced = PendingFile.objects.filter(key=file.location, is_released=False)
                if not replaced.update(is_released=True):
                    raise NoLongerPending
        yield rows


def store(file: "File[Any]", *, encoding: str = "") -> StoredFile:
    """For an organizer's file that is read in place or from the middle, such as a zip of images: not compressed."""
    with ExitStack() as undo, saving_rows(write_files([file], undo, encoding=encoding, compress=False), undo) as [row]:
        return row


def write_files(
    files: Sequence["File[Any]"], undo: ExitStack, *, encoding: str = "", compress: bool = True
) -> list[StoredFile]:
    """The files' unsaved rows. Closing `undo` deletes the files.

    Content that is stored already is written all the same, or the time taken would tell what others have uploaded.
    """
    tidy_host()
    rows = [_described(file, encoding, compress) for file in files]
    unwritten = [(file, row) for file, row in zip(files, rows, strict=True) if not _is_in_place(file, row)]
    PendingFile.objects.bulk_create(PendingFile(key=row.location) for _, row in unwritten)
    for file, row in unwritten:
        _write(file, row.location)
        undo.callback(default_storage.delete, row.location)
    return rows


@contextmanager
def saving_rows(rows: list[StoredFile], undo: ExitStack) -> Iterator[list[StoredFile]]:
    written = [row.location for row in rows]
    lost = _lost_locations(rows)
    with transaction.atomic():
        claimed, _ = PendingFile.objects.filter(key__in=written, is_released=False).delete()
        if claimed != len(rows):
            raise NoLongerPending("Storing took so long that housekeeping has deleted the files.")
        yield StoredFile.objects.bulk_create(rows)
        _share_content(rows, lost)
        # A commit that reports an error may still have happened, so from here on the files stay.
        undo.pop_all()


def check_storage() -> None:
    """Raises OSError unless a small file can be stored."""
    default_storage.delete(default_storage.save("probe", ContentFile(b"probe")))


def sha256_of(file: "File[Any]") -> str:
    digest = hashlib.sha256()
    for chunk in file.chunks(MEGABYTE):
        digest.update(chunk)
    return digest.hexdigest()


def joint_digest(files: Iterable[StoredFile]) -> str:
    """One file's SHA-256; for several, the SHA-256 of their sorted digests, one a line."""
    digests = sorted(file.sha256 for file in files)
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(f"{d}\n" for d in digests).encode()).hexdigest()


def stream_stored(file: StoredFile, start: int = 0) -> IO[bytes]:
    """The content from this byte on, fetched as it is read. Raises FileRemoved and OSError."""
    if file.is_removed:
        raise FileRemoved
    if compression.is_compressed(file.location):
        return compression.decompressing(file_storage.stream(file.location), start)
    return file_storage.stream(file.location, start)


def stored_chunks(file: StoredFile) -> Iterator[bytes]:
    size = 0
    with stream_stored(file) as stream:
        while chunk := stream.read(MEGABYTE):
            size += len(chunk)
            yield chunk
    if size != file.size:
        raise OSError(f"The stored file {file.location} gives {size:,} bytes of {file.size:,}.")


def stored_content(file: StoredFile) -> bytes:
    return b"".join(stored_chunks(file))


def open_stored(file: StoredFile) -> "File[bytes]":
    """A file that can seek, under its own name."""
    if path := _plain_path(file):
        return File(path.open("rb"), file.name)
    copy = _spooled()
    for chunk in stored_chunks(file):
        copy.write(chunk)
    copy.seek(0)
    return File(copy, file.name)


@contextmanager
def local_sources(files: Iterable[StoredFile]) -> Iterator[list[Source]]:
    """The files, on this host's disk for as long as the block lasts."""
    with run_folder(settings.CACHE_FOLDER, shutil.rmtree) as folder:
        yield [Source(file.name, _plain_path(file) or _copied(file, folder), file.encoding) for file in files]


def cached_source(file: StoredFile) -> Source:
    """Like `local_sources`, for a file that is read again and again: a copy stays in this host's cache."""
    path = _plain_path(file) or cached_file(f"content-{file.sha256}", lambda copy: copy.writelines(stored_chunks(file)))
    return Source(file.name, path, file.encoding)


def local_path(key: str) -> Path:
    """Of a file that `store` has kept."""
    return path_of_location(StoredFile.objects.get(key=key).location)


def path_of_location(location: str) -> Path:
    """Like `local_path`, without the database. From a bucket, the file is fetched once for each host."""
    if isinstance(default_storage, FileSystemStorage):
        return Path(default_storage.path(location))
    return cached_file(f"file-{Path(location).name}", partial(_fetch, location))


def new_location() -> str:
    """One is never reused, so a delayed deletion cannot hit a new file."""
    name = uuid.uuid4().hex
    return f"{name[:2]}/{name}"


def _described(file: "File[Any]", encoding: str, compress: bool) -> StoredFile:
    is_compressed = compress and compression.is_compressible(file)
    key = file.location if isinstance(file, ResumedFile) and not is_compressed else new_location()
    return StoredFile(
        name=file.name or "file",
        key=key,
        location=key + compression.SUFFIX if is_compressed else key,
        size=file.size,
        sha256=file.sha256 if isinstance(file, ResumedFile) else sha256_of(file),
        encoding=encoding,
    )


def _is_in_place(file: "File[Any]", row: StoredFile) -> bool:
    return isinstance(file, ResumedFile) and file.location == row.key


def _write(file: "File[Any]", location: str) -> None:
    if not compression.is_compressed(location):
        default_storage.save(location, file)
        return
    with _spooled() as compressed:
        compression.compress(file, compressed)
        default_storage.save(location, File(compressed))


def _lost_locations(rows: list[StoredFile]) -> set[str]:
    """The locations that these rows would share, but whose content is missing from storage.

    Every row causes one lookup, so that the time taken does not tell whether its content was known.
    """
    held = _existing_locations(rows)
    locations = {held.get(_content(row), row.location) for row in rows}
    return {location for location in locations if not default_storage.exists(location)}


def _share_content(rows: list[StoredFile], lost: set[str]) -> None:
    """Point new rows at content that is stored already, and release their own copies.

    A location gains a file only while another of its files is locked, so one that has no file left never gets one.
    """
    held = {
        content: location for content, location in _existing_locations(rows, lock=True).items() if location not in lost
    }
    spare = []
    for row in rows:
        shared = held.setdefault(_content(row), row.location)
        if shared != row.location:
            spare.append(row.location)
            row.location = shared
    StoredFile.objects.bulk_update(rows, ["location"])
    release(spare)


def _existing_locations(rows: list[StoredFile], *, lock: bool = False) -> dict[tuple[str, bool], str]:
    """By content, the location of the newest other file that has it."""
    others = StoredFile.objects.filter(sha256__in={row.sha256 for row in rows}).exclude(location="")
    others = others.exclude(key__in=[row.key for row in rows])
    newest = StoredFile.objects.filter(pk__in=others.values("location").annotate(newest=Max("pk")).values("newest"))
    # Waiting for a row while holding a competition's lock could deadlock. Skipping it only costs a second copy.
    found = (newest.select_for_update(skip_locked=True) if lock else newest).exclude(location="")
    return {_content(file): file.location for file in found.order_by("pk")}


def _content(file: StoredFile) -> tuple[str, bool]:
    return file.sha256, compression.is_compressed(file.location)


def _plain_path(file: StoredFile) -> Path | None:
    """The file's path, if it is stored uncompressed on this host's disk."""
    if file.is_removed or compression.is_compressed(file.location):
        return None
    # Raise now if it is missing: a reader would report that as a fault of the upload.
    is_on_disk = isinstance(default_storage, FileSystemStorage)
    return path_of_location(file.location).resolve(strict=True) if is_on_disk else None


def _copied(file: StoredFile, folder: Path) -> Path:
    path = folder / Path(file.key).name
    with path.open("wb") as target:
        target.writelines(stored_chunks(file))
    return path


def _fetch(location: str, target: IO[bytes]) -> None:
    with file_storage.stream(location) as stream:
        shutil.copyfileobj(stream, target, MEGABYTE)


def _spooled() -> IO[bytes]:
    return SpooledTemporaryFile(max_size=MEGABYTE, dir=str(settings.FILE_UPLOAD_TEMP_DIR))


@contextmanager
def temporary_sources(files: Sequence["File[Any]"], *, encoding: str = "") -> Iterator[list[Source]]:
    """Uploads as files on disk, for the scoring library to read before they are stored."""
    with TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        paths = [_on_disk(file, Path(folder, str(index))) for index, file in enumerate(files)]
        yield [Source(file.name or "file", path, encoding) for file, path in zip(files, paths, strict=True)]


def _on_disk(file: "File[Any]", copy: Path) -> Path:
    if isinstance(file, ResumedFile):
        return file.path
    if isinstance(file, TemporaryUploadedFile):
        return Path(file.temporary_file_path())
    with copy.open("wb") as target:
        target.writelines(file.chunks())
    return copy
