"""Moves each phase to the installed version of its protocol, be that later or earlier than its setup's.

The setup in use gets a successor with the same truth and options, every entry is rescored under that, and the board
then switches. An organizer's undecided rescoring starts again under the installed version, and stays undecided.
"""

from contextlib import suppress
from datetime import datetime

from django.conf import settings
from django.db import Error
from django.urls import reverse
from django.utils import timezone

from competitions.catalog.mailing import send_letters
from competitions.catalog.models import AuditEntry, Phase, ScoringSetup
from competitions.catalog.models.competitions import changing
from competitions.catalog.setups import upgraded_copy
from competitions.catalog.versions import NOT_INSTALLED, installed_version, is_installed, live_setups
from competitions.jobs.outages import is_outage
from competitions.submissions.evaluations import setups_of, update_all_entries
from competitions.submissions.models import Status
from competitions.submissions.switching import is_rescored, lost, switching
from evaluation.findings import Refusal, printable

MOST_LISTED = 20


class Overtaken(Exception):
    """An organizer or another scheduler has moved the phase meanwhile."""


def upgrade_protocols(*, started_at: datetime | None = None) -> None:
    """Take each phase one step on. `started_at` is when this process loaded its protocols."""
    found = live_setups().values_list(
        "phase", "protocol", "protocol_version", "created_at", "successor", "failed_version"
    )
    due, ahead = set(), set()
    for phase_id, protocol, version, created_at, successor, failed_version in found:
        installed = installed_version(protocol)
        if successor or failed_version != (None if version == installed else installed):
            due.add(phase_id)
        # A process with later code made it, so it is this one that is out of date.
        if version > installed and created_at > (started_at or timezone.now()):
            ahead.add(phase_id)
    for phase in Phase.objects.filter(pk__in=due - ahead).select_related("task__competition"):
        for setup in filter(None, [phase.setup, phase.next_setup]):
            with suppress(Overtaken):
                _upgrade(phase, setup)


def _upgrade(phase: Phase, setup: ScoringSetup) -> None:
    installed = installed_version(setup.protocol)
    if setup.protocol_version == installed:
        if setup.successor_id or setup.upgrade_fault:
            _set_state(phase, setup, "Called off an upgrade", f"{phase}: {_rules(setup)} is installed again")
    elif setup.successor and is_installed(setup.successor):
        _switch_when_rescored(phase, setup, setup.successor)
    elif setup.failed_version != installed:
        _begin(phase, setup, installed)


def _begin(phase: Phase, setup: ScoringSetup, installed: int) -> None:
    if installed == NOT_INSTALLED:
        _report_fault(phase, setup, installed, f"The protocol {setup.protocol} is not installed, or does not load.")
        return
    try:
        successor = upgraded_copy(setup)
    except Exception as error:
        if isinstance(error, Error) or is_outage(error):
            raise
        cause = str(error) if isinstance(error, Refusal) else printable(repr(error))
        fault = f"Version {installed} of the protocol {setup.protocol} cannot read the truth or the options:\n{cause}"
        _report_fault(phase, setup, installed, fault)
        return
    with changing(phase.competition_key):
        successor.save()
        detail = f"{phase}: from {_rules(setup)} to version {installed}"
        if Phase.objects.filter(pk=phase.pk, next_setup=setup).update(next_setup=successor):
            _audit(phase, "Restarted an undecided rescoring", detail)
            update_all_entries(phase)
        else:
            _set_state(phase, setup, "Began an upgrade", detail, successor=successor)
    if setup == phase.setup:
        _switch_when_rescored(phase, setup, successor)


def _report_fault(phase: Phase, setup: ScoringSetup, installed: int, fault: str) -> None:
    effect = (
        f"The leaderboard of {phase} stays as it is. Uploads are kept, and wait."
        if setup == phase.setup
        else f"The undecided rescoring of {phase} cannot go on."
    )
    with changing(phase.competition_key):
        _set_state(phase, setup, "Could not upgrade", f"{phase}: {fault}", failed_version=installed, fault=fault)
        _tell_organizers(phase, "Scoring has stopped after an upgrade", f"{fault}\n\n{effect}")


def _set_state(
    phase: Phase,
    setup: ScoringSetup,
    action: str,
    detail: str,
    *,
    successor: ScoringSetup | None = None,
    failed_version: int | None = None,
    fault: str = "",
) -> None:
    """Raises Overtaken."""
    with changing(phase.competition_key):
        unchanged = live_setups().filter(pk=setup.pk, successor=setup.successor_id, upgrade_fault=setup.upgrade_fault)
        if not unchanged.update(successor=successor, failed_version=failed_version, upgrade_fault=fault):
            raise Overtaken
        _audit(phase, action, detail)
        update_all_entries(phase)


def _switch_when_rescored(phase: Phase, setup: ScoringSetup, successor: ScoringSetup) -> None:
    if not is_rescored(successor) or _fails_throughout(successor):
        return
    losses = lost(successor)
    count, listed = losses.count(), losses.values_list("submission", "status")[:MOST_LISTED]
    news = f"{phase}: from {_rules(setup)} to version {successor.protocol_version}."
    if count:
        lines = [f"Submission {submission}: {status}" for submission, status in listed]
        news = "\n".join([f"{news} Entries that lost their score: {count:,}.", *lines])
    with switching(phase, successor):
        if setups_of(phase).successor != successor.pk:
            raise Overtaken
        _audit(phase, "Switched to upgraded scores", news)
        if count:
            _tell_organizers(phase, "Entries lost their score in an upgrade", news)


def _fails_throughout(successor: ScoringSetup) -> bool:
    """A broken installation must not empty the board. Organizers have heard of the failures, and can try them again."""
    evaluations = successor.evaluations
    return (
        lost(successor).filter(status=Status.FAILED).exists() and not evaluations.filter(status=Status.SCORED).exists()
    )


def _rules(setup: ScoringSetup) -> str:
    return f"{setup.protocol} version {setup.protocol_version}"


def _audit(phase: Phase, action: str, detail: str) -> None:
    AuditEntry.objects.create(competition_id=phase.competition_key, action=action, detail=detail)


def _tell_organizers(phase: Phase, subject: str, news: str) -> None:
    competition = phase.task.competition
    address = settings.SITE_URL + reverse("admin:catalog_competition_control", args=[competition.pk])
    send_letters(
        competition, competition.organizers.all(), subject=subject, body=f"{news}\n\nSee more here:\n\n{address}"
    )
