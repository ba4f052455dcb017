from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.uploadedfile import TemporaryUploadedFile

from competitions.submissions.refusals import refusing_when_full
from evaluation.formats.files import Source


@contextmanager
def temporary_sources(files: Sequence["File[Any]"], *, encoding: str = "") -> Iterator[list[Source]]:
    """Uploads as files on disk, for the scoring library to read before they are stored. Raises NotAccepted."""
    with refusing_when_full(), TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
        paths = [_on_disk(file, Path(folder, str(index))) for index, file in enumerate(files)]
        yield [Source(file.name or "file", path, encoding) for file, path in zip(files, paths, strict=True)]


def _on_disk(file: "File[Any]", copy: Path) -> Path:
    if isinstance(file, TemporaryUploadedFile):
        return Path(file.temporary_file_path())
    with copy.open("wb") as target:
        target.writelines(file.chunks())
    return copy
