"""Large folders that are made once for each host, shared by its workers, and removed when room is needed."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evaluation.limits import MEGABYTE
from evaluation.sandbox.folders import locked, staging_folder
from evaluation.stopping import raise_if_stopped

CONTENT, MEGABYTES = "content", "megabytes"
POLL_SECONDS = 0.1


@dataclass(frozen=True)
class FolderCache:
    """It keeps to `megabytes`, and to half of the room on its disk. The least recently used go, unless in use."""

    folder: Path
    megabytes: int

    @classmethod
    def of_host(cls, cache: Path) -> Self:
        """The one for images and packages, within the host's cache folder."""
        return cls(cache / "environments", int(os.environ.get("RUBRIC_ENVIRONMENT_CACHE_MEGABYTES") or 102_400))

    @contextmanager
    def opened(self, key: str, fill: Callable[[Path], int]) -> Iterator[Path]:
        """`fill` makes the folder that it is given, if need be, and returns its size in MB.

        The folder appears whole or not at all. No uploader may be able to choose the `key` of other content.
        """
        entry = self.folder / f"entry-{key}"
        with ExitStack() as stack:
            while not self._hold(entry, stack):
                self._add(entry, fill)
            os.utime(entry)
            self._evict()
            yield entry / CONTENT

    def _hold(self, entry: Path, stack: ExitStack) -> bool:
        try:
            descriptor = stack.enter_context(locked(entry, shared=True, wait=True))
            # It may have been evicted while this waited for the lock.
            return os.path.samestat(os.fstat(descriptor), entry.stat())
        except FileNotFoundError:
            return False

    def _add(self, entry: Path, fill: Callable[[Path], int]) -> None:
        """One at a time, so that two workers do not make the same folder, or take each other's files for their own."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._turn(), staging_folder(self.folder) as staging:
            if not entry.exists():
                self._evict()
                draft = staging / "draft"
                draft.mkdir()
                draft.chmod(0o755)
                (draft / MEGABYTES).write_text(str(fill(draft / CONTENT)))
                # Or a power cut could leave a whole entry with empty files.
                os.sync()
                draft.rename(entry)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Another worker may take many minutes, and this one's job can be stopped meanwhile."""
        with ExitStack() as stack:
            while True:
                with suppress(BlockingIOError):
                    stack.enter_context(locked(self.folder))
                    break
                raise_if_stopped()
                time.sleep(POLL_SECONDS)
            yield

    def _evict(self) -> None:
        entries = []
        for entry in self.folder.glob("entry-*"):
            with suppress(FileNotFoundError):
                entries.append((entry.stat().st_mtime, int((entry / MEGABYTES).read_text()), entry))
        held = sum(size for _, size, _ in entries)
        room = held + shutil.disk_usage(self.folder).free // MEGABYTE
        excess = held - min(self.megabytes, room // 2)
        for _, size, entry in sorted(entries):
            if excess <= 0:
                break
            with suppress(BlockingIOError, FileNotFoundError), staging_folder(self.folder) as staging, locked(entry):
                # It is moved away first, since a worker may be killed halfway through removing it.
                entry.rename(staging / "evicted")
                excess -= size
