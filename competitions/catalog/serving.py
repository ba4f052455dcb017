"""Sending a file as a download. Callers decide who may have it."""

import re
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from pathlib import Path, PureWindowsPath
from typing import IO

from django.http import FileResponse, HttpRequest

from competitions.catalog.disk_storage import stream_path
from competitions.catalog.models import StoredFile
from competitions.catalog.storage import stream_stored

# What browsers, curl and wget send to resume. HTTP lets a server answer any other range with the whole file.
RESUME = re.compile(r"bytes=([0-9]{1,18})-")
BLOCK_BYTES = 2**18


def attachment(file: StoredFile, request: HttpRequest | None = None, *, name: str = "") -> FileResponse:
    """With the request, an interrupted download can resume."""
    return _respond(partial(stream_stored, file), request, name=name or file.name, size=file.size, version=file.sha256)


def path_attachment(path: Path, request: HttpRequest) -> FileResponse:
    status = path.stat()
    version = f"{status.st_mtime_ns}-{status.st_size}"
    return _respond(partial(stream_path, path), request, name=path.name, size=status.st_size, version=version)


def _respond(
    open_at: Callable[[int], IO[bytes]], request: HttpRequest | None, *, name: str, size: int, version: str
) -> FileResponse:
    etag = f'"{version}"'
    start = _resume_point(request, etag) if request else 0
    if start and start >= size:
        return FileResponse(
            [], status=HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, headers={"Content-Range": f"bytes */{size}"}
        )
    response = FileResponse(
        open_at(start),
        as_attachment=True,
        filename=_plain_name(name),
        content_type="application/octet-stream",
        headers={"Accept-Ranges": "bytes", "ETag": etag, "Cache-Control": "private, no-cache"},
    )
    response.block_size = BLOCK_BYTES
    response["Content-Length"] = size - start
    if start:
        response.status_code = HTTPStatus.PARTIAL_CONTENT
        response["Content-Range"] = f"bytes {start}-{size - 1}/{size}"
    return response


def _resume_point(request: HttpRequest, etag: str) -> int:
    resume = RESUME.fullmatch(request.headers.get("Range", ""))
    is_same_file = request.headers.get("If-Range", etag) == etag
    return int(resume[1]) if resume and is_same_file else 0


def _plain_name(name: str) -> str:
    # A Windows path splits at both kinds of slash.
    return "".join(filter(str.isprintable, PureWindowsPath(name).name)) or "file"
