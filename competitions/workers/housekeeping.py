"""Clearing away what killed processes and time leave behind."""

from datetime import timedelta

from django.contrib.sessions.backends.db import SessionStore
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models.functions import Now

from competitions.catalog.host_cache import tidy_host
from competitions.catalog.models import StoredFile
from competitions.jobs.models import PendingFile

ABANDONED_AFTER = timedelta(hours=24)


def keep_house() -> None:
    tidy_host()
    SessionStore.clear_expired()
    abandoned = PendingFile.objects.filter(created_at__lt=Now() - ABANDONED_AFTER)
    for key in abandoned.values_list("key", flat=True):
        _delete_abandoned(key)


def _delete_abandoned(key: str) -> None:
    with transaction.atomic():
        # Whoever deletes this row owns the file, so a writer that wakes now cannot go on to refer to it.
        is_ours, _ = PendingFile.objects.filter(key=key).delete()
        if is_ours and not StoredFile.objects.filter(key=key).exists():
            default_storage.delete(key)
