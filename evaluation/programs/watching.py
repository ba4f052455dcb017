"""Has the kernel tell whether a program opened its inputs. One that did not has nothing to say about them."""

import ctypes
import os
import select
from collections.abc import Sequence
from pathlib import Path

# From inotify(7). One event is enough, and the rest would cost the program time.
IN_OPEN = 0x20
IN_ONESHOT = 0x80000000


class OpenWatch:
    """Sees anything in the folders being listed or opened, through any mount.

    It does not see `stat`, so the folder's secret files must have names that cannot be guessed. Where the kernel
    refuses a watch, the folders count as opened.
    """

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._descriptor = -1
        self._is_watching = False
        self.was_opened = True

    def start(self) -> None:
        libc, mask = ctypes.CDLL(None), ctypes.c_uint32(IN_OPEN | IN_ONESHOT)
        self._descriptor = libc.inotify_init1(os.O_CLOEXEC)
        # All are found first, since finding them opens them.
        inner = [path for folder in self._folders for path in folder.glob("*/**/")]
        watches = [libc.inotify_add_watch(self._descriptor, bytes(path), mask) for path in (*self._folders, *inner)]
        self._is_watching = min(watches, default=-1) >= 0

    def close(self) -> None:
        if self._descriptor >= 0:
            events = select.poll()
            events.register(self._descriptor, select.POLLIN)
            self.was_opened = bool(events.poll(0)) or not self._is_watching
            os.close(self._descriptor)
