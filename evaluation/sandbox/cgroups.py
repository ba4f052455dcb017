"""Caps that the kernel enforces, where the host lets us make control groups (version 1 or 2)."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from evaluation.sandbox.folders import run_folder
from evaluation.sandbox.types import Cause

ROOT = Path("/sys/fs/cgroup")
# The files that a group has depend on the version and on its controllers.
EVENTS = (
    ("memory.events", "oom_kill", Cause.MEMORY),
    ("memory.oom_control", "oom_kill", Cause.MEMORY),
    ("pids.events", "max", Cause.PROCESSES),
)


@dataclass(frozen=True)
class ControlGroups:
    """One run's groups. There may be none."""

    folders: list[Path]

    def add_process(self, pid: int) -> None:
        for folder in self.folders:
            # Version 2 may let a user make a group and yet refuse the move. UsageMonitor still caps the run then.
            with suppress(PermissionError):
                (folder / "cgroup.procs").write_text(str(pid))

    def cap_memory(self, size: int) -> None:
        self._set("memory.max", size)
        self._set("memory.swap.max", 0)
        self._set("memory.limit_in_bytes", size)
        self._set("memory.memsw.limit_in_bytes", size)

    def cap_processes(self, count: int) -> None:
        self._set("pids.max", count)

    def cap_passed(self) -> Cause | None:
        for name, event, cause in EVENTS:
            for file in self._files(name):
                counts = dict(line.split() for line in file.read_text().splitlines())
                if int(counts.get(event, 0)):
                    return cause
        return None

    def _set(self, name: str, value: int) -> None:
        for file in self._files(name):
            file.write_text(str(value))

    def _files(self, name: str) -> list[Path]:
        return [folder / name for folder in self.folders if (folder / name).exists()]


@contextmanager
def control_groups() -> Iterator[ControlGroups]:
    """New groups under the one that RUBRIC_CGROUP names (`off` for none), or else under this process's own."""
    with ExitStack() as stack:
        folders = []
        for parent in _parents():
            with suppress(OSError):
                _enable_controllers(parent)
                folders.append(stack.enter_context(run_folder(parent, Path.rmdir)))
        yield ControlGroups(folders)


def _parents() -> list[Path]:
    named = os.environ.get("RUBRIC_CGROUP", "")
    if named:
        candidates = [] if named == "off" else [Path(named)]
    else:
        memberships = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
        candidates = [ROOT / kind / path.lstrip("/") for _, kind, path in memberships if kind in ("", "memory", "pids")]
    return [folder for folder in candidates if os.access(folder / "cgroup.procs", os.W_OK)]


def _enable_controllers(parent: Path) -> None:
    """Version 2 refuses this for a group that holds processes itself."""
    control = parent / "cgroup.subtree_control"
    if control.exists() and not {"memory", "pids"} <= set(control.read_text().split()):
        control.write_text("+memory +pids")
