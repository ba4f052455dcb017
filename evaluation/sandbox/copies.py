"""Inputs that a command may write to. Programs put logs and caches beside themselves, and scorers unzip in place."""

import shlex
from dataclasses import replace
from itertools import islice

from evaluation.limits import MEGABYTE
from evaluation.sandbox.types import Command

# A copy is held in memory, and made anew for each run.
MOST_MEGABYTES = 256
MOST_FILES = 20_000
# A file takes up whole pages, of at most this size on common hosts.
PAGE_BYTES = 2**14
SOURCES = "/sources"


def with_writable_copy(command: Command, place: str) -> Command:
    """Show the input at `place` as a private copy, which is thrown away afterwards. A large one stays read-only."""
    inputs = dict(command.inputs)
    folder = inputs.pop(place)
    sizes = [path.lstat().st_size for path in islice(folder.rglob("*"), MOST_FILES + 1)]
    if len(sizes) > MOST_FILES or sum(sizes) > MOST_MEGABYTES * MEGABYTE:
        return command
    original = SOURCES + place
    return replace(
        command,
        inputs={**inputs, original: folder},
        scratch=[*command.scratch, place],
        setup=shlex.join(["cp", "-R", f"{original}/.", place]) + "\n" + command.setup,
        copied_bytes=command.copied_bytes + sum(sizes) + len(sizes) * PAGE_BYTES,
    )
