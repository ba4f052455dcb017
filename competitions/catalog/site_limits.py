"""Keeps what organizers ask for within what the operator allows: the sandbox's caps, runtimes, and folders."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from msgspec import structs

from evaluation.findings import Findings, quoted, refuse
from evaluation.options import describe, parse
from evaluation.programs.command_lines import with_command_line
from evaluation.programs.package_indexes import package_indexes
from evaluation.programs.requirements import read_requirements
from evaluation.protocol import AnyProtocol
from evaluation.sandbox.registries import allowed_source
from evaluation.sandbox.runtimes import runtimes
from evaluation.sandbox.types import Caps, SandboxFault


def effective_caps(program_caps: Mapping[str, Any]) -> Caps:
    """The ceilings also apply to the defaults, and to caps that were set before the operator lowered them."""
    wanted = structs.asdict(parse(Caps, program_caps))
    return Caps(**{name: min(value, settings.PROGRAM_CEILINGS[name]) for name, value in wanted.items()})


def scoring_caps() -> dict[str, Any]:
    """As `run_isolated` takes them."""
    return {"seconds": settings.SCORING_SECONDS, "megabytes": settings.SCORING_MEGABYTES}


def site_runtimes() -> list[str]:
    """Empty if RUBRIC_RUNTIMES cannot be read. A run that needs one then waits, and says why."""
    try:
        return list(runtimes())
    except SandboxFault:
        return []


def offered_runtimes(own_runtimes: Collection[str]) -> list[str]:
    return list(dict.fromkeys([*site_runtimes(), *own_runtimes]))


def check_runtime_source(packages: str, reference: str) -> None:
    """For a runtime that a worker has yet to install or fetch. Raises Refusal."""
    if reference:
        allowed_source(reference, settings.REGISTRIES)
    elif not package_indexes():
        refuse("", "", "This site's operator has named no package index. They can set RUBRIC_PACKAGE_INDEX.")
    elif not read_requirements(packages):
        refuse("", "", "List at least one package.")


def check_program_settings(
    command_line: str, program_caps: Mapping[str, Any], runtime_names: Sequence[str], own_runtimes: Collection[str] = ()
) -> None:
    """`own_runtimes` are the competition's. Raises Refusal."""
    findings = Findings()
    with_command_line([], command_line)
    caps = parse(Caps, program_caps)
    for field in describe(Caps):
        if field.name in program_caps:
            _check_ceiling(field.label, getattr(caps, field.name), settings.PROGRAM_CEILINGS[field.name], findings)
    for name in runtime_names:
        _check_runtime(name, own_runtimes, "runtimes", findings)
    findings.refuse_if_any()


def check_protocol(protocol: AnyProtocol, own_runtimes: Collection[str]) -> None:
    """Raises Refusal. A scorer runs within a scoring job, so its limits must fit inside that job's."""
    findings = Findings()
    if needs := protocol.sandbox_needs:
        _check_ceiling("The scorer's time limit (s)", needs.seconds, settings.SCORING_SECONDS, findings)
        _check_ceiling("The scorer's memory limit (MB)", needs.memory_megabytes, settings.SCORING_MEGABYTES, findings)
        if needs.runtime:
            _check_runtime(needs.runtime, own_runtimes, "option runtime", findings)
    findings.refuse_if_any()


def _check_ceiling(label: str, value: float, ceiling: int, findings: Findings) -> None:
    if value > ceiling:
        findings.problem("", label, f"is {value:,.0f}; this site's operator allows at most {ceiling:,}")


def _check_runtime(name: str, own_runtimes: Collection[str], where: str, findings: Findings) -> None:
    offered = offered_runtimes(own_runtimes)
    if name not in offered:
        findings.problem("", where, f"{quoted(name)} is not one that this site offers: {', '.join(offered) or 'none'}")


def allowed_path(text: str) -> Path:
    """The existing file or folder that `text` names, with links resolved. Ask again at each use: links can change."""
    folders: list[Path] = settings.IMPORT_FOLDERS
    if not folders:
        raise ValidationError("This site's operator has allowed no folder. They can set RUBRIC_IMPORT_FOLDERS.")
    # One message for every cause, so that it tells nothing about what lies outside the folders.
    refusal = ValidationError(f"Give the full path of something that exists in {' or '.join(map(str, folders))}.")
    try:
        path = Path(text).resolve(strict=True)
    except (OSError, RuntimeError, ValueError):
        raise refusal from None
    if not (Path(text).is_absolute() and any(path.is_relative_to(folder) for folder in folders)):
        raise refusal
    return path
