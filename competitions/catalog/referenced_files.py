"""Finds the file that a FileReference in a stored truth or result stands for, in the upload that it came with."""

import os
from collections.abc import Sequence
from threading import Condition

from cachetools import TTLCache, cached
from django.conf import settings

from competitions.catalog.models import StoredFile
from competitions.catalog.storage import cached_source
from evaluation import pipeline
from evaluation.findings import Findings
from evaluation.formats.files import InputFile
from evaluation.protocol import AnyProtocol, Part

OPEN_UPLOADS = 16


def _key(protocol: AnyProtocol, parts: Sequence[Part], upload: Sequence[StoredFile]) -> tuple[object, ...]:
    # A forked process must not share an open zip's position with its parent.
    return os.getpid(), *parts, *(file.key for file in upload)


# The host's cache keeps a file for at least this long after it was asked for.
@cached(TTLCache(OPEN_UPLOADS, ttl=settings.SCORING_SECONDS), key=_key, condition=Condition())
def files_by_name(protocol: AnyProtocol, parts: Sequence[Part], upload: Sequence[StoredFile]) -> dict[str, InputFile]:
    """None of them is read yet. It needs no database."""
    with pipeline.open_parts(protocol, parts, list(map(cached_source, upload)), Findings()) as files:
        return {file.name: file for file in files}
