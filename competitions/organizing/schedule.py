"""Publishing a competition, and ending its phases."""

from collections.abc import Sequence

from django.utils import timezone

from competitions.accounts.models import User
from competitions.catalog.models import Competition, Phase
from competitions.catalog.models.competitions import changing
from competitions.organizing.audit import record
from competitions.organizing.fairness import check_phase, phases_sharing_truth


def publish(competition: Competition, *, published: bool, actor: User | None) -> None:
    """Raises ValidationError if a phase would give away one of another competition."""
    with changing(competition.pk):
        competition.published = published
        competition.save(update_fields=["published"])
        for phase in Phase.objects.filter(task__competition=competition) if published else []:
            check_phase(phase)
        record(competition.pk, actor, "Published" if published else "Unpublished")


def close_now(phase: Phase, *, actor: User) -> None:
    with changing(phase.competition_key):
        now = timezone.now()
        if not phase.has_closed_by(now):
            Phase.objects.filter(pk=phase.pk).update(closes_at=now)
            record(phase.competition_key, actor, "Closed a phase", str(phase))


def reveal_now(phases: Sequence[Phase], *, actor: User) -> None:
    """For phases of one competition. Raises ValidationError if that would give away one that stays hidden."""
    with changing(phases[0].competition_key):
        hidden = [phase for phase in phases if not phase.is_revealed]
        Phase.objects.filter(pk__in=[phase.pk for phase in hidden]).update(reveal_at=timezone.now())
        for phase in hidden:
            check_phase(Phase.objects.get(pk=phase.pk))
            record(phase.competition_key, actor, "Revealed a phase", str(phase))


def twins(phase: Phase) -> list[Phase]:
    """The competition's other ranked phases with the same truth, whose boards can only change together with it."""
    sharing = phases_sharing_truth(phase, phase.setup) if phase.setup and not phase.is_trial else []
    own = [other.pk for other in sharing if other.competition_key == phase.competition_key and not other.is_trial]
    return list(Phase.objects.filter(pk__in=own).select_related("task"))
