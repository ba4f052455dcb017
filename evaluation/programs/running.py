"""Runs a participant's program on a set of images."""

import posixpath
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from evaluation.findings import Findings, quoted
from evaluation.formats.files import Source
from evaluation.limits import Limits
from evaluation.programs.aliases import present
from evaluation.programs.command_lines import filled
from evaluation.programs.executables import Executable
from evaluation.programs.inspection import choose_executables
from evaluation.programs.line_ends import mend_scripts
from evaluation.programs.unpacking import open_members, unpack, write_files
from evaluation.programs.wine import has_wine32, prepared_prefix, under_wine, windows_path
from evaluation.programs.working_folder import IMAGES, LISTS, OUTPUT, PROGRAM, furnishings, places_of
from evaluation.protocol import Invocation
from evaluation.sandbox.copies import with_writable_copy
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.mounts import has_program
from evaluation.sandbox.running import run
from evaluation.sandbox.types import Caps, Cause, Command, RunResult


@dataclass(frozen=True)
class ProgramRun:
    """After a closed run, only `cause` and the time may reach the program's owner: the rest could carry data out."""

    cause: Cause
    log: str
    # Named `<command>/<file>`, ready for `pipeline.evaluate` with `aliased(truth, seed)`. Empty unless it finished.
    files: list[Source]
    seconds: float
    # An image that several invocations show counts each time.
    seconds_per_1000_images: float


def run_program(
    program: Source,
    invocations: Sequence[Invocation],
    images: Mapping[str, Path],
    *,
    seed: str,
    destination: Path,
    cache: Path,
    caps: Caps,
    limits: Limits,
    runtime: str = "",
    on_start: Callable[[], object] = lambda: None,
) -> ProgramRun:
    """Run each invocation in a fresh sandbox, and stop at the first that fails. They share `caps.seconds`.

    `images` has every sample of the truth, in the truth's order. `seed` is secret and new for each run; keep it with
    the output. `destination` is an empty folder for the output. `cache` holds the Wine prefix and, during the run, a
    copy of the program and of one invocation's images. `on_start` is called once, before any of its code runs.

    Raises Refusal as `inspect_program` does or if an interpreter is missing, and SandboxFault if the sandbox or Wine
    cannot start.
    """
    cache.mkdir(parents=True, exist_ok=True)
    with staging_folder(cache) as staging:
        with open_members(program, limits) as members:
            executables = choose_executables(program.name, members, invocations, wine32=has_wine32())
            _require_interpreters(executables.values(), runtime)
            mend_scripts(unpack(members, staging / "program"))
        needs_wine = any(executable.is_windows for executable in executables.values())
        prefix = prepared_prefix(cache) if needs_wine else None
        hidden = [cache, destination, _common_folder(images)]
        on_start()

        outcomes: list[RunResult] = []
        shown = 0
        for invocation in invocations:
            executable = executables[invocation.command]
            names = present(_chosen(images, invocation), seed, staging / "images")
            command = replace(_command(invocation, executable, names, staging), runtime=runtime, hidden=hidden)
            command = with_writable_copy(command, PROGRAM)
            if prefix and executable.is_windows:
                command = under_wine(command, prefix)
            left = structs.replace(caps, seconds=caps.seconds - sum(outcome.seconds for outcome in outcomes))
            outcomes.append(_run_once(command, left, invocation, destination))
            shown += len(names)
            shutil.rmtree(staging / "images")
            shutil.rmtree(staging / "lists")
            if outcomes[-1].cause is not Cause.FINISHED:
                break
    return _summary(invocations, outcomes, shown, destination)


def _common_folder(images: Mapping[str, Path]) -> Path:
    folders = {image.parent for image in images.values()}
    return Path(posixpath.commonpath([folder.resolve() for folder in folders]))


def _chosen(images: Mapping[str, Path], invocation: Invocation) -> Mapping[str, Path]:
    if invocation.samples is None:
        return images
    samples = list(images)
    return {samples[index]: images[samples[index]] for index in invocation.samples}


def _command(invocation: Invocation, executable: Executable, names: list[str], staging: Path) -> Command:
    native = windows_path if executable.is_windows else str
    line_end = "\r\n" if executable.is_windows else "\n"
    listing = "".join(native(f"{IMAGES}/{name}") + line_end for name in names)
    lists = write_files({invocation.list_name: listing.encode()}, staging / "lists")
    values = {name: native(place) for name, place in places_of(invocation).items()} | {"command": invocation.command}
    links, setup = furnishings(staging / "program", executable, invocation)
    path = native(f"{PROGRAM}/{executable.path}")
    return Command(
        arguments=[*executable.interpreter, path, *filled(invocation.arguments, values)],
        inputs={PROGRAM: staging / "program", IMAGES: staging / "images", LISTS: lists},
        output=OUTPUT,
        links=links,
        setup=setup,
        environment={"RUBRIC_COMMAND": invocation.command},
    )


def _require_interpreters(executables: Iterable[Executable], runtime: str) -> None:
    """Or the site's lack would look like a crash, and cost quota."""
    findings = Findings()
    for script in dict.fromkeys(executables):
        if script.interpreter and not script.is_windows and not has_program(script.interpreter[0], runtime):
            needed = quoted(script.interpreter[0])
            findings.problem(script.path, "", f"needs {needed}, which is not installed; choose a runtime that has it")
    findings.refuse_if_any()


def _run_once(command: Command, caps: Caps, invocation: Invocation, destination: Path) -> RunResult:
    # Where the program is told which file to write, its other files are its own business.
    names_result = any("{result}" in argument for argument in invocation.arguments)
    return run(command, caps, destination / invocation.command, only=invocation.result_name if names_result else None)


def _summary(invocations: Sequence[Invocation], outcomes: list[RunResult], shown: int, destination: Path) -> ProgramRun:
    log = "\n".join(
        f"--- {invocation.command}: {outcome.cause}, exit status {outcome.exit_status}, {outcome.seconds:.2f} s\n"
        + outcome.log
        for invocation, outcome in zip(invocations, outcomes, strict=False)
    )
    cause = outcomes[-1].cause
    written = sorted(destination.rglob("*")) if cause is Cause.FINISHED else []
    files = [Source(path.relative_to(destination).as_posix(), path) for path in written if path.is_file()]
    seconds = sum(outcome.seconds for outcome in outcomes)
    return ProgramRun(cause, log, files, seconds, 1000 * seconds / max(shown, 1))
