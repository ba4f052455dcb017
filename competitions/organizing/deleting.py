"""Deleting what no submission refers to, with its stored files."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.core.exceptions import ValidationError
from django.db.models import Model, ProtectedError, RestrictedError

from competitions.catalog.models import (
    Competition,
    Download,
    FactField,
    Figure,
    ImageSet,
    Phase,
    Runtime,
    ScoringSetup,
    StoredFile,
    Task,
    TruthVersion,
    lock_competition,
)
from competitions.catalog.prepared import file_options
from competitions.catalog.releasing import delete_files
from competitions.participants.models import Membership
from competitions.submissions.facts import delete_pdfs
from competitions.submissions.models import FactFile, Method, ProgramRun, QuotaGrant, Submission
from evaluation.registry import protocol_names

IN_USE = "This cannot be deleted: a submission or another phase refers to it."
RUNTIME_IN_USE = "This cannot be deleted: a task names it, or a program or a score depends on it."


def delete(row: Model, *, competition_id: int) -> None:
    """Raises ValidationError if anything that must be kept refers to the row."""
    try:
        with releasing_files(competition_id):
            if isinstance(row, Competition):
                _delete_teams(row)
            if isinstance(row, Task | Phase):
                QuotaGrant.objects.filter(phase__in=row.phases.all() if isinstance(row, Task) else [row]).delete()
            if isinstance(row, FactField) and row.organizers_only:
                _erase_answers(row)
            if isinstance(row, Runtime) and _is_in_use(row):
                raise ValidationError(RUNTIME_IN_USE)
            row.delete()
    except (ProtectedError, RestrictedError) as error:
        raise ValidationError(IN_USE) from error


def delete_setup(setup: ScoringSetup) -> None:
    """For one that was never in use. Truth that came with it goes too."""
    with releasing_files(setup.phase.competition_id):
        setup.delete()
        TruthVersion.objects.filter(pk=setup.truth_id, setups=None).delete()


@contextmanager
def releasing_files(competition_id: int) -> Iterator[None]:
    """Holds the lock for a change, and then deletes the organizers' files that nothing refers to any more."""
    with lock_competition(competition_id):
        before = _file_keys(competition_id)
        yield
        delete_files(StoredFile.objects.filter(key__in=before - _file_keys(competition_id)))


@contextmanager
def deleting_on_error(files: list[StoredFile]) -> Iterator[None]:
    """If the block fails, the files that are in the list by then are deleted."""
    try:
        yield
    except Exception:
        delete_files(StoredFile.objects.filter(key__in=[file.key for file in files]))
        raise


def _delete_teams(competition: Competition) -> None:
    QuotaGrant.objects.filter(team__competition=competition).delete()
    Method.objects.filter(team__competition=competition).delete()
    Membership.objects.filter(competition=competition).delete()
    competition.teams.all().delete()


def _erase_answers(fact: FactField) -> None:
    """They were given in confidence, and a new field with this key would show them."""
    entries = Submission.objects.filter(team__competition=fact.competition_id)
    answered = list(entries.filter(facts__has_key=fact.key).only("facts"))
    for entry in answered:
        del entry.facts[fact.key]
    Submission.objects.bulk_update(answered, ["facts"], batch_size=500)
    delete_pdfs(FactFile.objects.filter(submission__in=entries, key=fact.key))


def _is_in_use(runtime: Runtime) -> bool:
    """Or another could take its name, under stored scores. Nothing has run on one that has failed."""
    tasks = Task.objects.filter(competition=runtime.competition_id)
    setups = ScoringSetup.objects.filter(phase__task__in=tasks, options__runtime=runtime.name)
    runs = ProgramRun.objects.filter(submission__phase__task__in=tasks, runtime=runtime.name)
    is_named = any(runtime.name in (*task.runtimes, task.options.get("runtime")) for task in tasks)
    return not runtime.problem and (is_named or setups.exists() or runs.exists())


def _file_keys(competition_id: int) -> set[str]:
    setups = ScoringSetup.objects.filter(phase__task__competition=competition_id)
    truths = TruthVersion.objects.filter(phase__task__competition=competition_id)
    options = [
        *Task.objects.filter(competition=competition_id).values_list("protocol", "options"),
        *setups.values_list("protocol", "options"),
    ]
    installed = [(protocol, values) for protocol, values in options if protocol in protocol_names()]
    keys = {values.get(name) for protocol, values in installed for name in file_options(protocol)}
    return keys.union(
        Competition.objects.filter(pk=competition_id).values_list("logo__key", flat=True),
        truths.values_list("files__key", flat=True),
        *setups.values_list("private_list__key", "example__key", "example_report__key"),
        Download.objects.filter(competition=competition_id).values_list("file__key", flat=True),
        Figure.objects.filter(competition=competition_id).values_list("file__key", flat=True),
        Runtime.objects.filter(competition=competition_id).values_list("archive__key", flat=True),
        ImageSet.objects.filter(competition=competition_id).values_list("archive__key", flat=True),
    )
