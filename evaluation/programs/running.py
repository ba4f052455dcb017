"""Runs a participant's program on a set of images."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from evaluation.findings import Findings
from evaluation.formats.files import InputFile, Source
from evaluation.limits import Limits
from evaluation.programs.aliases import copy_as_aliases
from evaluation.programs.executables import Workspace
from evaluation.programs.inspection import open_program
from evaluation.programs.scripts import fix_line_ends
from evaluation.programs.unpacking import unpack
from evaluation.protocol import Ingestion, Invocation
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.running import run
from evaluation.sandbox.types import Caps, Cause


@dataclass(frozen=True)
class ProgramResult:
    """After a closed run, only `cause` and the time may reach the program's owner: the rest could carry data out."""

    cause: Cause
    log: str
    # Named `<command>/<file>`, ready for `pipeline.evaluate` with `aliased(truth, seed)`. Empty unless it finished.
    files: list[Source]
    seconds: float
    # An image that several invocations show counts each time. None if it was shown no images.
    seconds_per_1000_images: float | None


def run_program(
    program: Source,
    invocations: Sequence[Invocation],
    images: Mapping[str, InputFile],
    *,
    seed: str,
    destination: Path,
    cache: Path,
    caps: Caps,
    limits: Limits,
    prompts: Mapping[str, str] = {},
    hidden: Sequence[Path] = (),
    runtime: str = "",
    ingestion: Ingestion | None = None,
    input_data: Path | None = None,
    on_start: Callable[[], object] = lambda: None,
) -> ProgramResult:
    """Run each invocation in a fresh sandbox, and stop at the first that fails. They share `caps.seconds`.

    `images` has every sample of the truth, in the truth's order. `seed` is secret and new for each run; keep it with
    the output. `destination` is an empty folder for the output. `cache` holds the Wine prefix and, during the run, a
    copy of the program and of one invocation's images. `on_start` is called once, before any of its code runs.
    `hidden` names further folders that it must not see, such as that of the original images.

    With `ingestion`, there are no `images`: the program reads `input_data`, a zip or a folder, as it is.

    Raises Refusal as `inspect_program` does or if an interpreter is missing, and SandboxFault if the sandbox or Wine
    cannot start.
    """
    cache.mkdir(parents=True, exist_ok=True)
    with staging_folder(cache) as staging:
        workspace = Workspace(staging / "program", staging / "images", staging / "lists", cache, runtime)
        opened = open_program(program, invocations, limits, ingestion=ingestion, input_data=input_data)
        with opened as (members, executables):
            fix_line_ends(unpack(members, workspace.program))
        findings = Findings()
        for executable in dict.fromkeys(executables.values()):
            executable.prepare(workspace, findings)
        findings.refuse_if_any()
        hidden = [cache, destination, *hidden]
        on_start()

        logs, seconds, shown = [], 0.0, 0
        for invocation in invocations:
            names = copy_as_aliases(_chosen(images, invocation), seed, workspace.images, prompts)
            executable = executables[invocation.command]
            command = replace(executable.command(invocation, names, workspace), hidden=hidden)
            left = structs.replace(caps, seconds=caps.seconds - seconds)
            # If the arguments name a result file, no other file is kept.
            only = invocation.result_name if any("{result}" in word for word in invocation.arguments) else None
            result = run(command, left, destination / invocation.command, only=only)
            ending = f"{result.cause}, exit status {result.exit_status}, {result.seconds:.2f} s"
            logs.append(f"--- {invocation.command or 'ingestion'}: {ending}\n{result.log}")
            seconds += result.seconds
            shown += len(names)
            shutil.rmtree(workspace.images)
            shutil.rmtree(workspace.lists, ignore_errors=True)
            if result.cause is not Cause.FINISHED:
                break
            executable.finish(destination / invocation.command, result.seconds)
    written = sorted(destination.rglob("*")) if result.cause is Cause.FINISHED else []
    files = [Source(path.relative_to(destination).as_posix(), path) for path in written if path.is_file()]
    return ProgramResult(result.cause, "\n".join(logs), files, seconds, 1000 * seconds / shown if shown else None)


def _chosen(images: Mapping[str, InputFile], invocation: Invocation) -> Mapping[str, InputFile]:
    if invocation.samples is None:
        return images
    samples = list(images)
    return {samples[index]: images[samples[index]] for index in invocation.samples}
