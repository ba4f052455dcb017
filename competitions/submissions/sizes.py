"""How large an upload may be. A program has sizes of its own, among the task's caps."""

from competitions.catalog.models import Task
from competitions.catalog.site_limits import effective_caps
from evaluation.limits import Limits
from evaluation.options import parse


def program_limits(task: Task) -> Limits:
    caps = effective_caps(task.program_caps)
    sizes = {"upload_megabytes": caps.upload_megabytes, "unpacked_megabytes": caps.unpacked_megabytes}
    return parse(Limits, task.limits | sizes)


def upload_megabytes(task: Task, *, is_program: bool | None = None) -> int:
    """The limit on an upload of this kind or, while its kind is unknown, on any that the task takes."""
    results = parse(Limits, task.limits).upload_megabytes
    if is_program is False or not task.takes_programs:
        return results
    programs = program_limits(task).upload_megabytes
    return programs if is_program or not task.takes_files else max(results, programs)
