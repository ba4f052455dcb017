"""Where phases and competitions stand in time."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Prefetch, QuerySet, prefetch_related_objects
from django.utils import timezone

from competitions.catalog.models import Competition, Phase, State, Task


@dataclass(frozen=True)
class Schedule:
    competition: Competition
    tasks: list[Task]

    @property
    def phases(self) -> list[Phase]:
        return [phase for task in self.tasks for phase in task.phases.all()]

    @property
    def state(self) -> State:
        # A trial phase often has no end, and a post-competition one waits for the reveal.
        counted = [phase for phase in self.phases if not phase.is_trial and (phase.is_open or not phase.continues)]
        return min((phase.state for phase in counted), key=list(State).index, default=State.UPCOMING)

    @property
    def next_deadline(self) -> datetime | None:
        return _soonest([phase.deadline for phase in self.phases])

    @property
    def next_opening(self) -> datetime | None:
        return _soonest([phase.opens_at for phase in self.phases])


def schedule_of(competition: Competition) -> Schedule:
    return _load([competition])[0]


def schedules_of(competitions: QuerySet[Competition]) -> list[Schedule]:
    """Open competitions come first."""
    return sorted(
        _load(list(competitions.select_related("event"))), key=lambda schedule: list(State).index(schedule.state)
    )


def _load(competitions: list[Competition]) -> list[Schedule]:
    phases = Phase.objects.select_related("setup", "continues__setup")
    prefetch_related_objects(competitions, "tasks", Prefetch("tasks__phases", phases))
    return [Schedule(competition, list(competition.tasks.all())) for competition in competitions]


def _soonest(moments: list[datetime | None]) -> datetime | None:
    now = timezone.now()
    return min((moment for moment in moments if moment and moment > now), default=None)
