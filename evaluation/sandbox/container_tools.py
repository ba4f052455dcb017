"""Runs skopeo and umoci in the sandbox, under caps: the images that they read are untrusted."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from evaluation.findings import printable, refuse
from evaluation.limits import MEGABYTE
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.mounts import has_program
from evaluation.sandbox.running import run
from evaluation.sandbox.types import Caps, Cause, Command, RunResult, SandboxFault
from evaluation.stopping import Stopped

WORK = "/work"
SKOPEO = f"skopeo --insecure-policy --tmpdir={WORK}"
# Nothing may be unreadable or setuid. A pipe would let two runs of one image talk to each other.
TIDY_AND_MEASURE = f"""
chmod -R u+rwX,go-w,ug-s {WORK}
find {WORK} -mindepth 1 ! -type f ! -type d ! -type l -delete
du -sm {WORK} | cut -f1
du -s --inodes {WORK} | cut -f1
"""
MEMORY_MEGABYTES = 2048
# What is left free on the disk, and how far a tool may go past a cap before it is ended.
RESERVED_MEGABYTES, SPARE_MEGABYTES, SPARE_FILES = 1024, 16, 100
REASON_CHARACTERS = 400


@dataclass(frozen=True)
class ImageCaps:
    """On an unpacked image, and on each step of unpacking it."""

    megabytes: int = 40_960
    files: int = 1_000_000
    seconds: float = 1800

    def check(self, name: str, megabytes: int, files: int) -> None:
        if megabytes > self.megabytes:
            refuse(name, "", f"unpacks to more than the limit of {self.megabytes:,} MB")
        if files > self.files:
            refuse(name, "", f"unpacks to more than the limit of {self.files:,} files")


def tool_command(script: str, *arguments: str, inputs: Sequence[Path] = ()) -> Command:
    """Each of `inputs` is a folder, which the script finds at its name."""
    if lacking := [tool for tool in ("skopeo", "umoci") if not has_program(tool, "")]:
        raise SandboxFault(f"Container images need {' and '.join(lacking)} in /usr/bin, which this host lacks.")
    return Command(
        arguments=["sh", "-ec", script, "sh", *arguments], inputs={f"/{folder.name}": folder for folder in inputs}
    )


def run_tool(command: Command, work: Path, name: str, caps: ImageCaps, *, copies: int = 1) -> tuple[int, int]:
    """The megabytes and files that it wrote to the new folder `work`, which may hold `copies` of the image.

    Raises Refusal, in which the image is called `name`, or SandboxFault.
    """
    work.mkdir()
    # The sandbox's user must own the folder, as it owns a staging folder.
    shutil.chown(work, work.parent.stat().st_uid, work.parent.stat().st_gid)
    command = replace(command, kept={WORK: work})
    room = shutil.disk_usage(work).free // MEGABYTE - RESERVED_MEGABYTES
    allowed = max(min(copies * caps.megabytes + SPARE_MEGABYTES, room), 1)
    result = _run(command, caps.seconds, allowed, caps.files + SPARE_FILES)
    if result.cause is Cause.TIME:
        refuse(name, "", f"takes more than the limit of {caps.seconds:,.0f} s to unpack")
    # The sandbox sees how much the whole disk fills, so only this tells the image's share of that.
    measuring = Command(arguments=["sh", "-ec", TIDY_AND_MEASURE], kept=command.kept)
    measured = _run(measuring, caps.seconds, 2**30, 2**30)
    if measured.cause is not Cause.NO_OUTPUT:
        refuse(name, "", f"cannot be unpacked ({_reason(measured)})")
    megabytes, files = map(int, measured.log.split()[-2:])
    caps.check(name, megabytes // copies, files)
    if result.cause is Cause.DISK:
        raise SandboxFault(
            f"The worker's disk filled up while it unpacked an image. It had {max(room, 0):,} MB to spare."
        )
    if result.cause is not Cause.NO_OUTPUT:
        refuse(name, "", f"cannot be read as a container image ({_reason(result)})")
    return megabytes, files


def _run(command: Command, seconds: float, megabytes: int, files: int) -> RunResult:
    """A tool writes nothing to the sandbox's output, so it has succeeded if that is all that is wrong."""
    caps = Caps(seconds=seconds, memory_megabytes=MEMORY_MEGABYTES, disk_megabytes=megabytes, disk_files=files)
    with staging_folder() as folder:
        result = run(command, caps, folder)
    if result.cause is Cause.STOPPED:
        raise Stopped
    return result


def _reason(result: RunResult) -> str:
    if result.cause is not Cause.CRASHED:
        return f"it passed the limit on {result.cause}"
    last_line = (result.log.strip().splitlines() or ["no reason was given"])[-1]
    return printable(last_line.rpartition(' msg="')[2].strip('" ⨯').replace('\\"', '"')[-REASON_CHARACTERS:])
