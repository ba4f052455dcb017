"""Checks an uploaded program without running or unpacking it."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import PurePosixPath

from evaluation.findings import Findings, first_few, quoted
from evaluation.formats.files import Source
from evaluation.limits import Limits
from evaluation.programs.executables import HEAD_BYTES, Executable, recognize
from evaluation.programs.unpacking import Member, open_members
from evaluation.programs.wine import has_wine32
from evaluation.protocol import Invocation

FALLBACK_NAME = "run"
EXPECTED = "a Linux or Windows executable, a script that starts with #!, or a zip that holds one"


def inspect_program(
    source: Source, invocations: Sequence[Invocation], limits: Limits, *, wine32: bool | None = None
) -> dict[str, Executable]:
    """The executable for each invocation's `command`. Raises Refusal.

    Pass `wine32` where programs run on another machine; by default, this one is asked.
    """
    with open_members(source, limits) as members:
        return choose_executables(source.name, members, invocations, wine32=has_wine32() if wine32 is None else wine32)


def choose_executables(
    upload: str, members: Mapping[str, Member], invocations: Sequence[Invocation], *, wine32: bool
) -> dict[str, Executable]:
    @cache
    def named(name: str | None) -> list[Executable]:
        """Those with this name, or all. Only they are opened, so a zip of many files is checked quickly."""
        files = (file for path, file in members.items() if name is None or _has_name(path, name))
        found = (recognize(file.name, file.head(HEAD_BYTES), wine32=wine32) for file in files if not file.is_link)
        return [executable for executable in found if executable]

    findings = Findings()
    chosen = {}
    for command in dict.fromkeys(invocation.command for invocation in invocations):
        candidates = _foremost(named(command) or named(FALLBACK_NAME)) or named(None)
        if not candidates:
            findings.refuse(upload, "", f"found no program in {first_few(sorted(members))}; expected {EXPECTED}")
        if len(candidates) > 1:
            paths = first_few(sorted(candidate.path for candidate in candidates))
            findings.problem(upload, "", f"holds several programs ({paths}); name exactly one {quoted(command)}")
        else:
            chosen[command] = candidates[0]
    for executable in dict.fromkeys(chosen.values()):
        if executable.obstacle:
            findings.problem(executable.path, "", executable.obstacle)
    findings.refuse_if_any()
    return chosen


def _has_name(path: str, name: str) -> bool:
    file = path.rpartition("/")[2].casefold()
    return name.casefold() in (file, file.rpartition(".")[0])


def _foremost(namesakes: list[Executable]) -> list[Executable]:
    """Of programs with the wanted name, prefer one that can run, then the topmost, then one with no extension."""

    def rank(executable: Executable) -> tuple[bool, int, bool]:
        path = PurePosixPath(executable.path)
        return bool(executable.obstacle), len(path.parts), bool(path.suffix)

    best = min(map(rank, namesakes), default=None)
    return [executable for executable in namesakes if rank(executable) == best]
