"""An organizer's own scorer runs within a scoring, so its limits must fit inside the site's."""

from django.conf import settings

from competitions.catalog.models import Task
from competitions.catalog.program_terms import check_ceiling, check_runtime
from evaluation.findings import Findings
from evaluation.protocol import AnyProtocol
from evaluation.protocols.outside.scorer import ScorerOptions


def check_scorer_terms(task: Task, protocol: AnyProtocol) -> None:
    """Raises Refusal. A protocol that runs no outside scorer always passes."""
    options, findings = protocol.options, Findings()
    if not isinstance(options, ScorerOptions):
        return
    if task.takes_programs:
        findings.problem("", "accepts", "cannot be programs: only your scorer knows which images are this task's")
    check_ceiling("The scorer's time limit (s)", options.seconds, settings.SCORING_SECONDS, findings)
    check_ceiling("The scorer's memory limit (MB)", options.memory_megabytes, settings.SCORING_MEGABYTES, findings)
    if options.runtime:
        check_runtime(options.runtime, "option runtime", findings)
    findings.refuse_if_any()
