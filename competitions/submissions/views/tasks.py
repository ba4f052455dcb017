"""A task's page, and its sample file."""

from dataclasses import dataclass
from typing import Any

from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from competitions.catalog.columns import columns_of, rankings_of
from competitions.catalog.models import Phase, Task
from competitions.participants.access import phase_or_404, phases_of, task_or_404
from competitions.submissions.downloads import INVENTED_NAMES, has_real_names, protocol_of, sample_or_404
from competitions.submissions.programs import convention_of
from evaluation.limits import ON_FILES, Limits
from evaluation.options import OptionField, describe


@dataclass(frozen=True)
class StatedOption:
    field: OptionField
    value: Any

    @property
    def is_list(self) -> bool:
        return isinstance(self.value, tuple)


@require_safe
def task_page(request: HttpRequest, competition: str, task: str) -> HttpResponse:
    viewer, found = task_or_404(request.user, competition=competition, task=task)
    phases = phases_of(found)
    phase = phase_or_404(phases, None) if phases else None
    protocol = protocol_of(found, phase)
    setup = phase.active_setup if phase else None
    unused = set(Limits.__struct_fields__) - {*ON_FILES, *protocol.content_limits}
    binding = [field for field in describe(protocol.limits_type) if field.name not in unused]
    context = {
        "viewer": viewer,
        "task": found,
        "section": "task",
        "protocol": protocol,
        "option_groups": _option_groups(found, phases),
        "phases": phases,
        "columns": columns_of(found, setup) if setup else protocol.metrics,
        "rankings": rankings_of(found, setup) if setup else protocol.rankings,
        "limits": [(field.label, getattr(protocol.limits, field.name)) for field in binding],
        "has_totals": any(field.name in protocol.limits.totals() for field in binding),
        "convention": convention_of(found, setup) if found.takes_programs else None,
        "input_set": phase.original.images if phase and found.takes_programs else None,
        "trial": next((each for each in phases if each.is_trial and each.is_open), None),
        "has_sample": bool(protocol.sample_files(INVENTED_NAMES)),
        "named_phases": [each for each in phases if not each.continues and has_real_names(viewer, each)],
    }
    return render(request, "submissions/task.html", context)


@require_safe
def sample(request: HttpRequest, competition: str, task: str) -> FileResponse:
    viewer, found = task_or_404(request.user, competition=competition, task=task)
    return sample_or_404(viewer, found, request.GET.get("phase"))


def _option_groups(task: Task, phases: list[Phase]) -> list[tuple[list[StatedOption], list[Phase]]]:
    """Each set of options with the phases that are scored under it. They differ while a change is being reviewed."""
    groups: dict[str, tuple[list[StatedOption], list[Phase]]] = {}
    for phase in list[Phase | None](phases) or [None]:
        options = protocol_of(task, phase).options
        values = options.stated()
        stated = [StatedOption(field, values[field.name]) for field in describe(type(options)) if field.name in values]
        groups.setdefault(repr(stated), (stated, []))[1].extend([phase] if phase else [])
    return [group for group in groups.values() if group[0]]
