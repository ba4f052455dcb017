"""Resumable uploads over HTTP: tus 1.0 (https://tus.io), with its extensions for creation and termination.

Pages and the API share these views. A form then names the finished upload in place of a file.
"""

import re
from base64 import b64decode
from collections.abc import Callable
from functools import wraps
from pathlib import PureWindowsPath
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_http_methods, require_POST

from competitions.accounts.models import User
from competitions.catalog.models import Upload
from competitions.submissions import resuming
from competitions.submissions.middleware import declared_length, start_time
from competitions.submissions.refusals import NotAccepted

VERSION = "1.0.0"
HEADERS = {"Tus-Resumable": VERSION, "Tus-Version": VERSION, "Cache-Control": "no-store"}
CONTENT_TYPE = "application/offset+octet-stream"
ADMIN = "admin"
FIELD_PREFIX = "upload."

View = Callable[..., HttpResponse]


def tus_view(view: View) -> View:
    @wraps(view)
    def answer(request: HttpRequest, *arguments: Any, **named: Any) -> HttpResponse:
        try:
            if request.headers.get("Tus-Resumable") != VERSION:
                raise NotAccepted(f'Send the header "Tus-Resumable: {VERSION}".', http_status=412)
            response = view(request, *arguments, **named)
        except NotAccepted as refusal:
            response = JsonResponse({"detail": str(refusal)}, status=refusal.status_code)
        for name, value in HEADERS.items():
            response[name] = value
        return response

    return answer


def announced(request: HttpRequest, purpose: str) -> Upload:
    """The upload that a request asks to start, which may be under way already. Raises NotAccepted."""
    pairs = (pair.strip().partition(" ") for pair in request.headers.get("Upload-Metadata", "").split(","))
    try:
        metadata = {key: b64decode(value, validate=True).decode() for key, _, value in pairs}
    except ValueError as error:
        raise NotAccepted("Each value in Upload-Metadata must be UTF-8 in Base64.", http_status=400) from error
    # A Windows path splits at both kinds of slash.
    name = "".join(filter(str.isprintable, PureWindowsPath(metadata.get("filename", "")).name))
    checksum, size = metadata.get("checksum", ""), _number(request, "Upload-Length")
    if name in ("", ".", "..") or not re.fullmatch("([0-9a-f]{64})?", checksum):
        raise NotAccepted("Upload-Metadata needs a filename, and a checksum has 64 hex digits.", http_status=400)
    if not size:
        raise NotAccepted("The file is empty.", http_status=400)
    user = sender(request)
    return resuming.described(user, purpose=purpose, name=name, size=size, checksum=checksum, at=start_time(request))


def created(upload: Upload, *, route: str) -> HttpResponse:
    """For an upload that has been admitted. Raises NotAccepted."""
    if not upload.pk:
        resuming.start(upload)
    return HttpResponse(status=201, headers={"Location": reverse(route, args=[upload.key])})


@tus_view
def transfer(request: HttpRequest, upload: str) -> HttpResponse:
    found = resuming.find(sender(request), upload)
    if request.method == "DELETE":
        resuming.discard(found)
        return HttpResponse(status=204)
    if request.method == "HEAD":
        return HttpResponse(headers={"Upload-Offset": found.offset, "Upload-Length": found.size})
    if request.content_type != CONTENT_TYPE:
        raise NotAccepted(f"The Content-Type must be {CONTENT_TYPE}.", http_status=415)
    if _number(request, "Upload-Offset") != found.offset:
        raise NotAccepted(f"The upload goes on at byte {found.offset}.", http_status=409)
    resuming.append(found, request, required_length(request))
    return HttpResponse(status=204, headers={"Upload-Offset": found.offset})


# The exemption only gets a large body past RefuseEarly. The token is asked for all the same, in a header.
transfer_page = csrf_exempt(require_http_methods(["HEAD", "PATCH", "DELETE"])(csrf_protect(transfer)))


@require_POST
@tus_view
def start_for_admin(request: HttpRequest) -> HttpResponse:
    if not request.user.is_staff:
        raise PermissionDenied
    return created(announced(request, ADMIN), route="upload")


def attach_uploads(request: HttpRequest) -> None:
    """Put the upload that a field `upload.NAME` names into request.FILES, as NAME. Raises NotAccepted."""
    for field in request.POST:
        if field.startswith(FIELD_PREFIX):
            upload = resuming.find(sender(request), str(request.POST[field]), purpose=ADMIN)
            request.FILES.appendlist(field.removeprefix(FIELD_PREFIX), resuming.finished_file(upload))


def required_length(request: HttpRequest) -> int:
    length = declared_length(request)
    if length is None:
        raise NotAccepted("An upload needs a Content-Length header.", http_status=411)
    return length


def _number(request: HttpRequest, header: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", value := request.headers.get(header, "")):
        raise NotAccepted(f"The header {header} must give a number of bytes.", http_status=400)
    return int(value)


def sender(request: HttpRequest) -> User:
    if not request.user.is_authenticated:
        raise NotAccepted("Sign in before you upload.", http_status=403)
    return request.user
