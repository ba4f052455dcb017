"""Runs a participant's program on a set of images or other inputs."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from msgspec import structs

from evaluation.findings import Findings
from evaluation.formats.files import InputFile, Source
from evaluation.limits import Limits
from evaluation.programs.aliases import can_keep_names, copy_as_aliases
from evaluation.programs.container_images import ImageUpload
from evaluation.programs.endings import ending
from evaluation.programs.executables import Workspace
from evaluation.programs.gpus import Gpu, with_gpu
from evaluation.programs.inspection import unpacked
from evaluation.programs.unpacking import write_files
from evaluation.programs.watching import OpenWatch
from evaluation.programs.windows import WindowsExecutable
from evaluation.protocol import Ingestion, Invocation
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.running import run
from evaluation.sandbox.types import Caps, Cause


@dataclass(frozen=True)
class ProgramResult:
    """After a closed run, its owner may learn `cause`, `saw_inputs` and the time: the rest could carry data out."""

    cause: Cause
    log: str
    # Named `<command>/<file>`, ready for `pipeline.evaluate` with `aliased(truth, seed)`. Empty unless it finished.
    files: list[Source]
    seconds: float
    # An image that several invocations show counts each time. None if it was shown no images.
    seconds_per_1000_images: float | None
    # Empty if it saw real names, so that its output is scored against the truth as it is.
    seed: str = ""
    # Sentences on how it failed, such as the signal that ended it.
    details: Sequence[str] = ()
    # False only if the kernel confirms that it opened no image, and no list of them.
    saw_inputs: bool = True


def run_program(
    program: Source | ImageUpload,
    invocations: Sequence[Invocation],
    images: Mapping[str, InputFile],
    *,
    seed: str,
    destination: Path,
    cache: Path,
    caps: Caps,
    limits: Limits,
    prompts: Mapping[str, str] = {},
    beside: Mapping[str, Sequence[InputFile]] = {},
    shared: Mapping[str, InputFile] = {},
    hidden: Sequence[Path] = (),
    runtime: str = "",
    gpu: Gpu | None = None,
    ingestion: Ingestion | None = None,
    input_data: Path | None = None,
    is_trial: bool = False,
    on_start: Callable[[], object] = lambda: None,
    on_log: Callable[[str], object] = lambda text: None,
) -> ProgramResult:
    """Run each invocation in a fresh sandbox, and stop at the first that fails. They share `caps.seconds`.

    `images` has every sample of the truth, in the truth's order. `seed` is secret and new for each run; keep it with
    the output. `destination` is an empty folder for the output. `cache` holds the Wine prefix and, during the run, a
    copy of the program and of one invocation's images. `on_start` is called once, before any of its code runs.
    `hidden` names further folders that it must not see, such as that of the original images. `on_log` gets the
    whole log as it grows. A trial has `caps.trial_seconds`, and its images keep their names if those differ.

    `prompts` and `beside` are as for `copy_as_aliases`. The `shared` files lie beside the list of images.
    With `ingestion`, there are no `images`: the program reads `input_data`, a zip or a folder, as it is.

    Raises Refusal as `inspect_program` does or if an interpreter is missing, and SandboxFault if the sandbox or Wine
    cannot start.
    """
    cache.mkdir(parents=True, exist_ok=True)
    with staging_folder(cache) as staging, ExitStack() as stack:
        workspace = Workspace(staging / "program", staging / "images", staging / "lists", cache, runtime)
        executables = stack.enter_context(unpacked(program, invocations, limits, workspace, ingestion, input_data))
        findings = Findings()
        for executable in dict.fromkeys(executables.values()):
            executable.prepare(workspace, findings)
        findings.refuse_if_any()
        hidden = [cache, destination, *hidden]
        if is_trial:
            caps = structs.replace(caps, seconds=min(caps.seconds, caps.trial_seconds))
        keeps_names = ingestion or (is_trial and can_keep_names(images))

        log, seconds, shown, saw_inputs = "", 0.0, 0, False
        for invocation in invocations:
            names = copy_as_aliases(
                _chosen(images, invocation), None if keeps_names else seed, workspace.images, prompts, beside
            )
            if shared:
                write_files({name: file.read() for name, file in shared.items()}, workspace.lists)
            executable = executables[invocation.command]
            # Wine draws a whole console on a terminal, which is slow and garbles the text.
            has_terminal = not isinstance(executable, WindowsExecutable)
            command = replace(
                executable.command(invocation, names, workspace), hidden=hidden, has_terminal=has_terminal
            )
            if gpu:
                command = with_gpu(command, gpu)
            # If the arguments name a result file, no other file is kept.
            only = invocation.result_name if any("{result}" in word for word in invocation.arguments) else None
            title = f"--- {invocation.command or 'ingestion'}"
            log += f"{title}\n"
            # An ingestion program's input data has names that can be guessed, so no watch would see all.
            with closing(OpenWatch([] if ingestion else [workspace.images, workspace.lists])) as watch:
                result = run(
                    command,
                    structs.replace(caps, seconds=caps.seconds - seconds),
                    destination / invocation.command,
                    only=only,
                    on_start=partial(_start, watch, on_start if invocation is invocations[0] else None),
                    on_log=partial(_report, on_log, log),
                )
            details = ending(result, command, only)
            if is_trial and result.cause is Cause.TIME:
                details = [f"A trial may take {caps.seconds:,g} s."]
            log += result.log.removesuffix("\n") + "\n" if result.log else ""
            log += "\n".join([f"{title}: {result.cause}, {result.seconds:.2f} s", *details, ""])
            on_log(log)
            seconds += result.seconds
            shown += len(names)
            saw_inputs |= watch.was_opened
            shutil.rmtree(workspace.images)
            shutil.rmtree(workspace.lists, ignore_errors=True)
            if result.cause is not Cause.FINISHED:
                break
            executable.finish(destination / invocation.command, result.seconds)
    written = sorted(destination.rglob("*")) if result.cause is Cause.FINISHED else []
    files = [Source(path.relative_to(destination).as_posix(), path) for path in written if path.is_file()]
    speed = 1000 * seconds / shown if shown else None
    return ProgramResult(result.cause, log, files, seconds, speed, "" if keeps_names else seed, details, saw_inputs)


def _start(watch: OpenWatch, on_start: Callable[[], object] | None) -> None:
    watch.start()
    if on_start:
        on_start()


def _report(on_log: Callable[[str], object], earlier: str, text: str) -> None:
    on_log(earlier + text)


def _chosen(images: Mapping[str, InputFile], invocation: Invocation) -> Mapping[str, InputFile]:
    if invocation.samples is None:
        return images
    samples = list(images)
    return {samples[index]: images[samples[index]] for index in invocation.samples}
