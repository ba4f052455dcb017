"""The terms on which a task runs programs: what its organizer sets, within what the operator allows."""

from typing import TYPE_CHECKING

from django.conf import settings
from msgspec import structs

from evaluation.findings import Findings, quoted
from evaluation.options import describe, parse
from evaluation.programs.command_lines import with_command_line
from evaluation.sandbox.runtimes import runtimes
from evaluation.sandbox.types import Caps, SandboxFault

if TYPE_CHECKING:
    from competitions.catalog.models import Task


def caps_of(task: "Task") -> Caps:
    """The ceilings also bind the defaults, and caps that were set before the operator lowered them."""
    wanted = structs.asdict(parse(Caps, task.program_caps))
    return Caps(**{name: min(value, settings.PROGRAM_CEILINGS[name]) for name, value in wanted.items()})


def site_runtimes() -> list[str]:
    """Empty if RUBRIC_RUNTIMES cannot be read. A run that needs one then waits, and says why."""
    try:
        return list(runtimes())
    except SandboxFault:
        return []


def check_program_terms(task: "Task") -> None:
    """Raises Refusal."""
    findings = Findings()
    with_command_line([], task.command_line)
    caps = parse(Caps, task.program_caps)
    for field in describe(Caps):
        if field.name in task.program_caps:
            check_ceiling(field.label, getattr(caps, field.name), settings.PROGRAM_CEILINGS[field.name], findings)
    for name in task.runtimes:
        check_runtime(name, "runtimes", findings)
    findings.refuse_if_any()


def check_ceiling(label: str, value: float, ceiling: int, findings: Findings) -> None:
    if value > ceiling:
        findings.problem("", label, f"is {value:,.0f}; this site's operator allows at most {ceiling:,}")


def check_runtime(name: str, where: str, findings: Findings) -> None:
    offered = site_runtimes()
    if name not in offered:
        findings.problem("", where, f"{quoted(name)} is not one that this site offers: {', '.join(offered) or 'none'}")
