"""Moves each phase to the installed version of its protocol, be that later or earlier than its setup's.

The setup in use gets a successor with the same truth and options, every entry is rescored under that, and the board
then switches. An organizer's undecided rescoring starts again under the installed version, and stays undecided.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from django.db import Error
from django.utils import timezone

from competitions.catalog.mailing import email_organizers
from competitions.catalog.models import Phase, ScoringSetup, audit, lock_competition
from competitions.catalog.setups import upgraded_copy
from competitions.catalog.versions import NOT_INSTALLED, installed_version, is_installed, live_setups
from competitions.jobs.isolation import is_outage
from competitions.submissions.evaluations import (
    activating_setup,
    is_rescored,
    losing_scores,
    setups_of,
    update_all_entries,
)
from competitions.submissions.models import Status
from evaluation.findings import Refusal, printable

MOST_LISTED = 20


class ConcurrentChange(Exception):
    """An organizer or another scheduler has changed the phase's setups meanwhile."""


@dataclass
class SchedulerState:
    """The state of one scheduler process, whose installed protocols cannot change while it runs."""

    started_at: datetime = field(default_factory=timezone.now)
    # Setups that it could not upgrade. The next process tries again, since the installation may have been fixed.
    unreadable: set[int] = field(default_factory=set)


def upgrade_protocols(process: SchedulerState | None = None) -> None:
    """Do the next step of each phase's upgrade."""
    process = process or SchedulerState()
    due, ahead = set(), set()
    for setup in live_setups().only(
        "phase", "protocol", "protocol_version", "created_at", "successor", "upgrade_fault"
    ):
        installed = installed_version(setup.protocol)
        if setup.protocol_version != installed or setup.successor_id or setup.upgrade_fault:
            due.add(setup.phase_id)
        # A process with newer code made this setup, so this process must not downgrade it.
        if setup.protocol_version > installed and setup.created_at > process.started_at:
            ahead.add(setup.phase_id)
    for phase in Phase.objects.filter(pk__in=due - ahead).select_related("task__competition"):
        for setup in filter(None, [phase.setup, phase.next_setup]):
            with suppress(ConcurrentChange):
                _upgrade(phase, setup, process)


def _upgrade(phase: Phase, setup: ScoringSetup, process: SchedulerState) -> None:
    if is_installed(setup):
        if setup.successor_id or setup.upgrade_fault:
            _set_state(phase, setup, "Called off an upgrade", f"{phase}: {_version(setup)} is installed again")
    elif setup.successor and is_installed(setup.successor):
        _switch_when_rescored(phase, setup, setup.successor)
    elif setup.pk not in process.unreadable:
        try:
            successor = upgraded_copy(setup)
        except Exception as error:
            if isinstance(error, Error) or is_outage(error):
                raise
            _report_fault(phase, setup, _describe_fault(setup, error))
            process.unreadable.add(setup.pk)
        else:
            _begin(phase, setup, successor)


def _describe_fault(setup: ScoringSetup, error: Exception) -> str:
    installed = installed_version(setup.protocol)
    if installed == NOT_INSTALLED:
        return f"The protocol {setup.protocol} is not installed, or does not load."
    cause = str(error) if isinstance(error, Refusal) else printable(repr(error))
    return f"Version {installed} of the protocol {setup.protocol} cannot read the truth or the options:\n{cause}"


def _begin(phase: Phase, setup: ScoringSetup, successor: ScoringSetup) -> None:
    with lock_competition(phase.competition_id):
        successor.save()
        detail = f"{phase}: from {_version(setup)} to version {successor.protocol_version}"
        if Phase.objects.filter(pk=phase.pk, next_setup=setup).update(next_setup=successor):
            audit(phase.competition_id, None, "Restarted an undecided rescoring", detail)
            update_all_entries(phase)
        else:
            _set_state(phase, setup, "Began an upgrade", detail, successor=successor)
    if setup == phase.setup:
        _switch_when_rescored(phase, setup, successor)


def _report_fault(phase: Phase, setup: ScoringSetup, fault: str) -> None:
    if fault == setup.upgrade_fault:
        return
    effect = (
        f"The leaderboard of {phase} stays as it is. Uploads are kept, and wait."
        if setup == phase.setup
        else f"The undecided rescoring of {phase} cannot go on."
    )
    with lock_competition(phase.competition_id):
        _set_state(phase, setup, "Could not upgrade", f"{phase}: {fault}", fault=fault)
        _tell_organizers(phase, "Scoring has stopped after an upgrade", f"{fault}\n\n{effect}")


def _set_state(
    phase: Phase, setup: ScoringSetup, action: str, detail: str, successor: ScoringSetup | None = None, fault: str = ""
) -> None:
    """Raises ConcurrentChange."""
    with lock_competition(phase.competition_id):
        unchanged = live_setups().filter(pk=setup.pk, successor=setup.successor_id, upgrade_fault=setup.upgrade_fault)
        if not unchanged.update(successor=successor, upgrade_fault=fault):
            raise ConcurrentChange
        audit(phase.competition_id, None, action, detail)
        update_all_entries(phase)


def _switch_when_rescored(phase: Phase, setup: ScoringSetup, successor: ScoringSetup) -> None:
    if not is_rescored(successor) or _mostly_fails(successor):
        return
    losses = losing_scores(successor)
    count, listed = losses.count(), losses.values_list("submission", "status")[:MOST_LISTED]
    message = f"{phase}: from {_version(setup)} to version {successor.protocol_version}."
    if count:
        lines = [f"Submission {submission}: {status}" for submission, status in listed]
        message = "\n".join([f"{message} Entries that lost their score: {count:,}.", *lines])
    with activating_setup(phase, successor):
        if setups_of(phase).successor != successor.pk:
            raise ConcurrentChange
        audit(phase.competition_id, None, "Switched to upgraded scores", message)
        if count:
            _tell_organizers(phase, "Entries lost their score in an upgrade", message)


def _mostly_fails(successor: ScoringSetup) -> bool:
    """A broken installation must not empty the board. Organizers have heard of the failures, and can try them again."""
    failed = losing_scores(successor).filter(status=Status.FAILED).count()
    return failed > successor.evaluations.filter(status=Status.SCORED).exclude(scored=None).count()


def _version(setup: ScoringSetup) -> str:
    return f"{setup.protocol} version {setup.protocol_version}"


def _tell_organizers(phase: Phase, subject: str, message: str) -> None:
    email_organizers(phase.task.competition, subject=subject, text=f"{message}\n\nSee more here:")
