"""What organizers do with the entries that they entered themselves. Each raises ValidationError, and is audited."""

from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from competitions.accounts.models import User
from competitions.catalog.models import Competition, StoredFile, audit, lock_competition
from competitions.catalog.releasing import delete_files
from competitions.catalog.sql import id_list
from competitions.jobs.models import Job
from competitions.leaderboards.models import Score
from competitions.leaderboards.recording import ANALYSIS_JOB
from competitions.participants.models import Team, TeamStatus
from competitions.submissions.evaluations import RUN_JOB, SCORE_JOB, UPDATE_JOB
from competitions.submissions.methods import method_named
from competitions.submissions.models import Evaluation, Method, Origin, ProgramRun, Submission
from evaluation.findings import counted


def same_import(entry: Submission) -> QuerySet[Submission]:
    """The entries that came in one file with this one, and are still under their imported names."""
    together = Submission.objects.filter(team__competition=entry.competition_id, started_at=entry.started_at)
    return together.exclude(origin=Origin.UPLOADED).exclude(team__is_imported=False, team__is_baseline=False)


def remove(entry: Submission, *, with_import: bool = False, actor: User) -> None:
    """Delete it with its files, and with a method or an imported name that has no other entry."""
    if not entry.is_organizers:
        raise ValidationError("A participant's upload cannot be removed. Disqualify it instead.")
    competition_id = entry.competition_id
    with lock_competition(competition_id):
        ids = {entry.pk, *(same_import(entry).values_list("pk", flat=True) if with_import else [])}
        if Job.objects.filter(kind=UPDATE_JOB, target__in=id_list(ids)).exists():
            raise ValidationError("A rescoring is being queued. Try again in a moment.")
        others = f", and {len(ids) - 1:,} more" if len(ids) > 1 else ""
        audit(competition_id, actor, "Removed an entry", f"{entry}: {entry.method} by {entry.team}{others}")
        entries = Submission.objects.filter(pk__in=id_list(ids))
        methods = id_list(entries.values_list("method", flat=True))
        files = {
            pk
            for path in ("files", "run__output", "evaluations__scored", "fact_files__file")
            for pk in entries.values_list(path, flat=True)
        }
        delete_evaluations(entries)
        Job.objects.filter(kind=RUN_JOB, target__in=entries.values("pk")).delete()
        ProgramRun.objects.filter(submission__in=entries).delete()
        entries.delete()
        delete_files(StoredFile.objects.filter(pk__in=id_list(files - {None})))
        Method.objects.filter(pk__in=methods, submissions=None).delete()
        _delete_unused_names(competition_id)


def delete_evaluations(entries: QuerySet[Submission]) -> None:
    """A worker that has begun on one loses its lease, and records nothing. Needs the lock."""
    evaluations = Evaluation.objects.filter(submission__in=entries)
    Job.objects.filter(kind__in=[SCORE_JOB, ANALYSIS_JOB], target__in=evaluations.values("pk")).delete()
    Score.objects.filter(submission__in=entries).delete()
    evaluations.delete()


def possible_authors(competition: Competition) -> QuerySet[Team]:
    """The teams under which an entry stays on its boards."""
    ranked = competition.teams.filter(status=TeamStatus.APPROVED, disqualification="", has_organizer=False)
    return ranked.filter(is_imported=False, is_baseline=False).order_by("name")


def hand_over(method: Method, *, to: Team, actor: User) -> None:
    """The team can then edit the method and fetch its files. Its entries stay imported: they use no quota."""
    with lock_competition(method.competition_id):
        method.refresh_from_db()
        if not possible_authors(method.team.competition).filter(pk=to.pk).exists():
            raise ValidationError(f"{to} is not a registered, ranked team of this competition.")
        if method.submissions.filter(origin=Origin.UPLOADED).exists():
            raise ValidationError(f'"{method}" has entries that were uploaded here, so it stays with {method.team}.')
        detail = f"{method}, with {counted(method.submissions.count(), 'row')}: from {method.team} to {to}"
        move_method(method, to=to)
        audit(to.competition_id, actor, "Handed a method to its authors", detail)


def move_method(method: Method, *, to: Team) -> None:
    """Needs the lock."""
    # Merging the two could put a public name on an anonymous method's entries.
    if method_named(to, method.name) not in (None, method):
        raise ValidationError(f'{to} has a method "{method}" already. Rename this one first.')
    method.team = to
    method.save(update_fields=["team"])
    method.submissions.update(team=to)
    _delete_unused_names(to.competition_id)


def _delete_unused_names(competition_id: int) -> None:
    Team.objects.filter(competition=competition_id, is_imported=True, methods=None, grants=None).delete()
