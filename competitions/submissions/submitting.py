"""The one way in for a submission, from a form, the API or an organizer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core.files import File
from django.utils import timezone

from competitions.accounts.models import User
from competitions.catalog.models import Phase, Task, audit, lock_competition
from competitions.catalog.storage import joint_digest, storing
from competitions.catalog.time_zones import next_minute, time_text
from competitions.jobs.models import Job
from competitions.participants.access import Viewer
from competitions.participants.models import Membership, Team
from competitions.participants.teams import why_not_registered, why_team_must_wait
from competitions.submissions.evaluations import RUN_JOB, cancel_evaluations
from competitions.submissions.facts import GivenAnswers, attach_pdfs, split_answers
from competitions.submissions.kinds import Program, ResultFiles
from competitions.submissions.methods import save_method
from competitions.submissions.models import GRACE, PENDING, ProgramRun, Status, Submission
from competitions.submissions.quotas import Allowance, allowance, check_rate_limits
from competitions.submissions.refusals import NotAccepted, refusing_when_full
from competitions.submissions.sizes import upload_megabytes
from evaluation.limits import MEGABYTE
from evaluation.sandbox.types import Cause


@dataclass(frozen=True)
class Entrant:
    user: User
    team: Team
    phase: Phase


@dataclass(frozen=True)
class QuotaStatus:
    """A null count means no limit. `refusal` is what an upload would be told, or null if it would be taken."""

    phase: str
    refusal: str | None
    left_today: int | None
    left_in_all: int | None
    extras_left: int
    next_slot_at: datetime | None


def entrant_of(viewer: Viewer, phase: Phase) -> Entrant:
    if not viewer.user.is_authenticated:
        raise NotAccepted("Sign in before you submit.", http_status=403)
    if not viewer.team:
        raise NotAccepted("Join the competition before you submit.", http_status=403)
    return Entrant(viewer.user, viewer.team, phase)


def submit(
    entrant: Entrant,
    *,
    method: str,
    files: Sequence["File[Any]"],
    encoding: str = "",
    started_at: datetime | None = None,
    method_details: Mapping[str, str] | None = None,
    facts: GivenAnswers | None = None,
    program: ProgramRun | None = None,
    instead_of: Submission | None = None,
) -> Submission:
    """Store the files and queue them. Raises NotAccepted.

    `program`, an unsaved run, marks the files as a program. `instead_of` is a rejected upload of the same files.
    """
    user, team, phase = entrant.user, entrant.team, entrant.phase
    started_at = started_at or timezone.now()
    check_admission(entrant, started_at=started_at)
    kind = Program(program) if program else ResultFiles()
    _check_files(entrant, files, kind)
    answers, pdfs = split_answers(facts or {})
    with (
        refusing_when_full(),
        storing([*files, *pdfs.values()], encoding=encoding) as rows,
        lock_competition(team.competition_id),
    ):
        stored, stored_pdfs = rows[: len(files)], rows[len(files) :]
        # The team or the phase may have changed during the upload.
        uses_grant = check_admission(_reloaded(entrant), started_at=started_at)
        # A double click must not spend two slots.
        if instead_of and replacement_of(instead_of):
            raise NotAccepted("These files have been sent again already.", http_status=409)
        submission = Submission.objects.create(
            phase=phase,
            team=team,
            method=save_method(team, method, method_details or {}),
            submitted_by=user,
            digest=joint_digest(stored),
            limits=phase.task.limits,
            started_at=started_at,
            received_at=timezone.now(),
            is_program=program is not None,
            uses_grant=uses_grant,
            facts=answers,
        )
        submission.files.add(*stored)
        attach_pdfs(submission, pdfs, stored_pdfs)
        kind.queue(submission)
    return submission


def replacement_of(rejected: Submission) -> Submission | None:
    """A later upload of the same files that counts."""
    same = rejected.team.submissions.filter(phase=rejected.phase_id, digest=rejected.digest, pk__gt=rejected.pk)
    return same.filter(status__in=[*PENDING, Status.SCORED]).first()


def check_admission(entrant: Entrant, *, started_at: datetime) -> bool:
    """All that can be checked without the files. Returns whether it uses a quota grant. Raises NotAccepted."""
    team, phase = entrant.team, entrant.phase
    if reason := why_not_registered(team) or why_team_must_wait(team):
        raise NotAccepted(reason, http_status=403)
    if not phase.active_setup or not (team.is_baseline or phase.has_opened_by(started_at)):
        raise NotAccepted(f'The phase "{phase.title}" has not opened yet.', http_status=403)
    is_late = phase.has_closed_by(started_at) or phase.has_closed_by(timezone.now() - GRACE)
    if phase.deadline and is_late and not team.is_baseline:
        raise NotAccepted(f'The phase "{phase.title}" closed at {time_text(phase.deadline)}.', http_status=403)
    if phase.has_closed_by(timezone.now()) and phase.has_shown_secrets and not team.is_baseline:
        reason = f'The final scores of "{phase.title}" were revealed before your upload had ended, so it cannot count.'
        raise NotAccepted(reason, http_status=403)
    return _check_quota(entrant)


def check_size(task: Task, size: int, *, is_program: bool | None = None, slack: int = 0) -> None:
    """Raises NotAccepted."""
    limit = upload_megabytes(task, is_program=is_program)
    if size > limit * MEGABYTE + slack:
        # Rounded up, so that a size just past the limit does not read as the limit.
        whole, tenths = divmod(-(-size * 10 // MEGABYTE), 10)
        raise NotAccepted(f"The upload is {whole:,}.{tenths} MB; the limit is {limit:,} MB.", http_status=413)


def cancel(submission: Submission) -> None:
    """Withdraw a submission that no worker has begun. Raises NotAccepted."""
    with lock_competition(submission.competition_id):
        _check_finals_are_open(submission)
        # One that a rescoring has queued again has shown its score, so its quota stays spent.
        waiting = Submission.objects.filter(pk=submission.pk, status=Status.QUEUED)
        if not waiting.exclude(evaluations__status=Status.SCORED).update(status=Status.CANCELLED, is_final=False):
            raise NotAccepted("Only a queued submission that was never scored can be cancelled.", http_status=409)
        cancel_evaluations(list(submission.evaluations.filter(status__in=PENDING).values_list("pk", flat=True)))
        Job.objects.filter(kind=RUN_JOB, target=submission.pk).delete()
    submission.status, submission.is_final = Status.CANCELLED, False


def stop(viewer: Viewer, submission: Submission) -> None:
    """End a program's run, or take it out of the queue. Its worker sees the status, and ends it. Raises NotAccepted."""
    is_own = viewer.owns(submission.team_id)
    with lock_competition(submission.competition_id):
        runs = ProgramRun.objects.filter(submission=submission, submission__status__in=PENDING, cause="")
        if not runs.exists():
            raise NotAccepted("Only a program that is queued or running can be stopped.", http_status=409)
        if is_own:
            _check_finals_are_open(submission)
        elif viewer.user.is_authenticated:
            audit(submission.competition_id, viewer.user, "Stopped a run", str(submission))
        runs.update(cause=Cause.STOPPED.value, note=f"{'Its team' if is_own else 'An organizer'} stopped the run.")
        Submission.objects.filter(pk=submission.pk).update(status=Status.CANCELLED, is_final=False)
        Job.objects.filter(kind=RUN_JOB, target=submission.pk, lease=None).delete()
    submission.refresh_from_db()


def _check_finals_are_open(submission: Submission) -> None:
    """Withdrawing a final would swap it for another entry."""
    phase = Phase.objects.get(pk=submission.phase_id)
    if phase.ranks_finals and phase.has_closed_by(timezone.now()) and not submission.team.is_baseline:
        raise NotAccepted("Finals were fixed at the deadline, so no entry can be withdrawn.", http_status=409)


def _reloaded(entrant: Entrant) -> Entrant:
    """Needs the competition's lock. An organizer who enters a baseline has no membership. Raises NotAccepted."""
    team = Team.objects.filter(pk=entrant.team.pk).first()
    left_at = Membership.objects.filter(team=entrant.team.pk, user=entrant.user).values_list("left_at", flat=True)
    if not team or (left_at and all(left_at)):
        raise NotAccepted(f'You have left the team "{entrant.team}".', http_status=403)
    phases = Phase.objects.select_related("task", "setup", "continues__setup")
    phase = phases.filter(pk=entrant.phase.pk).first()
    if not phase:
        raise NotAccepted(f'The organizers have removed the phase "{entrant.phase.title}".', http_status=403)
    return Entrant(entrant.user, team, phase)


def _check_files(entrant: Entrant, files: Sequence["File[Any]"], kind: ResultFiles | Program) -> None:
    task = entrant.phase.task
    if not kind.is_accepted(task, entrant.team):
        raise NotAccepted(f"This task takes {task.get_accepts_display().lower()} only.", http_status=400)
    if not files:
        raise NotAccepted("Choose at least one file.", http_status=400)
    check_size(task, sum(file.size for file in files), is_program=kind.run is not None)
    kind.check_upload(entrant.phase, files)


def _check_quota(entrant: Entrant) -> bool:
    """Whether the submission needs one of the granted extras."""
    check_rate_limits(entrant.team, entrant.phase)
    left = allowance(entrant.team, entrant.phase)
    if left.allows_one_more:
        return left.needs_grant
    if left.next_slot_at:
        opens = time_text(next_minute(left.next_slot_at))
        raise NotAccepted(f"Your team has used its daily quota. The next slot opens at {opens}.", http_status=429)
    raise NotAccepted("Your team has used its quota for this phase.", http_status=429)


def quota_status(viewer: Viewer, phase: Phase) -> QuotaStatus:
    refusal = None
    try:
        check_admission(entrant_of(viewer, phase), started_at=timezone.now())
    except NotAccepted as error:
        refusal = str(error)
    left = allowance(viewer.team, phase) if viewer.team else Allowance(left_today=0, left_in_all=0)
    return QuotaStatus(phase.slug, refusal, **vars(left))
