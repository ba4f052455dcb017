"""Views that download a submission's files, receipt, log and output. The API calls them too."""

import io
import zipfile
from collections import Counter
from tempfile import TemporaryFile
from typing import IO

import msgspec
from django.conf import settings
from django.http import FileResponse, Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils.cache import add_never_cache_headers
from django.views.decorators.http import require_safe

from competitions.catalog.models import StoredFile
from competitions.catalog.serving import BLOCK_BYTES
from competitions.catalog.storage import stored_chunks, stream_stored
from competitions.participants.access import is_output_secret
from competitions.submissions.kinds import kind_of
from competitions.submissions.lookups import managed_or_404
from competitions.submissions.models import ProgramRun
from competitions.submissions.reports import receipt_of


def attachment(content: IO[bytes], name: str) -> FileResponse:
    """A browser saves it, and never shows it as a page of this site."""
    if content.seekable():
        content.seek(0)
    response = FileResponse(content, as_attachment=True, filename=name, content_type="application/octet-stream")
    add_never_cache_headers(response)
    return response


def stored_attachment(file: StoredFile, name: str) -> FileResponse:
    """It is unpacked as it is sent, so a slow download takes no room on this host."""
    response = attachment(stream_stored(file), name)
    response.block_size = BLOCK_BYTES
    response["Content-Length"] = file.size
    return response


@require_safe
def files(request: HttpRequest, submission: int) -> FileResponse:
    """The one file as it came, or a zip of several."""
    _, found = managed_or_404(request.user, submission=submission)
    uploaded = list(found.files.all())
    if len(uploaded) == 1:
        return stored_attachment(uploaded[0], uploaded[0].name)
    uses = Counter(file.name for file in uploaded)
    packed = TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR)  # noqa: SIM115 (the response closes it)
    with zipfile.ZipFile(packed, "w") as archive:
        for number, file in enumerate(uploaded, start=1):
            name = file.name if uses[file.name] == 1 else f"{number}/{file.name}"
            with archive.open(name, "w", force_zip64=True) as target:
                target.writelines(stored_chunks(file))
    return attachment(packed, f"submission-{submission}.zip")


@require_safe
def receipt(request: HttpRequest, submission: int) -> FileResponse:
    _, found = managed_or_404(request.user, submission=submission)
    document = msgspec.json.format(msgspec.json.encode(receipt_of(found)))
    return attachment(io.BytesIO(document + b"\n"), f"receipt-{submission}.json")


@require_safe
def log(request: HttpRequest, submission: int) -> FileResponse:
    return attachment(io.BytesIO(_ended_run_or_404(request, submission).log.encode()), f"log-{submission}.txt")


@require_safe
def output(request: HttpRequest, submission: int) -> FileResponse:
    archive = get_object_or_404(_ended_run_or_404(request, submission).output.all())
    return stored_attachment(archive, f"output-{submission}.zip")


def _ended_run_or_404(request: HttpRequest, submission: int) -> ProgramRun:
    viewer, found = managed_or_404(request.user, submission=submission)
    run = kind_of(found).run
    if not (run and run.cause) or is_output_secret(viewer, found):
        raise Http404
    return run
