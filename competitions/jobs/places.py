"""A worker has one process more than it has places, and only an upload is scored without a place.

So an upload never waits for intervals, audits or rescorings, however long they take.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager


class Places:
    """Shared by the processes that are forked from the one that made it.

    Each is a lock on one byte of a file. Unlike a semaphore's, it is freed when its holder is killed.
    """

    def __init__(self, count: int) -> None:
        self._count = count
        self._file = os.memfd_create("places")

    @contextmanager
    def taking(self) -> Iterator[bool]:
        """Whether one was free."""
        try:
            yield any(map(self._take, range(self._count)))
        finally:
            fcntl.lockf(self._file, fcntl.LOCK_UN)

    def _take(self, place: int) -> bool:
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, place)
        except BlockingIOError:
            return False
        return True
