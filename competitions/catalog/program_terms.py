"""The terms on which a task runs code: what its organizer sets, within what the operator allows."""

from django.conf import settings
from msgspec import structs

from competitions.catalog.models import Task
from evaluation.findings import Findings, quoted
from evaluation.options import describe, parse
from evaluation.programs.command_lines import with_command_line
from evaluation.protocol import AnyProtocol
from evaluation.protocols.outside.scorer import ScorerOptions
from evaluation.sandbox.runtimes import runtimes
from evaluation.sandbox.terms import Caps, SandboxFault


def caps_of(task: Task) -> Caps:
    """The ceilings also bind the defaults, and caps that were set before the operator lowered them."""
    wanted = structs.asdict(parse(Caps, task.program_caps))
    return Caps(**{name: min(value, settings.PROGRAM_CEILINGS[name]) for name, value in wanted.items()})


def site_runtimes() -> list[str]:
    """None, if RUBRIC_RUNTIMES cannot be read. A run that needs one then waits, and says so."""
    try:
        return list(runtimes())
    except SandboxFault:
        return []


def check_terms(task: Task, protocol: AnyProtocol) -> None:
    """For a task that is about to be saved, with its protocol under the new options. Raises Refusal."""
    findings = Findings()
    with_command_line([], task.command_line)
    caps = parse(Caps, task.program_caps)
    for field in describe(Caps):
        if field.name in task.program_caps:
            _check_ceiling(field.label, getattr(caps, field.name), settings.PROGRAM_CEILINGS[field.name], findings)
    for name in task.runtimes:
        _check_runtime(name, "runtimes", findings)
    if isinstance(protocol.options, ScorerOptions):
        _check_scorer(task, protocol.options, findings)
    findings.refuse_if_any()


def _check_scorer(task: Task, options: ScorerOptions, findings: Findings) -> None:
    if task.takes_programs:
        findings.problem("", "accepts", "cannot be programs: only your scorer knows which images are this task's")
    _check_ceiling("The scorer's time limit (s)", options.seconds, settings.SCORING_SECONDS, findings)
    _check_ceiling("The scorer's memory limit (MB)", options.memory_megabytes, settings.SCORING_MEGABYTES, findings)
    if options.runtime:
        _check_runtime(options.runtime, "option runtime", findings)


def _check_ceiling(label: str, value: float, ceiling: int, findings: Findings) -> None:
    if value > ceiling:
        findings.problem("", label, f"is {value:,.0f}; this site's operator allows at most {ceiling:,}")


def _check_runtime(name: str, where: str, findings: Findings) -> None:
    offered = site_runtimes()
    if name not in offered:
        findings.problem("", where, f"{quoted(name)} is not one that this site offers: {', '.join(offered) or 'none'}")
