"""No phase may show scores against truth that another phase still keeps secret."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from itertools import product

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils import timezone

from competitions.catalog.fingerprints import share_truth
from competitions.catalog.models import BoardMode, Competition, DetailsAudience, Phase, ScoringSetup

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
    if phase.reveal_at and not _with_setup(phase, setup).withholds_scores:
        raise ValidationError(NOTHING_TO_REVEAL)
    for conflict in _conflicts(phase, [setup], _comparable_phases(phase.task.competition)).values():
        raise ValidationError(conflict)


def check_phase(phase: Phase) -> None:
    """Raises ValidationError if this phase's scores would leak another's secret truth, or the reverse."""
    for conflict in _conflicts(phase, _setups(phase), _comparable_phases(phase.task.competition)).values():
        raise ValidationError(conflict)


@contextmanager
def no_new_conflicts(phases: Sequence[Phase]) -> Iterator[None]:
    """Wrap it around a change of these phases' settings, under the lock. Raises ValidationError.

    An import or an upgrade can leave a conflict behind. Such a conflict blocks only a change that shows more.
    """
    competition = Competition.objects.get(pk=phases[0].competition_id)
    before = _comparable_phases(competition)
    yield
    after = _comparable_phases(competition)
    for old in (phase for phase in before if phase in phases):
        new, known = after[after.index(old)], _conflicts(old, _setups(old), before)
        for other, conflict in _conflicts(new, _setups(new), after).items():
            if other not in known or _shows_more(old, new):
                raise ValidationError(conflict)


def conflicts_in(competition: Competition) -> Iterator[tuple[Phase, str]]:
    """Each of its phases that `check_phase` would refuse once it is published, with the reason."""
    supposed = copy(competition)
    supposed.published = True
    comparable = _comparable_phases(supposed)
    for phase in comparable:
        if phase.competition_id == competition.pk and (found := _conflicts(phase, _setups(phase), comparable)):
            yield phase, next(iter(found.values()))


def phases_sharing_truth(phase: Phase, setup: ScoringSetup | None = None) -> list[Phase]:
    """The other phases whose truth overlaps this setup's, or by default the phase's own.

    Each is a copy whose `setup` is the overlapping one, even if that is only being tried in a rescoring.
    """
    ours, others = [setup] if setup else _setups(phase), _others(phase, _comparable_phases(phase.task.competition))
    return [other for other, theirs in others if any(share_truth(each, theirs) for each in ours)]


def _others(phase: Phase, comparable: Sequence[Phase]) -> list[tuple[Phase, ScoringSetup]]:
    return [(_with_setup(other, setup), setup) for other in comparable if other != phase for setup in _setups(other)]


def _setups(phase: Phase) -> list[ScoringSetup]:
    """The one in use, and the one that is being tried."""
    return [setup for setup in (phase.setup, phase.next_setup) if setup]


def _conflicts(phase: Phase, setups: Sequence[ScoringSetup], comparable: Sequence[Phase]) -> dict[int, str]:
    """The message for each conflict, by the other phase's id."""
    found = {}
    for ours, (other, theirs) in product(setups, _others(phase, comparable)):
        own = _with_setup(phase, ours)
        for shown, secret in [(other, own), (own, other)]:
            if _gives_away(shown, secret) and share_truth(ours, theirs):
                found[other.pk] = (
                    f'"{_name(shown, own)}" would show scores against the same truth as "{_name(secret, own)}", '
                    + (STILL_RANKED if secret.is_revealed else NOT_REVEALED)
                    + IN_PART
                )
    return found


def _shows_more(old: Phase, new: Phase) -> bool:
    """Whether new settings show anything about the phase's truth that the old ones did not, or not so soon."""
    if old.is_trial or new.is_trial:
        return not old.is_trial
    if DetailsAudience.values.index(new.details) > DetailsAudience.values.index(old.details):
        return True
    if old.is_revealed:
        return False
    if new.reveal_at and not (old.reveal_at and old.reveal_at <= new.reveal_at):
        return True
    if old.freeze_at and new.freeze_at:
        return old.freeze_at < new.freeze_at
    return BoardMode.values.index(new.board) < BoardMode.values.index(old.board)


def _comparable_phases(competition: Competition) -> list[Phase]:
    """The phases to compare with: this competition's, and those of others that all its organizers run.

    Comparing with any other competition would let a refusal tell an organizer about someone else's truth.
    """
    counted = Q(task__competition=competition)
    organizers = list(competition.organizers.all())
    if competition.published and organizers:
        known = Competition.objects.filter(published=True)
        for organizer in organizers:
            known = known.filter(organizers=organizer)
        counted |= Q(task__competition__in=known)
    return list(Phase.objects.filter(counted).select_related("task__competition", "setup", "next_setup"))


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
    """Whether `shown` freezes no later than `secret`, or `secret` closes at its freeze and so hides no entry."""
    if not (shown.board == secret.board == BoardMode.FROZEN) or shown.has_split or secret.has_split:
        return False
    assert shown.freeze_at and secret.freeze_at
    return shown.freeze_at <= secret.freeze_at or secret.freeze_at == secret.closes_at


def _with_setup(phase: Phase, setup: ScoringSetup) -> Phase:
    supposed = copy(phase)
    supposed.setup = setup
    return supposed


def _name(phase: Phase, own: Phase) -> str:
    elsewhere = phase.competition_id != own.competition_id
    return f"{phase.task.competition}, {phase}" if elsewhere else str(phase)
