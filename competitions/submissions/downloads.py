"""Handing back an upload and its receipt. The caller has asked `access`."""

import io
import zipfile
from collections import Counter
from tempfile import TemporaryFile
from typing import IO

import msgspec
from django.conf import settings
from django.http import FileResponse
from django.utils.cache import add_never_cache_headers

from competitions.catalog.models import StoredFile
from competitions.catalog.serving import BLOCK_BYTES
from competitions.catalog.storage import stored_chunks, stream_stored
from competitions.submissions.models import Submission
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


def upload_download(submission: Submission) -> FileResponse:
    """The one file as it came, or a zip of several."""
    files = list(submission.files.all())
    if len(files) == 1:
        return stored_attachment(files[0], files[0].name)
    uses = Counter(file.name for file in files)
    packed = TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR)  # noqa: SIM115 (the response closes it)
    with zipfile.ZipFile(packed, "w") as archive:
        for number, file in enumerate(files, start=1):
            name = file.name if uses[file.name] == 1 else f"{number}/{file.name}"
            with archive.open(name, "w", force_zip64=True) as target:
                target.writelines(stored_chunks(file))
    return attachment(packed, f"submission-{submission.pk}.zip")


def receipt_download(submission: Submission) -> FileResponse:
    document = msgspec.json.format(msgspec.json.encode(receipt_of(submission)))
    return attachment(io.BytesIO(document + b"\n"), f"receipt-{submission.pk}.json")
