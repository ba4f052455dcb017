"""Caches for what is derived from a competition. Its next change outdates them."""

import fcntl
import hashlib
from collections.abc import Callable, Mapping
from typing import IO, TypeVar

from django.conf import settings
from django.core.cache import caches

from competitions.catalog.host_cache import cached_file
from competitions.catalog.models import Competition
from competitions.catalog.prepared import RELEASE

KeptT = TypeVar("KeptT")


def cached(
    competition: Competition, key: tuple[object, ...], make: Callable[[], KeptT], *, seconds: int = 300
) -> KeptT:
    """The key must hold all that `make` depends on besides the database, such as the reader's rights and the time."""
    digest = _digest(competition.revision, key)
    kept: KeptT = caches["boards"].get_or_set(digest, make, seconds)  # type: ignore[assignment]
    return kept


def cached_latest(competition: Competition, view: tuple[object, ...], key: object, make: Callable[[], KeptT]) -> KeptT:
    """As `cached`, for what is large: a new revision or key replaces the view's earlier value."""
    name, current = _digest(view), _digest(competition.revision, key)
    kept: KeptT
    made_for, kept = caches["boards"].get(name, (None, None))
    if made_for != current:
        kept = make()
        caches["boards"].set(name, (current, kept))
    return kept


def cached_each(
    keys: Mapping[Competition, object],
    make: Callable[[set[Competition]], dict[Competition, KeptT]],
    *,
    seconds: int = 3600,
) -> dict[Competition, KeptT]:
    """As `cached`, for many competitions. One call of `make` gives all that are missing."""
    digests = {competition: _digest(competition.revision, key) for competition, key in keys.items()}
    kept = caches["boards"].get_many(digests.values())
    made = make({competition for competition, digest in digests.items() if digest not in kept})
    caches["boards"].set_many({digests[competition]: value for competition, value in made.items()}, seconds)
    return {competition: kept[digest] for competition, digest in digests.items() if digest in kept} | made


def cached_download(
    competition: Competition, view: tuple[object, ...], key: object, write: Callable[[IO[bytes]], object]
) -> IO[bytes]:
    """An export, cached on disk and returned open. A new revision or key replaces the view's earlier file.

    One request writes the file while the others wait, so disk use does not grow with the number of readers.
    """
    prefix = f"download-{_digest(view)}"
    current = f"{prefix}-{_digest(competition.revision, RELEASE, key)}"
    with (settings.CACHE_FOLDER / f"{prefix}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for path in settings.CACHE_FOLDER.glob(f"{prefix}-*"):
            if path.name != current:
                path.unlink(missing_ok=True)
        return cached_file(current, write).open("rb")


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
