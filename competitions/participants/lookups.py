"""From the names in an address to what they name, for those who may see it."""

from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone

from competitions.accounts.models import Visitor
from competitions.catalog.models import Phase, Task
from competitions.participants.access import Viewer, viewer_of


def task_or_404(user: Visitor, *, competition: str, task: str) -> tuple[Viewer, Task]:
    found = get_object_or_404(Task.objects.select_related("competition"), competition__slug=competition, slug=task)
    return viewer_of(user, found.competition), found


def phases_of(task: Task) -> list[Phase]:
    return list(task.phases.select_related("setup", "continues__setup"))


def phase_or_404(phases: list[Phase], slug: str | None) -> Phase:
    """The named phase or, with no name, the last ranked one that has opened, or else the first."""
    now = timezone.now()
    opened = [phase for phase in reversed(phases) if phase.has_opened_by(now) and not phase.is_trial]
    candidates = [phase for phase in phases if phase.slug == slug] if slug else opened + phases
    if not candidates:
        raise Http404
    return candidates[0]
