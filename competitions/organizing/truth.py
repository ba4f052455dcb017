"""Changing what a phase is scored against: its truth, its split, or its task's options."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files import File

from competitions.accounts.models import User
from competitions.catalog.models import Phase, ScoringSetup, StoredFile, Subset, Task, audit, lock_competition
from competitions.catalog.prepared import prepare
from competitions.catalog.setups import Split, create_setup, rules_of
from competitions.merging import Outdated
from competitions.organizing.deleting import delete_setup
from competitions.organizing.fairness import check_setup, phases_sharing_truth
from competitions.organizing.rescoring import adopt
from competitions.organizing.schedule import is_untried
from evaluation.findings import Problem, Refusal


def change_truth(
    phase: Phase,
    *,
    actor: User,
    files: Sequence["File[Any]"] = (),
    example: StoredFile | None = None,
    split: Split | None = None,
    **settings: Any,
) -> None:
    """What is left out stays as it is, options included. With no files, example or split, it takes the task's options.

    The further `settings` are those of `draft_setup`. Raises Refusal or ValidationError, and then keeps nothing.
    """
    rules = rules_of(rules_source(phase) if files or example or split else phase.task)
    is_first = not phase.task.phases.exclude(setup=None).exists()
    draft = create_setup(phase, truth_files=files, example=example, split=split, rules=rules, actor=actor, **settings)
    with _deleting_on_error(draft) as setup, lock_competition(phase.competition_id):
        _adopt_checked(phase, setup, actor, "Uploaded truth" if files else "Changed the scoring")
    if is_first:
        _take_options_from_truth(setup, actor)


def change_scoring(task: Task, *, actor: User, save: Callable[[], None]) -> None:
    """Read each phase's truth under the task's new options, then call `save` and start using them.

    Either every phase moves to the new options or none does. Raises Refusal or ValidationError.
    """
    with ExitStack() as drafts:
        phases = [phase for phase in task.phases.exclude(setup=None) if rules_of(rules_source(phase)) != rules_of(task)]
        setups = [drafts.enter_context(_deleting_on_error(_reread(phase, actor))) for phase in phases]
        with lock_competition(task.competition_id):
            save()
            for setup in setups:
                _adopt_checked(setup.phase, setup, actor, "Changed the scoring")


def rules_source(phase: Phase) -> ScoringSetup | Task:
    """Where a truth correction takes its protocol and options from. The task may have ones that were discarded."""
    return phase.next_setup or phase.setup or phase.task


def _take_options_from_truth(setup: ScoringSetup, actor: User) -> None:
    prepared, task = prepare(setup), Task.objects.get(pk=setup.phase.task_id)
    taken = prepared.protocol.options_from_truth(prepared.truth, prepared.subsets[Subset.PUBLIC])
    if taken and rules_of(task) == rules_of(setup):
        task.options = task.options | taken
        change_scoring(task, actor=actor, save=partial(task.save, update_fields=["options"]))


def _reread(phase: Phase, actor: User) -> ScoringSetup:
    try:
        return create_setup(phase, actor=actor)
    except Refusal as refusal:
        heading = Problem("", "", f'The truth of "{phase.title}" cannot be read under these settings.')
        raise Refusal([heading, *refusal.problems]) from refusal


def _adopt_checked(phase: Phase, setup: ScoringSetup, actor: User, action: str) -> None:
    # Parsing took a while, in which the phase's settings may have changed.
    built_on = phase.next_setup_id or phase.setup_id
    phase.refresh_from_db()
    if (phase.next_setup_id or phase.setup_id) != built_on:
        raise Outdated
    check_setup(phase, setup)
    if phase.task.competition.published and not phase.setup and is_untried(setup):
        raise ValidationError("The competition is published, so give an example submission to prove the scorer.")
    adopt(phase, setup)
    audit(phase.competition_id, actor, action, f"{phase}: {setup.truth}, {setup.split_label}")


@contextmanager
def _deleting_on_error(setup: ScoringSetup) -> Iterator[ScoringSetup]:
    try:
        # Fill the cache of truth comparisons now: it reads each phase's truth, which is too slow under the lock.
        phases_sharing_truth(setup.phase, setup)
        yield setup
    except Exception:
        delete_setup(setup)
        raise
