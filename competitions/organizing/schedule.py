"""Publishing a competition, and changing its phases' dates."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.utils import timezone

from competitions.accounts.models import User
from competitions.catalog.models import BoardMode, Competition, Phase, ScoringSetup, Task, audit, lock_competition
from competitions.organizing.fairness import check_phase, phases_sharing_truth
from evaluation.registry import protocol_class, protocol_names

SCHEDULE_FIELDS = ["opens_at", "closes_at", "board", "freeze_at", "reveal_at"]


def publish(competition: Competition, *, published: bool, actor: User | None) -> None:
    """Raises ValidationError if a scorer is untried, or a phase would give away one of another competition."""
    competition.published = published
    # Fill the cache of truth comparisons now: it reads each phase's truth, which is too slow under the lock.
    for task in competition.tasks.all() if published else []:
        _check_scorer(task)
        for phase in task.phases.all():
            phases_sharing_truth(phase)
    with lock_competition(competition.pk):
        competition.save(update_fields=["published"])
        for phase in Phase.objects.filter(task__competition=competition) if published else []:
            check_phase(phase)
        audit(competition.pk, actor, "Published" if published else "Unpublished")


def is_untried(setup: ScoringSetup) -> bool:
    """Whether it needs an organizer's scorer that has scored neither an example nor an entry."""
    if setup.example_id or not _takes_example(setup.protocol):
        return False
    return not setup.evaluations.exclude(scored=None).exists()


def _takes_example(protocol: str) -> bool:
    return protocol in protocol_names() and protocol_class(protocol).takes_example


def _check_scorer(task: Task) -> None:
    setups = [phase.setup for phase in task.phases.all() if phase.setup]
    if _takes_example(task.protocol) and not setups:
        raise ValidationError(f"The scorer of {task} has not been tried. Upload truth and an example submission.")
    for setup in filter(is_untried, setups):
        raise ValidationError(f"The scorer has not been tried on {setup.phase}. Upload an example submission there.")


def close_now(phase: Phase, *, actor: User) -> None:
    """Raises ValidationError if the phase has yet to open."""
    with lock_competition(phase.competition_id):
        phase.refresh_from_db()
        now = timezone.now()
        if not phase.has_closed_by(now):
            phase.close_by(now)
            _save(phase)
            audit(phase.competition_id, actor, "Closed a phase", str(phase))


def reveal_now(phases: Sequence[Phase], *, actor: User) -> None:
    """For phases of one competition. Raises ValidationError if that would give away one that stays hidden."""
    with lock_competition(phases[0].competition_id):
        now = timezone.now()
        hidden = [phase for phase in Phase.objects.filter(pk__in=[each.pk for each in phases]) if not phase.is_revealed]
        for phase in hidden:
            phase.reveal_at = now
            phase.close_by(now)
            _save(phase)
            audit(phase.competition_id, actor, "Revealed a phase", str(phase))
        for phase in hidden:
            check_phase(phase)


def copy_board(source: Phase, linked: Phase, *, actor: User) -> None:
    """Copy the source's board mode, freeze and reveal. Needs the competition's lock. Raises ValidationError."""
    linked.refresh_from_db()
    linked.board, linked.freeze_at, linked.reveal_at = source.board, source.freeze_at, source.reveal_at
    if linked.closes_at:
        linked.close_by(linked.closes_at)
    _save(linked)
    audit(linked.competition_id, actor, "Changed phase", f"{linked}\nleaderboard, freeze and reveal: as in {source}")


def check_schedule(phase: Phase) -> None:
    """Run `Phase.clean`, with the phase's name in each message. Raises ValidationError."""
    try:
        phase.clean()
    except ValidationError as error:
        raise ValidationError([f"{phase}: {message}" for message in error.messages]) from error


def fix_imported_schedule(phase: Phase) -> list[str]:
    """Make the dates and the mode fit each other, and say what that changed. It does not save."""
    changes = []
    if phase.reveal_at and phase.reveal_at <= timezone.now():
        phase.reveal_at = None
        changes.append("Its reveal time has passed, so it was cleared.")
    given = phase.closes_at, phase.freeze_at
    if phase.closes_at and phase.deadline:
        phase.close_by(phase.deadline)
    elif phase.freeze_at and phase.deadline:
        phase.freeze_at = min(phase.freeze_at, phase.deadline)
    if given != (phase.closes_at, phase.freeze_at):
        changes.append("A closing or freeze time after the phase's end was moved to that end.")
    while problem := next(phase.schedule_problems(), None):
        name, reason = problem
        setattr(phase, name, BoardMode.LIVE if name == "board" else None)
        changes.append(f"{reason} Its {name} was left out.")
    return changes


def linked_phases(phase: Phase) -> list[Phase]:
    """The competition's other ranked phases that share its truth, directly or through one another."""
    group = [phase]
    for member in group:
        for other in phases_sharing_truth(member):
            if other not in group and other.competition_id == phase.competition_id and not other.is_trial:
                group.append(Phase.objects.select_related("task").get(pk=other.pk))
    return [] if phase.is_trial else group[1:]


def _save(phase: Phase) -> None:
    check_schedule(phase)
    phase.save(update_fields=SCHEDULE_FIELDS)
