"""Moving a phase to a new setup: score every entry under it in the background, then switch in one step."""

from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef, Q, QuerySet

from competitions.accounts.models import User
from competitions.catalog.models import Phase, ScoringSetup, Task, audit, lock_competition
from competitions.catalog.setups import rules_of
from competitions.catalog.versions import is_installed, live_setups, why_not_installed
from competitions.jobs.models import Priority
from competitions.jobs.queueing import enqueue
from competitions.submissions.evaluations import (
    BATCH,
    REFUSED,
    SCORABLE,
    SCORE_JOB,
    activating_setup,
    entries_of,
    is_rescored,
    request_evaluations,
    request_runs,
    setups_of,
    update_all_entries,
)
from competitions.submissions.models import Evaluation, Status, Submission
from evaluation.findings import counted

REPLACED = "The rescoring that you looked at has ended or was replaced."


def adopt(phase: Phase, setup: ScoringSetup) -> None:
    """Use the setup at once if there is nothing to rescore, or else begin rescoring under it."""
    with lock_competition(phase.competition_id):
        phase.refresh_from_db(fields=["setup"])
        phase.setup, phase.next_setup = (phase.setup, setup) if has_entries(phase) else (setup, None)
        phase.save(update_fields=["setup", "next_setup"])
        update_all_entries(phase)


def switch(phase: Phase, *, seen: int | None = None, actor: User | None = None) -> None:
    """Put the rescored board in place. Uploads that came in meanwhile join it as they are scored.

    `seen` is the setup that the organizer looked at. Never call it inside `lock_competition`. Raises ValidationError.
    """
    new = finished(phase, seen=seen)
    with activating_setup(phase, new):
        undecided(phase, seen=new.pk)
        audit(phase.competition_id, actor, "Switched to new scores", f"{phase}: {new.truth}, {new.split_label}")


def discard(phase: Phase, *, seen: int | None = None, actor: User | None = None) -> None:
    """Stop a rescoring. The board stays as it is. Raises ValidationError."""
    with lock_competition(phase.competition_id):
        new = undecided(phase, seen=seen)
        phase.next_setup = None
        phase.save(update_fields=["next_setup"])
        update_all_entries(phase)
        audit(phase.competition_id, actor, "Discarded a rescoring", f"{phase}: {new.truth}, {new.split_label}")
        _restore_options(phase, new, actor)


def failures(competition_id: int) -> QuerySet[Evaluation]:
    """Failed evaluations that still matter: those under a live setup, and the latest one of a failed entry."""
    later = Evaluation.objects.filter(submission=OuterRef("submission"), pk__gt=OuterRef("pk"))
    is_latest = Q(submission__status=Status.FAILED) & ~Exists(later)
    failed = Evaluation.objects.filter(setup__phase__task__competition=competition_id, status=Status.FAILED)
    return failed.filter(Q(setup__in=live_setups().filter(successor=None)) | is_latest)


def try_again(competition_id: int, evaluations: QuerySet[Evaluation], *, actor: User | None = None) -> int:
    """Queue these of the competition's `failures` once more, a batch at a time. Returns how many there were."""
    ids = list(evaluations.values_list("pk", flat=True))
    for start in range(0, len(ids), BATCH):
        with lock_competition(competition_id):
            failed = Evaluation.objects.filter(pk__in=ids[start : start + BATCH], status=Status.FAILED)
            _run_again(failed.filter(submission__run__has_output=False))
            rows = list(failed.values_list("setup__phase", "setup", "pk", "submission"))
            for phase in Phase.objects.filter(pk__in={row[0] for row in rows}):
                _queue_again(phase, [row[1:] for row in rows if row[0] == phase.pk])
    audit(competition_id, actor, "Tried failures again", counted(len(ids), "evaluation"))
    return len(ids)


def has_entries(phase: Phase) -> bool:
    return entries_of(phase).filter(SCORABLE | REFUSED).exists()


def undecided(phase: Phase, *, seen: int | None) -> ScoringSetup:
    """The setup that is being tried, if it is the one that the organizer has seen. Raises ValidationError."""
    phase.refresh_from_db(fields=["setup", "next_setup"])
    if not phase.next_setup or seen not in (None, phase.next_setup_id):
        raise ValidationError(REPLACED if seen else "No rescoring is under way.")
    return phase.next_setup


def finished(phase: Phase, *, seen: int | None) -> ScoringSetup:
    """Like `undecided`, once every entry has been scored under it."""
    new = undecided(phase, seen=seen)
    if not is_installed(new):
        raise ValidationError(why_not_installed(new))
    if not is_rescored(new):
        raise ValidationError("Rescoring has not finished.")
    return new


def _restore_options(phase: Phase, discarded: ScoringSetup, actor: User | None) -> None:
    """Give the task its old options back, unless another of its phases has entries scored under the new ones."""
    task, kept = Task.objects.get(pk=phase.task_id), phase.setup
    assert kept, "Only a phase that has a setup is rescored."
    if not rules_of(task) == rules_of(discarded) != rules_of(kept):
        return
    latest = [other.next_setup or other.setup for other in task.phases.all()]
    changed = [setup for setup in latest if setup and rules_of(setup) == rules_of(discarded)]
    if any(has_entries(setup.phase) for setup in changed):
        return
    task.protocol, task.options = rules_of(kept)
    task.save(update_fields=["protocol", "options"])
    audit(task.competition_id, actor, "Restored a task's options", str(task))
    # Phases with no entries switched to the new options at once, so switch them back.
    for setup in changed:
        alike = setup.truth.setups.filter(private_list=setup.private_list_id, private_share=setup.private_share)
        if earlier := [each for each in alike.order_by("pk") if rules_of(each) == rules_of(kept)]:
            adopt(setup.phase, earlier[-1])


def _run_again(failed: QuerySet[Evaluation]) -> None:
    """Queue the programs whose run failed. They have no output, so there is nothing to score yet."""
    programs = list(failed.values_list("submission", flat=True))
    Evaluation.objects.filter(submission__in=programs).delete()
    Submission.objects.filter(pk__in=programs).update(status=Status.QUEUED)
    request_runs(Submission.objects.filter(pk__in=programs), Priority.NORMAL)


def _queue_again(phase: Phase, failed: list[tuple[int, int, int]]) -> None:
    """Each failure is a setup, an evaluation and a submission."""
    setups = setups_of(phase)
    for target in setups.scored_under:
        ids = [evaluation for setup, evaluation, _ in failed if setup == target]
        Evaluation.objects.filter(pk__in=ids).update(status=Status.QUEUED, errors=[], fault="", finished_at=None)
        enqueue(SCORE_JOB, ids, priority=Priority.NORMAL if target == setups.current else Priority.RESCORING)
    shown = [submission for setup, _, submission in failed if setup != setups.upcoming]
    entries = Submission.objects.filter(pk__in=shown)
    entries.filter(status=Status.FAILED).update(status=Status.QUEUED)
    request_evaluations(phase, entries)
