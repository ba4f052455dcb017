"""Runs Windows programs. A prefix is made once; each run gets a private skeleton of links to its files."""

import fcntl
import hashlib
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from evaluation.sandbox.folders import share, staging_folder
from evaluation.sandbox.mounts import SYSTEM_PATH
from evaluation.sandbox.running import run
from evaluation.sandbox.types import Caps, Cause, Command, SandboxFault

# Where Debian, Ubuntu, Fedora and Arch put Wine's 32-bit Unix side.
WINE32_FOLDERS = ("/usr/lib/i386-linux-gnu/wine/i386-unix", "/usr/lib/wine/i386-unix", "/usr/lib32/wine/i386-unix")
ENVIRONMENT = {
    "WINEDEBUG": "-all,err+module",
    # No offer to install Mono or Gecko, and no debugger that would hold a crashed program until its time is up.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=d",
}
PREPARE = "wine wineboot --init && wineserver --wait && test -s system.reg && echo disable > .update-timestamp"
PREPARE_CAPS = Caps(seconds=600, disk_megabytes=4096, output_megabytes=4096)
# Starting one program brings up Wine's server and services, which then stay.
SETUP = """
mkdir -p /tmp/wine/dosdevices
cp /wine/*.reg /wine/.update-timestamp /tmp/wine
cp -rs /wine/drive_c /tmp/wine
ln -s ../drive_c /tmp/wine/dosdevices/c:
ln -s / /tmp/wine/dosdevices/z:
wineserver --persistent
wine cmd /c exit > /tmp/wine/start.log 2>&1 || { cat /tmp/wine/start.log; echo Wine failed; exit 1; }
"""


def has_wine32() -> bool:
    return any(Path(folder).is_dir() for folder in WINE32_FOLDERS)


def windows_path(path: str) -> str:
    return "Z:" + path.replace("/", "\\")


def under_wine(command: Command, prefix: Path) -> Command:
    return replace(
        command,
        arguments=["wine", *command.arguments],
        inputs={**command.inputs, "/wine": prefix},
        environment={**command.environment, **ENVIRONMENT, "WINEPREFIX": "/tmp/wine"},
        setup=command.setup + SETUP,
    )


def prepared_prefix(cache: Path) -> Path:
    """The prefix for the installed Wine, made on first use. Raises SandboxFault."""
    wine = shutil.which("wine", path=SYSTEM_PATH)
    if not wine:
        raise SandboxFault("Windows programs need Wine, and `wine` is not installed.")
    version = subprocess.run([wine, "--version"], capture_output=True, check=False).stdout
    prefix = cache / f"wine-{hashlib.sha256(version + bytes(has_wine32())).hexdigest()[:12]}"
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "wine.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not prefix.exists():
            _prepare(prefix)
    return prefix


def _prepare(prefix: Path) -> None:
    command = Command(arguments=["sh", "-c", PREPARE], environment={**ENVIRONMENT, "WINEPREFIX": "/output"})
    with staging_folder(prefix.parent) as staging:
        outcome = run(command, PREPARE_CAPS, staging / "prefix")
        if outcome.cause is not Cause.FINISHED:
            said = " ".join(outcome.log.split())[-200:]
            raise SandboxFault(f"Wine could not make its prefix ({outcome.cause}: {said}).")
        share(staging / "prefix").rename(prefix)
