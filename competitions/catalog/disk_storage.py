import os
from pathlib import Path
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import TemporaryUploadedFile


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
