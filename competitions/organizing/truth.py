"""Changing what a phase is scored against: its truth, its split, or its task's options."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from django.core.files import File

from competitions.accounts.models import User
from competitions.catalog.models import Phase, ScoringSetup, Task
from competitions.catalog.models.competitions import changing
from competitions.catalog.setups import Split, create_setup
from competitions.organizing.audit import record
from competitions.organizing.deleting import delete_setup
from competitions.organizing.fairness import check_shared_truth
from competitions.organizing.rescoring import adopt
from evaluation.findings import Problem, Refusal


def change_truth(
    phase: Phase, *, actor: User, files: Sequence["File[Any]"] = (), split: Split | None = None, note: str = ""
) -> None:
    """What is left out stays as it is. Raises Refusal or ValidationError, and then keeps nothing."""
    with (
        _unless_refused(create_setup(phase, truth_files=files, split=split, note=note, actor=actor)) as setup,
        changing(phase.competition_key),
    ):
        _put_to_use(phase, setup, actor, "Uploaded truth" if files else "Changed the scoring")


def change_scoring(task: Task, *, actor: User, save: Callable[[], None]) -> None:
    """Read each phase's truth under the task's unsaved options, then `save` the task and move every phase, or none.

    Raises Refusal or ValidationError.
    """
    with ExitStack() as drafts:
        phases = task.phases.exclude(setup=None)
        setups = [drafts.enter_context(_unless_refused(_reread(phase, actor))) for phase in phases]
        with changing(task.competition_id):
            save()
            for setup in setups:
                _put_to_use(setup.phase, setup, actor, "Changed the scoring")


def describe_split(setup: ScoringSetup) -> str:
    if setup.private_list:
        return f"private samples listed in {setup.private_list.name}"
    return f"{setup.private_share * 100:g}% private" if setup.private_share else "no split"


def _reread(phase: Phase, actor: User) -> ScoringSetup:
    try:
        return create_setup(phase, actor=actor)
    except Refusal as refusal:
        heading = Problem("", "", f'The truth of "{phase.title}" cannot be read under these settings.')
        raise Refusal([heading, *refusal.problems]) from refusal


def _put_to_use(phase: Phase, setup: ScoringSetup, actor: User, action: str) -> None:
    # Parsing took a while, in which the phase's settings may have changed.
    phase.refresh_from_db()
    check_shared_truth(phase, setup)
    adopt(phase, setup)
    record(phase.competition_key, actor, action, f"{phase}: {setup.truth}, {describe_split(setup)}")


@contextmanager
def _unless_refused(setup: ScoringSetup) -> Iterator[ScoringSetup]:
    try:
        yield setup
    except Exception:
        delete_setup(setup)
        raise
