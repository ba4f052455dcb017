"""Measures a whole sandbox from outside, through its own /proc and its writable folders."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from evaluation.limits import MEGABYTE
from evaluation.sandbox.types import Caps, Cause

THREADS = re.compile(rb"^Threads:\s+(\d+)", re.MULTILINE)
# Pages of mapped files are left out: the kernel can drop them.
RESIDENT = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap|VmPTE):\s+(\d+) kB", re.MULTILINE)
PROPORTIONAL = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s+(\d+) kB", re.MULTILINE)
PAGE_TABLES = re.compile(rb"^VmPTE:\s+(\d+) kB", re.MULTILINE)


class UsageMonitor:
    """Made just before the command starts, so that what the setup uses (Wine's services) is not charged to it."""

    def __init__(self, proc: Path, writable: Sequence[Path], caps: Caps, *, has_memory_files: bool = False) -> None:
        self._proc = proc
        self._has_memory_files = has_memory_files
        self._writable = writable
        statuses = self._statuses()
        written_bytes, written_files = self._written()
        # The setup's shell becomes the command, and bubblewrap's own process is hidden: the two cancel out.
        self.most_threads = _threads(statuses) + caps.processes
        self._most_memory = _proportional_memory(statuses) + caps.memory_megabytes * MEGABYTE
        self._most_bytes = written_bytes + caps.disk_megabytes * MEGABYTE
        self._most_files = written_files + caps.disk_files
        self._was_over_memory = False

    def cap_passed(self) -> Cause | None:
        statuses = self._statuses()
        if _threads(statuses) >= self.most_threads:
            return Cause.PROCESSES
        # Resident sizes are quick to read, but count twice what forked processes share.
        resident = sum(_bytes(RESIDENT, status) for status in statuses.values())
        is_over = resident > self._most_memory and _proportional_memory(statuses) > self._most_memory
        is_over |= self._has_memory_files and _memory_files(statuses) > self._most_memory
        # Twice in a row, since a child shows all of its parent's memory between vfork and exec.
        if is_over and self._was_over_memory:
            return Cause.MEMORY
        self._was_over_memory = is_over
        return self.disk_cap_passed()

    def disk_cap_passed(self) -> Cause | None:
        written_bytes, written_files = self._written()
        return Cause.DISK if written_bytes > self._most_bytes or written_files > self._most_files else None

    def _written(self) -> tuple[int, int]:
        systems = [os.statvfs(folder) for folder in self._writable]
        size = sum((system.f_blocks - system.f_bfree) * system.f_frsize for system in systems)
        return size, sum(system.f_files - system.f_ffree for system in systems)

    def _statuses(self) -> dict[Path, bytes]:
        """The status of one live thread of each process: a first thread that has ended shows no memory."""
        statuses = {}
        for process in self._proc.iterdir():
            if process.name.isdigit():
                with suppress(OSError):
                    thread, status = _live_thread(process)
                    statuses[thread] = status
        return statuses


def _live_thread(process: Path) -> tuple[Path, bytes]:
    status = (process / "status").read_bytes()
    if not RESIDENT.search(status):
        for thread in (process / "task").iterdir():
            with suppress(OSError):
                if RESIDENT.search(own := (thread / "status").read_bytes()):
                    return thread, own
    return process, status


def _threads(statuses: dict[Path, bytes]) -> int:
    return sum(int(count) for status in statuses.values() for count in THREADS.findall(status))


def _proportional_memory(statuses: dict[Path, bytes]) -> int:
    total = 0
    for thread, status in statuses.items():
        try:
            total += _bytes(PROPORTIONAL, (thread / "smaps_rollup").read_bytes()) + _bytes(PAGE_TABLES, status)
        except OSError:
            total += _bytes(RESIDENT, status)
    return total


def _memory_files(statuses: dict[Path, bytes]) -> int:
    """The bytes in open files from memfd_create, which no process's size includes until they are mapped."""
    sizes = {}
    for thread in statuses:
        with suppress(OSError):
            for descriptor in (thread / "fd").iterdir():
                with suppress(OSError):
                    if str(descriptor.readlink()).startswith("/memfd:"):
                        status = descriptor.stat()
                        sizes[status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())


def _bytes(fields: re.Pattern[bytes], text: bytes) -> int:
    return 1024 * sum(map(int, fields.findall(text)))
