"""Makes each phase's dates fit its mode. No board changes, and the audit log says what did."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from django.db import migrations
from django.utils import timezone

FIELDS = ["board", "opens_at", "closes_at", "freeze_at", "reveal_at"]


def mend_phases(apps: Any, schema_editor: Any) -> None:
    now = timezone.now()
    phases = {phase.pk: phase for phase in apps.get_model("catalog", "Phase").objects.select_related("task", "setup")}
    before = {key: {name: getattr(phase, name) for name in FIELDS} for key, phase in phases.items()}
    for phase in phases.values():
        _drop_idle_times(phase)
    # The board of a post-competition phase depends on the phase that it continues, so those come first.
    for phase in sorted(phases.values(), key=lambda phase: bool(phase.continues_id)):
        _end_at_reveal(phase, phases.get(phase.continues_id), now)
    _postpone_early_reveals([phase for phase in phases.values() if phase.reveal_at and phase.reveal_at > now])
    for key, phase in phases.items():
        _freeze_by_deadline(phase, now)
        if original := phases.get(phase.continues_id):
            follows_at = original.reveal_at or original.closes_at
            if phase.opens_at and follows_at and max(phase.opens_at, now) < follows_at:
                phase.opens_at = None
        if changes := list(_changes(phase, before[key])):
            phase.save(update_fields=FIELDS)
            apps.get_model("catalog", "AuditEntry").objects.create(
                competition_id=phase.task.competition_id,
                action="Made a phase's dates fit its leaderboard",
                detail="\n".join([f"{phase.task.title}: {phase.title}", *changes]),
            )


def _has_own_split(phase: Any) -> bool:
    return bool(phase.setup and (phase.setup.private_list_id or phase.setup.private_share))


def _drop_idle_times(phase: Any) -> None:
    if phase.reveal_at and _has_own_split(phase) and (phase.closes_at or phase.is_trial):
        # The reveal was its deadline already.
        phase.closes_at = min(phase.closes_at or phase.reveal_at, phase.reveal_at)
    if phase.is_trial:
        phase.board, phase.reveal_at = "live", None
    if phase.board != "frozen":
        phase.freeze_at = None
    if phase.board == "live" and not _has_own_split(phase):
        phase.reveal_at = None


def _is_revealed(phase: Any, now: datetime) -> bool:
    withholds_scores = phase.board != "live" or _has_own_split(phase)
    return not withholds_scores or bool(phase.reveal_at and phase.reveal_at <= now)


def _end_at_reveal(phase: Any, original: Any, now: datetime) -> None:
    """For a phase that went on after its reveal."""
    if not phase.reveal_at or phase.reveal_at > now or _has_own_split(phase):
        return
    if phase.closes_at and phase.closes_at <= now:
        phase.reveal_at = max(phase.reveal_at, phase.closes_at)
        return
    # It stays open, and keeps the scores of further entries back if that takes no row off a board.
    phase.reveal_at = None
    if _has_entries(phase) and phase.continuations.exists():
        phase.board, phase.freeze_at = "live", None
    elif _is_revealed(original, now) if original else _has_entries(phase):
        phase.board, phase.freeze_at = "frozen", now


def _has_entries(phase: Any) -> bool:
    return bool(phase.submissions.exists() or phase.continuations.exclude(submissions=None).exists())


def _postpone_early_reveals(waiting: list[Any]) -> None:
    """Teams keep the deadline that they were given, and phases with the same truth keep one reveal."""
    for phase in waiting:
        if not phase.closes_at or phase.closes_at <= phase.reveal_at:
            continue
        twins = [other for other in waiting if other.reveal_at == phase.reveal_at and _share_truth(phase, other)]
        for each in {phase, *twins}:
            if _has_own_split(each):
                each.closes_at = each.closes_at or each.reveal_at
            each.reveal_at = phase.closes_at


def _share_truth(one: Any, other: Any) -> bool:
    return bool(one.setup and other.setup and set(one.setup.fingerprints) & set(other.setup.fingerprints))


def _freeze_by_deadline(phase: Any, now: datetime) -> None:
    deadline = phase.closes_at or phase.reveal_at
    if not (phase.freeze_at and deadline and deadline < phase.freeze_at):
        return
    if _is_revealed(phase, now) or not phase.submissions.filter(received_at__gte=deadline).exists():
        phase.freeze_at = deadline


def _changes(phase: Any, before: dict[str, Any]) -> Iterator[str]:
    for name, old in before.items():
        if (new := getattr(phase, name)) != old:
            yield f"{phase._meta.get_field(name).verbose_name}: {_shown(old)} → {_shown(new)}"


def _shown(value: object) -> str:
    return f"{value:%Y-%m-%d %H:%M}" if isinstance(value, datetime) else str(value or "none")


class Migration(migrations.Migration):
    dependencies = [("catalog", "0006_phase_reopenings"), ("submissions", "0001_initial")]

    operations = [migrations.RunPython(mend_phases, migrations.RunPython.noop)]
