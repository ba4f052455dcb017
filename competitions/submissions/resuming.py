"""Uploads that survive a cut. All that is known of one is in the database and in storage, so any host can go on."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO, cast

from django.conf import settings
from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Now
from django.http import HttpRequest, UnreadablePostError
from django.utils import timezone

from competitions import checksums
from competitions.accounts.models import User
from competitions.catalog.disk_storage import DurableStorage
from competitions.catalog.models import Upload
from competitions.catalog.releasing import delete_released
from competitions.catalog.storage import ResumedFile, file_storage, new_location
from competitions.jobs.models import PendingFile
from competitions.submissions.refusals import NotAccepted, refusing_when_full
from evaluation.limits import MEGABYTE

MOST_UPLOADS = 20
# A person's unfinished uploads may add up to this many of the largest programs.
LARGEST_UPLOADS_HELD = 2
IDLE_AFTER = timedelta(minutes=5)
GONE = "This upload has been used, has expired, or is another account's. Send the file again."


def uploads_of(user: User) -> QuerySet[Upload]:
    return Upload.objects.filter(user=user, location__in=PendingFile.objects.filter(is_released=False))


def find(user: User, key: str, **conditions: str) -> Upload:
    """Raises NotAccepted."""
    if key.isalnum() and (upload := uploads_of(user).filter(key=key, **conditions).first()):
        return upload
    raise NotAccepted(GONE, http_status=404)


def described(user: User, *, purpose: str, name: str, size: int, checksum: str, at: datetime) -> Upload:
    """The person's earlier upload of this very file, or else a new and unsaved one."""
    file = {"purpose": purpose, "name": name, "size": size, "stated_checksum": checksum}
    earlier = uploads_of(user).filter(**file).first() if checksum else None
    return earlier or Upload(user=user, key=uuid.uuid4().hex, location=new_location(), started_at=at, **file)


def start(upload: Upload) -> None:
    """Save a new upload. Raises NotAccepted."""
    if upload.size > (most := checksums.MOST_BLOCKS * checksums.BLOCK_BYTES):
        raise NotAccepted(f"No upload can be larger than {most // MEGABYTE:,} MB.", http_status=413)
    with refusing_when_full():
        with transaction.atomic():
            User.objects.select_for_update().get(pk=upload.user_id)
            given_up = _make_room(upload)
            PendingFile.objects.create(key=upload.location)
            upload.save()
        for each in given_up:
            discard(each)
        try:
            upload.multipart_id = file_storage.begin_parts(upload.location, upload.size)
        except BaseException:
            _release(upload)
            raise
        upload.save(update_fields=["multipart_id"])


def _make_room(new: Upload) -> list[Upload]:
    """Release as many of the person's idle uploads as it takes, the longest idle first. Raises NotAccepted."""
    most = LARGEST_UPLOADS_HELD * settings.PROGRAM_CEILINGS["upload_megabytes"]
    active_at = Subquery(PendingFile.objects.filter(key=OuterRef("location")).values("created_at"))
    held, given_up = list(uploads_of(new.user).annotate(active_at=active_at).order_by("-active_at")), []
    while held and (len(held) >= MOST_UPLOADS or new.size + sum(each.size for each in held) > most * MEGABYTE):
        if held[-1].active_at > timezone.now() - IDLE_AFTER:
            reason = f"You may have {MOST_UPLOADS} unfinished uploads, of {most:,} MB in all."
            raise NotAccepted(f"{reason} Let one end, or stop it and wait five minutes.", http_status=429)
        given_up.append(cast(Upload, held.pop()))
        _release(given_up[-1])
    return given_up


def append(upload: Upload, request: HttpRequest, length: int) -> None:
    """Store the whole blocks in the request's body, each as soon as it is in. Raises NotAccepted."""
    end = upload.offset + length
    if end > upload.size:
        raise NotAccepted(f"That is more than the {upload.size:,} bytes that were announced.", http_status=413)
    if end < upload.size and length % checksums.BLOCK_BYTES:
        raise NotAccepted(f"Send a multiple of {checksums.BLOCK_BYTES:,} bytes, or all the rest.", http_status=400)
    while upload.offset < end:
        size = min(checksums.BLOCK_BYTES, end - upload.offset)
        # Set aside first, so that a slow or dead connection holds no lock against the one that replaces it.
        with _refusing_when_lost(upload), TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR) as block:
            checksum = checksums.with_block(upload.checksum, _copied(request, block, size))
            if upload.offset + size == upload.size and upload.stated_checksum not in ("", checksum):
                discard(upload)
                raise NotAccepted("The file changed while it was being sent. Send it again.", http_status=400)
            _store_block(upload, block, size, checksum)


def _copied(request: HttpRequest, target: IO[bytes], size: int) -> Iterator[bytes]:
    while left := size - target.tell():
        try:
            piece = request.read(min(left, MEGABYTE))
        except UnreadablePostError:
            piece = b""
        if not piece:
            raise NotAccepted("The upload broke off.", http_status=400)
        target.write(piece)
        yield piece


def _store_block(upload: Upload, block: IO[bytes], size: int, checksum: str) -> None:
    unchanged = uploads_of(upload.user).filter(pk=upload.pk, offset=upload.offset)
    conflict = NotAccepted("Another request has changed this upload. Ask for its offset.", http_status=409)
    with file_storage.locked(upload.location):
        if not unchanged.exists():
            raise conflict
        block.seek(0)
        upload.part_tags += file_storage.write_part(upload, block)
        upload.offset, upload.checksum = upload.offset + size, checksum
        with transaction.atomic():
            if not unchanged.update(offset=upload.offset, checksum=checksum, part_tags=upload.part_tags):
                raise conflict
            # Housekeeping gives up a pending file a day after this time.
            PendingFile.objects.filter(key=upload.location).update(created_at=Now())


def finished_file(upload: Upload) -> ResumedFile:
    """It is read once, for its SHA-256. From a bucket, that pass also makes the copy that is checked.

    Raises NotAccepted.
    """
    if upload.offset < upload.size:
        raise NotAccepted(f"Only {upload.offset:,} of the upload's {upload.size:,} bytes are in.", http_status=409)
    digest = hashlib.sha256()
    with _refusing_when_lost(upload), ExitStack() as opened:
        file: IO[bytes]
        if isinstance(file_storage, DurableStorage):
            file = opened.enter_context(Path(file_storage.path(upload.location)).open("rb"))
        else:
            file_storage.join_parts(upload)
            file = opened.enter_context(NamedTemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR))
        with file_storage.stream(upload.location) as stream:
            while piece := stream.read(MEGABYTE):
                digest.update(piece)
                if file.writable():
                    file.write(piece)
        file.seek(0)
        opened.pop_all()
    return ResumedFile(file, upload, sha256=digest.hexdigest())


def discard(upload: Upload) -> None:
    _release(upload)
    file_storage.abort_parts(upload)
    delete_released(most=1)


def _release(upload: Upload) -> None:
    PendingFile.objects.filter(key=upload.location).update(is_released=True)


@contextmanager
def _refusing_when_lost(upload: Upload) -> Iterator[None]:
    try:
        with refusing_when_full():
            yield
    except FileNotFoundError as error:
        _release(upload)
        raise NotAccepted(GONE, http_status=404) from error
