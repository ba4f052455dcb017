"""Inputs that a command may write to. Programs put logs and caches beside themselves, and scorers unzip in place."""

import shlex
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from evaluation.limits import MEGABYTE
from evaluation.sandbox.types import Command

# A copy is held in memory, and made anew for each run.
MOST_MEGABYTES = 256
MOST_FILES = 20_000
# A file takes up whole pages, of at most this size on common hosts.
PAGE_BYTES = 2**14
SOURCES = "/sources"
# Of a larger input, this many folders may be copied, each within an equal share of the limits.
MOST_FOLDERS = 16


def with_writable_copy(command: Command, place: str, *, or_folders: Iterable[str] = ()) -> Command:
    """Show the input at `place` as a private copy, which is thrown away afterwards.

    A large one stays read-only, but for the small ones among `or_folders`, which are paths inside the sandbox.
    """
    folder = command.inputs[place]
    if copied := _with_copy(command, place, folder):
        return copied
    chosen: list[Path] = []
    for inner in sorted(Path(each) for each in or_folders if Path(each).is_relative_to(place)):
        path = folder / inner.relative_to(place)
        if len(chosen) == MOST_FOLDERS or inner.parent in chosen or path.is_symlink() or not path.is_dir():
            continue
        if copied := _with_copy(command, str(inner), path, shares=MOST_FOLDERS):
            command = copied
            chosen.append(inner)
    return command


def _with_copy(command: Command, place: str, folder: Path, *, shares: int = 1) -> Command | None:
    """None if the folder is too large."""
    most_files = MOST_FILES // shares
    sizes = [path.lstat().st_size for path in islice(folder.rglob("*"), most_files + 1)]
    if len(sizes) > most_files or sum(sizes) > MOST_MEGABYTES * MEGABYTE // shares:
        return None
    others = {other: path for other, path in command.inputs.items() if other != place}
    original = SOURCES + place
    return replace(
        command,
        inputs={**others, original: folder},
        scratch=[*command.scratch, place],
        setup=shlex.join(["cp", "-R", f"{original}/.", place]) + "\n" + command.setup,
        copied_bytes=command.copied_bytes + sum(sizes) + len(sizes) * PAGE_BYTES,
    )
