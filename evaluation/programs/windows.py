"""Windows programs, under Wine. A prefix is made once; each run gets a private copy that links to its files."""

import fcntl
import hashlib
import shutil
import struct
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Self

from evaluation.findings import Findings
from evaluation.programs.executables import Executable, Workspace
from evaluation.programs.native import X86, X86_64, processor_problem
from evaluation.programs.scripts import shebang
from evaluation.protocol import Invocation
from evaluation.sandbox.folders import share, staging_folder
from evaluation.sandbox.mounts import SYSTEM_PATH
from evaluation.sandbox.running import run
from evaluation.sandbox.runtimes import added_runtime
from evaluation.sandbox.types import Caps, Cause, Command, SandboxFault

PE_PROCESSORS = {0x14C: X86, 0x8664: X86_64, 0x1C4: "32-bit ARM", 0xAA64: "ARM64"}
IMAGE_FILE_DLL = 0x2000
NO_DOTNET = "needs the .NET Framework, which this site does not have; publish it as a self-contained program"
NO_WINE32 = "is a 32-bit Windows program, and this site has no wine32; build it for 64 bits"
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


class WindowsExecutable(Executable):
    line_end = "\r\n"

    @classmethod
    def recognize(cls, path: str, head: bytes, *, wine32: bool) -> Self | None:
        if not head.startswith(b"MZ"):
            is_batch_file = path.lower().endswith((".bat", ".cmd")) and not shebang(head)
            return cls(path, ("cmd", "/c")) if is_batch_file else None
        try:
            (start,) = struct.unpack_from("<I", head, 0x3C)
            signature, machine, characteristics, layout = struct.unpack_from("<4sH16xHH", head, start)
            # The 15th data directory is the CLR header. The directories start later in PE32+.
            (clr_header,) = struct.unpack_from("<I", head, start + 24 + (112 if layout == 0x20B else 96) + 14 * 8)
        except struct.error:
            return None
        if signature != b"PE\0\0" or characteristics & IMAGE_FILE_DLL:
            return None
        problem = processor_problem("Windows", PE_PROCESSORS.get(machine), if_32_bit="" if wine32 else NO_WINE32)
        return cls(path, problem=NO_DOTNET if clr_header else problem)

    def prepare(self, workspace: Workspace, findings: Findings) -> None:
        self._prefix = _cached_prefix(workspace.cache)

    def command(self, invocation: Invocation, image_names: list[str], workspace: Workspace) -> Command:
        command = super().command(invocation, image_names, workspace)
        return replace(
            command,
            arguments=["wine", *command.arguments],
            inputs={**command.inputs, "/wine": self._prefix},
            environment={**command.environment, **ENVIRONMENT, "WINEPREFIX": "/tmp/wine"},
            setup=command.setup + SETUP,
            # Wine is among the system's programs, which an image would hide.
            runtime="" if added_runtime(command.runtime) else command.runtime,
        )

    def native_path(self, path: str) -> str:
        return "Z:" + path.replace("/", "\\")


def has_wine32() -> bool:
    return any(Path(folder).is_dir() for folder in WINE32_FOLDERS)


def _cached_prefix(cache: Path) -> Path:
    """The prefix for the installed Wine, made on first use. Raises SandboxFault."""
    wine = shutil.which("wine", path=SYSTEM_PATH)
    if not wine:
        raise SandboxFault("Windows programs need Wine, and `wine` is not installed.")
    version = subprocess.run([wine, "--version"], capture_output=True, check=False).stdout
    prefix = cache / f"wine-{hashlib.sha256(version + bytes(has_wine32())).hexdigest()[:12]}"
    with (cache / "wine.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not prefix.exists():
            _make_prefix(prefix)
    return prefix


def _make_prefix(prefix: Path) -> None:
    command = Command(arguments=["sh", "-c", PREPARE], environment={**ENVIRONMENT, "WINEPREFIX": "/output"})
    with staging_folder(prefix.parent) as staging:
        outcome = run(command, PREPARE_CAPS, staging / "prefix")
        if outcome.cause is not Cause.FINISHED:
            said = " ".join(outcome.log.split())[-200:]
            raise SandboxFault(f"Wine could not make its prefix ({outcome.cause}: {said}).")
        share(staging / "prefix").rename(prefix)
