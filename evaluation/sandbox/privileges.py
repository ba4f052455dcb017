"""Starts bubblewrap as an unprivileged user.

Started by root, bubblewrap would map the command's user to the real root, which owns the host's files and has no
limit on processes.
"""

import os
import shlex
import stat
from pathlib import Path

from evaluation.sandbox.folders import SANDBOX_ID

# What the user cannot reach is mounted here, in a private mount namespace. No sandbox needs anything in this folder.
MOUNT_POINT = "/sys/fs"


class Privileges:
    def __init__(self) -> None:
        self._is_root = os.geteuid() == 0
        self._remounted: list[Path] = []

    def accessible_path(self, source: Path) -> str:
        """A path to `source` that is open to the unprivileged user, even if it lies under /root."""
        if not self._is_root or all(map(_can_enter, source.parents)):
            return str(source)
        self._remounted.append(source)
        return f"{MOUNT_POINT}/{len(self._remounted)}"

    def launcher(self) -> list[str]:
        """Words to put before `bwrap`. Each program replaces the last, so bubblewrap is the worker's own child."""
        if not self._is_root:
            return []
        drop = ["setpriv", f"--reuid={SANDBOX_ID}", f"--regid={SANDBOX_ID}", "--clear-groups", "--"]
        if not self._remounted:
            return drop
        script = [f"mount -n -t tmpfs -o mode=755 tmpfs {MOUNT_POINT}"]
        for number, source in enumerate(self._remounted, 1):
            place = f"{MOUNT_POINT}/{number}"
            if not source.is_dir():
                script.append(f": > {place}")
            script.append(shlex.join(["mount", "-n", "--rbind", "-o", "X-mount.mkdir", str(source), place]))
        return ["unshare", "--mount", "--", "sh", "-ec", "\n".join([*script, 'exec "$@"']), "sh", *drop]


def _can_enter(folder: Path) -> bool:
    status = folder.stat()
    return bool(status.st_mode & (stat.S_IXUSR if status.st_uid == SANDBOX_ID else stat.S_IXOTH))
