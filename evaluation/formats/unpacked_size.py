"""Counts what an upload unpacks to, whatever it is packed in."""

from collections.abc import Callable
from typing import NamedTuple

from evaluation.findings import refuse
from evaluation.limits import MEGABYTE, Limits

# Folders and the files that macOS adds have entries in an archive too.
ENTRIES_A_FILE = 4
SPARE_ENTRIES = 100


class PackedFile(NamedTuple):
    """A file in an archive."""

    name: str
    size: int
    read: Callable[[], bytes]


class UnpackedSize:
    def __init__(self, upload: str = "", limits: Limits | None = None) -> None:
        self.limits = limits or Limits()
        self._upload = upload
        self._files = 0
        self._bytes = 0

    def add(self, size: int, files: int = 0) -> None:
        """Raises Refusal past a limit."""
        self._files += files
        self._bytes += size
        if self._files > self.limits.unpacked_files:
            message = f"holds {self._files:,} files or more; the limit is {self.limits.unpacked_files:,}"
        elif self._bytes > self.limits.unpacked_megabytes * MEGABYTE:
            megabytes, limit = self._bytes / MEGABYTE, self.limits.unpacked_megabytes
            message = f"unpacks to {megabytes:,.1f} MB or more; the limit is {limit:,} MB"
        else:
            return
        refuse(self._upload, "", message)


def check_entries(name: str, entries: int, limits: Limits) -> None:
    """Raises Refusal for an archive with far more entries than it may hold files."""
    if entries > ENTRIES_A_FILE * limits.unpacked_files + SPARE_ENTRIES:
        refuse(name, "", f"holds about {entries:,} files; the limit is {limits.unpacked_files:,}")
