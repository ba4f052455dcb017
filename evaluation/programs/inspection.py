"""Finds the executables of an uploaded program, without running it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePosixPath

from evaluation.findings import Findings, first_few, quoted
from evaluation.formats.files import Source
from evaluation.limits import Limits
from evaluation.programs.container_images import ContainerImage, ImageUpload, is_image
from evaluation.programs.executables import HEAD_BYTES, Executable, Workspace
from evaluation.programs.ingestion import INVOCATION, CodeSubmission
from evaluation.programs.native import NativeExecutable
from evaluation.programs.packages import installed_for
from evaluation.programs.requirements import check_environment, refuse_dockerfile, requirements_of
from evaluation.programs.scripts import Script, fix_line_ends
from evaluation.programs.unpacking import Member, open_members, unpack
from evaluation.programs.windows import WindowsExecutable, has_wine32
from evaluation.protocol import Ingestion, Invocation
from evaluation.sandbox.folder_cache import FolderCache

# The first that recognizes a file decides its kind.
KINDS: tuple[type[Executable], ...] = (NativeExecutable, WindowsExecutable, Script, ContainerImage)
LIBRARY = re.compile(r"\.(so(\.\d+)*|dylib)$")
FALLBACK_NAME = "run"
EXPECTED = (
    "a Linux or Windows executable, a script that starts with #!, a zip that holds one, or an image from docker save"
)


def inspect_program(
    source: Source,
    invocations: Sequence[Invocation],
    limits: Limits,
    *,
    wine32: bool | None = None,
    ingestion: Ingestion | None = None,
) -> dict[str, Executable]:
    """The executable for each invocation's `command`. Raises Refusal.

    Pass `wine32` where programs run on another machine; by default, this one is asked.
    """
    if not ingestion and is_image(source):
        # Only a worker can look inside.
        return {invocation.command: ContainerImage(source.name) for invocation in invocations}
    with open_program(source, invocations, limits, wine32=wine32, ingestion=ingestion) as (members, executables):
        check_environment(members, executables.values())
        return executables


@contextmanager
def unpacked(
    program: Source | ImageUpload,
    invocations: Sequence[Invocation],
    limits: Limits,
    workspace: Workspace,
    ingestion: Ingestion | None,
    input_data: Path | None,
) -> Iterator[dict[str, Executable]]:
    """Like `inspect_program`, with the files in place while the block lasts. Raises Refusal or SandboxFault."""
    if isinstance(program, Source) and not ingestion and is_image(program):
        program = ImageUpload.of(program)
    if isinstance(program, ImageUpload):
        with ContainerImage.opened(program, FolderCache.of_host(workspace.cache), limits) as image:
            yield {invocation.command: image for invocation in invocations}
        return
    with open_program(program, invocations, limits, ingestion=ingestion, input_data=input_data) as opened:
        members, executables = opened
        requirements = requirements_of(members, executables.values())
        fix_line_ends(unpack(members, workspace.program))
    with installed_for(executables.values(), requirements, workspace):
        yield executables


@contextmanager
def open_program(
    source: Source,
    invocations: Sequence[Invocation],
    limits: Limits,
    *,
    wine32: bool | None = None,
    ingestion: Ingestion | None = None,
    input_data: Path | None = None,
) -> Iterator[tuple[dict[str, Member], dict[str, Executable]]]:
    """The upload's files, and its executables as `inspect_program` gives them. Raises Refusal."""
    with open_members(source, limits, unwrap=not (ingestion and ingestion.program)) as members:
        if ingestion:
            yield members, {INVOCATION.command: CodeSubmission.of(members, ingestion, input_data)}
        else:
            wine32 = has_wine32() if wine32 is None else wine32
            yield members, choose_executables(source.name, members, invocations, wine32=wine32)


def choose_executables(
    upload: str, members: Mapping[str, Member], invocations: Sequence[Invocation], *, wine32: bool
) -> dict[str, Executable]:
    @cache
    def recognized(path: str) -> Executable | None:
        if members[path].is_link or LIBRARY.search(path):
            return None
        head = members[path].head(HEAD_BYTES)
        return next(filter(None, (kind.recognize(path, head, wine32=wine32) for kind in KINDS)), None)

    def named(name: str | None) -> list[Executable]:
        """Those with this name, or all. Only they are opened, so a zip of many files is checked quickly."""
        return list(filter(None, (recognized(path) for path in members if name is None or _has_name(path, name))))

    findings = Findings()
    chosen = {}
    for command in dict.fromkeys(invocation.command for invocation in invocations):
        candidates = _preferred(named(command) or named(FALLBACK_NAME)) or named(None)
        if not candidates:
            refuse_dockerfile(members)
            findings.refuse(upload, "", f"found no program in {first_few(sorted(members))}; expected {EXPECTED}")
        if len(candidates) > 1:
            paths = first_few(sorted(candidate.path for candidate in candidates))
            findings.problem(upload, "", f"holds several programs ({paths}); name exactly one {quoted(command)}")
        else:
            chosen[command] = candidates[0]
    for executable in dict.fromkeys(chosen.values()):
        if executable.problem:
            findings.problem(executable.path, "", executable.problem)
    findings.refuse_if_any()
    return chosen


def _has_name(path: str, name: str) -> bool:
    file = path.rpartition("/")[2].casefold()
    return name.casefold() in (file, file.rpartition(".")[0])


def _preferred(candidates: list[Executable]) -> list[Executable]:
    """Of programs with the wanted name, prefer one that can run, then the topmost, then one with no extension."""

    def rank(executable: Executable) -> tuple[bool, int, bool]:
        path = PurePosixPath(executable.path)
        return bool(executable.problem), len(path.parts), bool(path.suffix)

    best = min(map(rank, candidates), default=None)
    return [executable for executable in candidates if rank(executable) == best]
