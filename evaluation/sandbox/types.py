"""What goes into a sandboxed run, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from evaluation.protocol import ScorerFault


class Caps(Struct, frozen=True, forbid_unknown_fields=True):
    """Each cap is on all of a command's processes together."""

    seconds: Annotated[float, Meta(gt=0, title="Wall time (s)")] = 3600
    trial_seconds: Annotated[float, Meta(gt=0, title="Wall time of a trial (s)")] = 300
    memory_megabytes: Annotated[int, Meta(ge=16, title="Memory (MB)")] = 4096
    processes: Annotated[int, Meta(ge=1, title="Processes and threads")] = 512
    disk_megabytes: Annotated[int, Meta(ge=1, title="Written data (MB)")] = 1024
    disk_files: Annotated[int, Meta(ge=1, title="Written files")] = 100_000
    output_megabytes: Annotated[int, Meta(ge=1, title="Output kept (MB)")] = 512
    output_files: Annotated[int, Meta(ge=1, title="Output files kept")] = 20_000
    log_kilobytes: Annotated[int, Meta(ge=1, title="Log kept (KB)")] = 256
    gpus: Annotated[int, Meta(ge=0, le=1, title="GPUs")] = 0
    # These two bind the program as it is uploaded, before any sandbox starts.
    upload_megabytes: Annotated[int, Meta(ge=1, title="Program size (MB)")] = 20_480
    unpacked_megabytes: Annotated[int, Meta(ge=1, title="Program size unpacked (MB)")] = 40_960


class Cause(StrEnum):
    """Why a run ended. Unlike its log, this may be shown to the owner of a closed run."""

    FINISHED = "finished"
    TIME = "time"
    MEMORY = "memory"
    PROCESSES = "processes"
    DISK = "disk"
    CRASHED = "crashed"
    NO_OUTPUT = "no-output"
    TOO_MUCH_OUTPUT = "too-much-output"
    STOPPED = "stopped"
    # These two are found outside the sandbox, before and after a run.
    NOT_STARTED = "not-started"
    UNREADABLE_OUTPUT = "unreadable-output"

    @property
    def sentence(self) -> str:
        return SENTENCES[self]


SENTENCES = {
    Cause.FINISHED: "The program finished.",
    Cause.TIME: "The program passed the time limit.",
    Cause.MEMORY: "The program passed the memory limit.",
    Cause.PROCESSES: "The program passed the limit on processes and threads.",
    Cause.DISK: "The program passed the limit on written data or files.",
    Cause.CRASHED: "The program crashed, or ended with an exit status other than 0.",
    Cause.NO_OUTPUT: "The program wrote no result file.",
    Cause.TOO_MUCH_OUTPUT: "The program's output passed the limit on size or files.",
    Cause.STOPPED: "The run was stopped.",
    Cause.NOT_STARTED: "The program could not be started. It cost no quota.",
    Cause.UNREADABLE_OUTPUT: "The program finished, and its output is not in the task's format.",
}


class SandboxFault(ScorerFault):
    """The sandbox did not start, and none of the command's code has run. The text is one sentence for organizers."""


@dataclass(frozen=True)
class Container:
    """An unpacked container image. All of it is untrusted, and the links in `root` must never be followed."""

    root: Path
    environment: Mapping[str, str]
    # Its ENTRYPOINT, CMD and WORKDIR.
    entry_point: Sequence[str] = ()
    default_command: Sequence[str] = ()
    folder: str = "/"


@dataclass(frozen=True, kw_only=True)
class Command:
    """Paths given as text are inside the sandbox; `Path` objects are on the host."""

    arguments: Sequence[str]
    # Read-only folders or files, by their place inside. Make them in a `staging_folder`.
    inputs: Mapping[str, Path] = field(default_factory=dict)
    # The empty, writable folder whose files are kept.
    output: str = "/output"
    # Further empty, writable folders besides /tmp and /dev/shm.
    scratch: Sequence[str] = ()
    # Host folders that it and another sandbox both write to. Neither can then make a symbolic link, anywhere: the other
    # would follow it to files of its own.
    shared: Mapping[str, Path] = field(default_factory=dict)
    # Host folders that only it writes to, and that outlast it. Their file systems' growth counts as its written data.
    # For the site's own tools: what they leave there is untrusted.
    kept: Mapping[str, Path] = field(default_factory=dict)
    # Whether it has the host's network. Only for the site's own tools, and never for uploaded code.
    has_network: bool = False
    # Whether it prints to a terminal. C's stdio then writes each line at once, so a crash or a hang loses none.
    has_terminal: bool = False
    # The working folder, if not `output`.
    folder: str | None = None
    # Symbolic links to make, from place to target.
    links: Mapping[str, str] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)
    # Folders that come last in PATH, so that nothing in them can stand in for what the setup script calls.
    program_folders: Sequence[str] = ()
    # Device nodes of the host, by their place inside.
    devices: Mapping[str, Path] = field(default_factory=dict)
    # A name in RUBRIC_RUNTIMES or one that `runtimes.adding` has added, or "" for the system's programs alone.
    runtime: str = ""
    # It takes the place of the system's programs and the runtime.
    container: Container | None = None
    # A trusted shell script that runs before the clock starts. If it fails, that is a SandboxFault.
    setup: str = ":"
    # What the setup script copies into writable folders. It counts against no cap.
    copied_bytes: int = 0
    # Host folders to mask with empty ones, if they lie within the system's folders or the runtime.
    hidden: Sequence[Path] = ()


@dataclass(frozen=True)
class RunResult:
    cause: Cause
    # Standard output and error together. A long log keeps its start and its end.
    log: str
    seconds: float
    # 128 + N after signal N. The command chooses it, so it is as secret as the log.
    exit_status: int
    # After `no-output`, the paths of the files that it did write. They are as secret.
    written: Sequence[str] = ()
