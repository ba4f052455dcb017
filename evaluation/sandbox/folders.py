"""Folders that last for one run. Those that a killed worker left behind are removed by a later run."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from evaluation.sandbox.types import SandboxFault

PREFIX = "rubric-run-"
# A new folder is not locked at once, so younger ones are never removed.
YOUNG_SECONDS = 60
# The user that a root worker runs commands as. Unlike `nobody`, no service uses this id, so none can look into a run.
SANDBOX_ID = 65533


@contextmanager
def staging_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder for a command's inputs, by default in the system's temporary folder."""
    if sys.platform != "linux":
        raise SandboxFault("Programs and organizers' own scorers run in a sandbox, which needs Linux.")
    with run_folder(parent or Path(tempfile.gettempdir()), remove_folder) as folder:
        if os.geteuid() == 0:
            os.chown(folder, SANDBOX_ID, SANDBOX_ID)
        yield folder


def share(folder: Path) -> Path:
    """Let the sandbox's user read and run all that is in a folder, whatever the worker's umask."""
    for path in (folder, *sorted(folder.rglob("*"))):
        if not path.is_symlink():
            path.chmod(0o755)
    return folder


@contextmanager
def run_folder(parent: Path, remove: Callable[[Path], None]) -> Iterator[Path]:
    for old in parent.glob(PREFIX + "*"):
        with suppress(OSError):
            if time.time() - old.lstat().st_mtime > YOUNG_SECONDS:
                with locked(old):
                    remove(old)
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    with locked(folder):
        try:
            yield folder
        finally:
            with suppress(OSError):
                remove(folder)


def remove_folder(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # It gives up on folders that a command has locked, or nested very deeply.
        subprocess.run(["chmod", "-R", "u+rwx", folder], check=False)
        subprocess.run(["rm", "-rf", folder], check=False)


@contextmanager
def locked(folder: Path, *, shared: bool = False, wait: bool = False) -> Iterator[int]:
    """Gives the folder's descriptor. Raises BlockingIOError if another holds the lock, unless it is to `wait`."""
    import fcntl  # Windows has none, and must be able to list the protocols that import this module.

    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        yield descriptor
    finally:
        os.close(descriptor)
