import errno
import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import TemporaryUploadedFile

from evaluation.limits import MEGABYTE

if TYPE_CHECKING:
    from competitions.catalog.models import Upload

# Large uploads leave this much of the disk to the database and to result files.
RESERVED_MEGABYTES = 1024


class DurableStorage(FileSystemStorage):
    """Files are on the disk before the database refers to them, and a failed write leaves nothing."""

    def save(self, name: str | None, content: IO[Any], max_length: int | None = None) -> str:
        assert name is not None
        path = Path(self.path(name))
        if isinstance(content, TemporaryUploadedFile) and not Path(content.temporary_file_path()).exists():
            # An earlier run of the same view has moved it into storage. It is still open, and can be copied.
            content = File(content)
        try:
            saved = super().save(name, content, max_length)
            for synced in (path, path.parent, path.parent.parent):
                descriptor = os.open(synced, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)
        except OSError:
            path.unlink(missing_ok=True)
            raise
        return saved

    def stream(self, name: str, start: int = 0) -> IO[bytes]:
        return stream_path(Path(self.path(name)), start)

    def begin_parts(self, name: str, size: int) -> str:
        self._check_room(size)
        self.save(name, ContentFile(b""))
        return ""

    def _check_room(self, size: int) -> None:
        if size + RESERVED_MEGABYTES * MEGABYTE > shutil.disk_usage(self.location).free:
            raise OSError(errno.ENOSPC, f"{size:,} bytes do not fit in {self.location}")

    @contextmanager
    def locked(self, name: str) -> Iterator[None]:
        """Against a request that comes late, and would write over what another has stored."""
        with Path(self.path(name)).open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def write_part(self, upload: "Upload", content: IO[bytes]) -> list[str]:
        # Other uploads may have taken the room since this one began.
        self._check_room(upload.size - upload.offset)
        with Path(self.path(upload.location)).open("r+b") as file:
            file.seek(upload.offset)
            shutil.copyfileobj(content, file, MEGABYTE)
            file.flush()
            os.fsync(file.fileno())
        return []

    def abort_parts(self, upload: "Upload") -> None:
        """On a disk, the parts are in the file itself, and go when that is deleted."""


def stream_path(path: Path, start: int) -> IO[bytes]:
    stream = path.open("rb")
    stream.seek(start)
    return stream
