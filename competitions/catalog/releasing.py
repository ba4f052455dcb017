"""Releasing stored content, and deleting it once no file refers to it."""

from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, cast

from django.core.files.storage import FileSystemStorage, default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from competitions.catalog.models import StoredFile, Upload
from competitions.jobs.models import PendingFile

if TYPE_CHECKING:
    from competitions.catalog.bucket_storage import BucketStorage

ABANDONED_AFTER = timedelta(hours=24)


def release(locations: Iterable[str]) -> None:
    """Call it in the transaction in which files give up these locations."""
    rows = [PendingFile(key=location, is_released=True) for location in sorted(set(locations)) if location]
    # The update locks a row that is there already, so `delete_released` waits to see this transaction's changes.
    PendingFile.objects.bulk_create(rows, update_conflicts=True, unique_fields=["key"], update_fields=["is_released"])


@transaction.atomic
def delete_files(files: QuerySet[StoredFile]) -> None:
    locations = list(files.values_list("location", flat=True))
    release(locations)
    files.delete()
    transaction.on_commit(lambda: delete_released(most=len(locations)), robust=True)


@transaction.atomic
def remove_content(files: QuerySet[StoredFile]) -> None:
    """The files' names, sizes and digests stay on record."""
    release(files.values_list("location", flat=True))
    files.update(location="")


def release_abandoned() -> None:
    """Release files whose upload began long ago and never finished. If it wakes up after all, it fails."""
    PendingFile.objects.filter(created_at__lt=Now() - ABANDONED_AFTER).update(is_released=True)
    Upload.objects.exclude(location__in=PendingFile.objects.filter(is_released=False)).delete()


def abort_abandoned_uploads() -> None:
    if not isinstance(default_storage, FileSystemStorage):
        cast("BucketStorage", default_storage).abort_uploads(begun_before=timezone.now() - ABANDONED_AFTER)


def delete_released(*, most: int | None = None) -> None:
    """The newest first. Each step can be cut off, and is then done again."""
    released = PendingFile.objects.filter(is_released=True).order_by("-created_at")
    for location in released.values_list("key", flat=True)[:most]:
        if _is_unused(location):
            # Outside the transaction, which on SQLite holds up every writer.
            default_storage.delete(location)
            PendingFile.objects.filter(key=location).delete()


@transaction.atomic
def _is_unused(location: str) -> bool:
    """False if a file still refers to the location. It then leaves the list, until that file releases it too."""
    pending = PendingFile.objects.select_for_update().filter(key=location).first()
    if pending and StoredFile.objects.filter(location=location).exists():
        pending.delete()
        return False
    return pending is not None
