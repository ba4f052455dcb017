"""Looks into an uploaded program without running it, so that one that cannot run here costs nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.uploadedfile import TemporaryUploadedFile

from competitions.catalog.models import Phase
from competitions.submissions.programs.conventions import calls_of
from competitions.submissions.refusals import NotAccepted, refusing_when_full
from evaluation.findings import Refusal
from evaluation.formats.files import Source
from evaluation.limits import Limits
from evaluation.options import parse
from evaluation.programs.inspection import inspect_program

NO_SAMPLES = "This task's scorer names no images, so there is nothing to run a program on."


def check_program(phase: Phase, files: Sequence["File[Any]"]) -> None:
    """Raises NotAccepted."""
    task, setup = phase.task, phase.active_setup
    if not (setup and setup.sample_count):
        raise NotAccepted(NO_SAMPLES, http_status=400)
    if len(files) > 1:
        raise NotAccepted("A program is one file. Put it and its models in one zip.", http_status=400)
    calls, limits = calls_of(task, setup), parse(Limits, task.limits)
    try:
        with refusing_when_full(), _on_disk(files[0]) as path:
            inspect_program(Source(files[0].name or "file", path), calls, limits, wine32=settings.PROGRAM_WINE32)
    except Refusal as refusal:
        raise NotAccepted(" ".join(f"{problem}." for problem in refusal.problems), http_status=400) from refusal


@contextmanager
def _on_disk(file: "File[Any]") -> Iterator[Path]:
    if isinstance(file, TemporaryUploadedFile):
        yield Path(file.temporary_file_path())
        return
    with NamedTemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as copy:
        copy.writelines(file.chunks())
        copy.flush()
        yield Path(copy.name)
