"""Keeping what is drawn from a competition until its next change."""

import hashlib
from collections.abc import Callable
from typing import TypeVar

from django.core.cache import caches

from competitions.catalog.models import Competition

KeptT = TypeVar("KeptT")


def cached(
    competition: Competition, key: tuple[object, ...], make: Callable[[], KeptT], *, seconds: int = 300
) -> KeptT:
    """The key must hold all that `make` depends on besides the database: the sight, and whatever the clock decides."""
    digest = hashlib.sha256(repr((competition.revision, key)).encode()).hexdigest()
    kept: KeptT = caches["boards"].get_or_set(digest, make, seconds)  # type: ignore[assignment]
    return kept
