"""This host's copies of stored files and of what is derived from them. Any of it can be made again."""

import os
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from tempfile import NamedTemporaryFile
from typing import IO

from django.conf import settings

from evaluation.limits import MEGABYTE

DRAFT_PREFIX = "draft-"
TIDY_SECONDS = 60
ABANDONED_SECONDS = 24 * 3600
UNUSED_SECONDS = 7 * 24 * 3600


def cached_file(name: str, write: Callable[[IO[bytes]], object]) -> Path:
    """A file in the cache, which `write` fills if it is not there. It appears whole or not at all."""
    path: Path = settings.CACHE_FOLDER / name
    try:
        # The time of its last use, which many file systems do not keep.
        os.utime(path)
    except FileNotFoundError:
        tidy_host()
        with NamedTemporaryFile(dir=settings.CACHE_FOLDER, prefix=DRAFT_PREFIX) as draft:
            write(draft)
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path


def tidy_host() -> None:
    """Clear this host's stale files, at most once a minute. Writers call it, as the scheduler runs on one host only."""
    stamp: Path = settings.DATA_FOLDER / "tidied"
    with suppress(FileNotFoundError):
        if abs(time.time() - stamp.stat().st_mtime) < TIDY_SECONDS:
            return
    # A full disk is no reason to stop here.
    with suppress(OSError):
        stamp.touch()
    _remove_abandoned([*settings.FILE_UPLOAD_TEMP_DIR.iterdir(), *settings.CACHE_FOLDER.glob(f"{DRAFT_PREFIX}*")])
    _shrink_cache()


def _remove_abandoned(drafts: Iterable[Path]) -> None:
    for path, status in _with_status(drafts):
        if status.st_mtime > time.time() - ABANDONED_SECONDS:
            continue
        if S_ISDIR(status.st_mode):
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


def _shrink_cache() -> None:
    """The least recently used go first, and those long unused in any case, such as a superseded setup's truth.

    Folders and their locks are the sandbox's, and stay.
    """
    entries = _with_status(path for path in settings.CACHE_FOLDER.iterdir() if path.suffix != ".lock")
    files = [(path, status) for path, status in entries if S_ISREG(status.st_mode)]
    excess = sum(status.st_size for _, status in files) - settings.CACHE_MEGABYTES * MEGABYTE
    # A scorer that is still running may yet open these.
    in_use_since = time.time() - settings.SCORING_SECONDS - TIDY_SECONDS
    for path, status in sorted(files, key=lambda entry: entry[1].st_mtime):
        if status.st_mtime > (in_use_since if excess > 0 else time.time() - UNUSED_SECONDS):
            break
        path.unlink(missing_ok=True)
        excess -= status.st_size


def _with_status(paths: Iterable[Path]) -> list[tuple[Path, os.stat_result]]:
    found = []
    for path in paths:
        with suppress(FileNotFoundError):
            found.append((path, path.lstat()))
    return found
