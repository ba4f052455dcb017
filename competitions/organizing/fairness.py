"""No phase may show scores against truth that another phase still keeps secret."""

from collections.abc import Iterator
from copy import copy

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils import timezone

from competitions.catalog.fingerprints import share_truth
from competitions.catalog.models import BoardMode, Competition, Phase, ScoringSetup

NOT_REVEALED = (
    "which is not revealed yet. Use other truth, hide both until one reveal, "
    "or add a post-competition phase, which opens after the reveal."
)
NOTHING_TO_REVEAL = (
    "With no private split, this live leaderboard would have nothing to reveal. First clear the phase's reveal time."
)
STILL_RANKED = "which has not closed. A trial shows everything, so it needs a public sample as its own truth."
IN_PART = " They have all or some samples in common. If those only have the same names, rename them in one."


def check_setup(phase: Phase, setup: ScoringSetup) -> None:
    """Raises ValidationError unless the phase can be scored under this setup."""
    if phase.reveal_at and not _under(phase, setup).withholds_scores:
        raise ValidationError(NOTHING_TO_REVEAL)
    if conflict := next(_conflicts(phase, setup), None):
        raise ValidationError(conflict)


def check_phase(phase: Phase) -> None:
    """Raises ValidationError if the phase would give another away, or be given away."""
    if conflict := conflict_of(phase):
        raise ValidationError(conflict)


def conflict_of(phase: Phase) -> str:
    """What `check_phase` objects to, if anything."""
    return next((conflict for setup in _setups(phase) for conflict in _conflicts(phase, setup)), "")


def phases_sharing_truth(phase: Phase, setup: ScoringSetup | None = None) -> list[Phase]:
    """With this setup, or else with one of the phase's. Each has the setup that shares it in place of its own."""
    ours = [setup] if setup else _setups(phase)
    return [other for other, theirs in _others(phase) if any(share_truth(each, theirs) for each in ours)]


def _others(phase: Phase) -> Iterator[tuple[Phase, ScoringSetup]]:
    others = Phase.objects.filter(_nearby(phase.task.competition)).exclude(pk=phase.pk)
    for other in others.select_related("task__competition", "setup", "next_setup"):
        for setup in _setups(other):
            yield _under(other, setup), setup


def _setups(phase: Phase) -> list[ScoringSetup]:
    """The one in use, and the one that is being tried."""
    return [setup for setup in (phase.setup, phase.next_setup) if setup]


def _conflicts(phase: Phase, setup: ScoringSetup) -> Iterator[str]:
    own = _under(phase, setup)
    for other, theirs in _others(phase):
        for shown, secret in [(own, other), (other, own)]:
            if _gives_away(shown, secret) and share_truth(setup, theirs):
                yield (
                    f'"{_name(shown, own)}" would show scores against the same truth as "{_name(secret, own)}", '
                    + (STILL_RANKED if secret.is_revealed else NOT_REVEALED)
                    + IN_PART
                )


def _nearby(competition: Competition) -> Q:
    """Another competition counts only if all of this one's organizers run it, so a refusal tells them nothing new."""
    own = Q(task__competition=competition)
    organizers = list(competition.organizers.all())
    if not (competition.published and organizers):
        return own
    known = Competition.objects.filter(published=True)
    for organizer in organizers:
        known = known.filter(organizers=organizer)
    return own | Q(task__competition__in=known)


def _gives_away(shown: Phase, secret: Phase) -> bool:
    if secret.is_trial:
        return False
    # A live board with no split has no score to reveal, but a trial would show its labels, and cost no quota.
    if secret.is_revealed:
        return shown.is_trial and not secret.has_closed_by(timezone.now())
    if shown.is_trial or not (shown.board == BoardMode.HIDDEN or _freezes_in_time(shown, secret)):
        return True
    return shown.reveal_at is not None and (secret.reveal_at is None or shown.reveal_at < secret.reveal_at)


def _freezes_in_time(shown: Phase, secret: Phase) -> bool:
    """One that closes at its freeze has no later entries to hide."""
    if not (shown.board == secret.board == BoardMode.FROZEN) or shown.has_split or secret.has_split:
        return False
    assert shown.freeze_at and secret.freeze_at
    return shown.freeze_at <= secret.freeze_at or secret.freeze_at == secret.closes_at


def _under(phase: Phase, setup: ScoringSetup) -> Phase:
    supposed = copy(phase)
    supposed.setup = setup
    return supposed


def _name(phase: Phase, own: Phase) -> str:
    elsewhere = phase.competition_key != own.competition_key
    return f"{phase.task.competition}, {phase}" if elsewhere else str(phase)
