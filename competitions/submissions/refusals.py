import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import OperationalError
from ninja.errors import HttpError

from competitions.catalog.storage import NoLongerPending
from competitions.jobs.isolation import Outage

logger = logging.getLogger(__name__)
# SQLite's SQLITE_FULL, and Postgres's disk_full.
SQLITE_FULL = 13
POSTGRES_FULL = "53100"


class NotAccepted(HttpError):
    """The text tells the participant why. Nothing was stored, and no quota was spent."""

    def __init__(self, reason: str, *, http_status: int) -> None:
        super().__init__(http_status, reason)


@contextmanager
def refusing_when_full() -> Iterator[None]:
    try:
        yield
    except NoLongerPending as error:
        raise NotAccepted("This upload has been submitted already, or has expired.", http_status=409) from error
    except Outage as error:
        logger.error("An upload was refused: %s", error)
        reason = "The server cannot reach its file storage. The upload cost no quota. Try again in a few minutes."
        raise NotAccepted(reason, http_status=503) from error
    except (OSError, OperationalError) as error:
        if not _is_full_disk(error):
            raise
        logger.error("An upload was refused, because the disk is full: %s", error)
        reason = "The server has no room for the upload. It cost no quota. Tell the organizers, and try again later."
        raise NotAccepted(reason, http_status=507) from error


def _is_full_disk(error: OSError | OperationalError) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    cause = error.__cause__
    return getattr(cause, "sqlite_errorcode", None) == SQLITE_FULL or getattr(cause, "pgcode", None) == POSTGRES_FULL
