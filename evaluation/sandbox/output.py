"""What is kept of a run: its regular files, and its log."""

import re
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from evaluation.limits import MEGABYTE
from evaluation.sandbox.types import Caps, Cause, Command

LONGEST_PATH = 400
# A setup script gives its files this time. Unless the command rewrites them, they are not its output.
UNTOUCHED_TIME = 0
# What a terminal would take as a colour or a move of the cursor.
CONTROL_SEQUENCE = re.compile(rb"\x1b\[[0-9;?]{0,40}[A-Za-z]")
LONGEST_SEQUENCE = 43


def keep_output(folder: Path, destination: Path, caps: Caps, only: str | None) -> Cause:
    """Copy regular files out. Every process of the run is gone by now, so nothing can turn into a link meanwhile."""
    folders, files = _contents(folder)
    if only is not None:
        # Windows programs ignore letter case.
        folders, files = [], [name for name in files if str(name).lower() == only.lower()]
    return _copy(folders, {name: folder / name for name in files}, destination, caps)


def written_files(writable: Mapping[str, Path], command: Command, since: float) -> dict[str, Path]:
    """The files that it changed in its output and scratch folders, by their paths inside."""
    written: dict[str, Path] = {}
    for place in (command.output, *command.scratch):
        _, names = _contents(writable[place])
        paths = {f"{place}/{name}": writable[place] / name for name in sorted(names) if "__pycache__" not in name.parts}
        written |= {name: path for name, path in paths.items() if path.stat().st_ctime >= since}
    return written


def keep_linked_output(written: Mapping[str, Path], command: Command, destination: Path, caps: Caps) -> Cause:
    """Keep what it wrote through links in its output folder: an upload's own `results/` is linked there."""
    links = {
        Path(target): Path(link) for link, target in command.links.items() if Path(link).parent == Path(command.output)
    }
    files = {}
    for inside, path in written.items():
        if target := next((each for each in (Path(inside), *Path(inside).parents) if each in links), None):
            files[Path(links[target].name) / Path(inside).relative_to(target)] = path
    if not files:
        return Cause.NO_OUTPUT
    folders = {folder for name in files for folder in name.parents[:-1]}
    # The command may have put something else in a link's place.
    shutil.rmtree(destination)
    return _copy(list(folders), files, destination, caps)


def _copy(folders: list[Path], files: Mapping[Path, Path], destination: Path, caps: Caps) -> Cause:
    size = sum(path.stat().st_size for path in files.values())
    if len(folders) + len(files) > caps.output_files or size > caps.output_megabytes * MEGABYTE:
        return Cause.TOO_MUCH_OUTPUT
    for name in (Path(), *folders):
        (destination / name).mkdir(parents=True, exist_ok=True)
    for name, path in files.items():
        path.chmod(0o600)
        shutil.copyfile(path, destination / name)
    return Cause.FINISHED if size else Cause.NO_OUTPUT


def _contents(root: Path) -> tuple[list[Path], list[Path]]:
    folders = [Path()]
    files = []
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
                files.append(name)
    return folders[1:], files


class Log:
    """Keeps the start and the end of a stream, without its colours."""

    def __init__(self, kilobytes: int) -> None:
        self._half = kilobytes * 512
        self._kept = bytearray()
        self._dropped = 0

    def __len__(self) -> int:
        return len(self._kept) + self._dropped

    def add(self, data: bytes) -> None:
        # A sequence may have begun in the last piece.
        self._kept[-LONGEST_SEQUENCE:] = CONTROL_SEQUENCE.sub(b"", self._kept[-LONGEST_SEQUENCE:] + data)
        excess = max(len(self._kept) - 2 * self._half, 0)
        del self._kept[self._half : self._half + excess]
        self._dropped += excess

    def text(self) -> str:
        gap = f"\n[{self._dropped:,} bytes left out]\n".encode() if self._dropped else b""
        data = self._kept[: self._half] + gap + self._kept[self._half :]
        # Postgres refuses NUL in text.
        return data.decode(errors="replace").replace("\0", "\ufffd")
