"""Clearing away what killed processes and time leave behind."""

from django.contrib.sessions.backends.db import SessionStore

from competitions.catalog.host_cache import tidy_host
from competitions.catalog.reclaiming import abort_abandoned_uploads, delete_released, release_abandoned


def keep_house() -> None:
    tidy_host()
    SessionStore.clear_expired()
    release_abandoned()
    # These come last, since the file storage may be out of reach.
    delete_released()
    abort_abandoned_uploads()
