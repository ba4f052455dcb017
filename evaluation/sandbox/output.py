"""What is kept of a run: its regular files, and its log."""

import shutil
import stat
from pathlib import Path

from evaluation.limits import MEGABYTE
from evaluation.sandbox.types import Caps, Cause

LONGEST_PATH = 400
# A setup script gives its files this time. Unless the command rewrites them, they are not its output.
UNTOUCHED_TIME = 0


def keep_output(folder: Path, destination: Path, caps: Caps, only: str | None) -> Cause:
    """Copy regular files out. Every process of the run is gone by now, so nothing can turn into a link meanwhile."""
    folders, files = _contents(folder)
    if only is not None:
        # Windows programs ignore letter case.
        folders, files = [], {name: size for name, size in files.items() if str(name).lower() == only.lower()}
    if len(folders) + len(files) > caps.output_files or sum(files.values()) > caps.output_megabytes * MEGABYTE:
        return Cause.TOO_MUCH_OUTPUT
    for name in (Path(), *folders):
        (destination / name).mkdir(parents=True, exist_ok=True)
    for name in files:
        (folder / name).chmod(0o600)
        shutil.copyfile(folder / name, destination / name)
    return Cause.FINISHED if any(files.values()) else Cause.NO_OUTPUT


def _contents(root: Path) -> tuple[list[Path], dict[Path, int]]:
    folders = [Path()]
    files = {}
    for folder in folders:
        # The command may have taken its own permissions away.
        (root / folder).chmod(0o700)
        for entry in (root / folder).iterdir():
            name = folder / entry.name
            if not entry.name.isprintable() or len(bytes(name)) > LONGEST_PATH:
                continue
            status = entry.lstat()
            if stat.S_ISDIR(status.st_mode):
                folders.append(name)
            elif stat.S_ISREG(status.st_mode) and status.st_mtime != UNTOUCHED_TIME:
                files[name] = status.st_size
    return folders[1:], files


class Log:
    """Keeps the start and the end of a stream."""

    def __init__(self, kilobytes: int) -> None:
        self._half = kilobytes * 512
        self._kept = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        excess = max(len(self._kept) - 2 * self._half, 0)
        del self._kept[self._half : self._half + excess]
        self._dropped += excess

    def text(self) -> str:
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        data = self._kept[: self._half] + gap + self._kept[self._half :]
        # Postgres refuses NUL in text.
        return data.decode(errors="replace").replace("\0", "\ufffd")
