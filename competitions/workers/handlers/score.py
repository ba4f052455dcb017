"""Scores one evaluation."""

from typing import Any

import msgspec
from django.core.files.base import ContentFile
from django.utils import timezone

from competitions.catalog.mailing import tell_organizers_of_failure
from competitions.catalog.models import lock_competition
from competitions.catalog.prepared import configured_protocol, prepare
from competitions.catalog.storage import local_sources, storing
from competitions.catalog.versions import is_installed, why_not_installed
from competitions.jobs.queueing import Claim, LeaseLost
from competitions.leaderboards.recording import record_scores
from competitions.submissions.evaluations import setups_of, update_entries, update_statuses
from competitions.submissions.kinds import kind_of
from competitions.submissions.models import PENDING, Evaluation, Status, Submission
from competitions.submissions.programs import postpone_and_notify
from competitions.workers.scoring import Scoring, ScoringOutput
from evaluation.caps import CapPassed
from evaluation.findings import Problem

OUR_FAULT = Problem("", "", "Scoring failed through no fault of yours. It cost no quota, and the organizers were told.")
OUR_FAULT_IN_RESCORING = Problem("", "", "Rescoring failed through no fault of yours. The organizers were told.")
TOO_HEAVY = "Other files stay within it, so look for what makes this one so large or so slow to score."
OTHER_VERSION_SECONDS = 5
# Uploads outrank a rescoring. If paused ones retried often, they would starve the rescoring that they wait for.
PAUSED_SECONDS = 120


def work(claim: Claim) -> None:
    evaluation = _evaluation(claim)
    submission, setup = evaluation.submission, evaluation.setup
    if setup.pk not in setups_of(submission.phase).scored_under:
        # In a large phase, this job can come up before the one that would have cancelled it.
        with lock_competition(submission.competition_id):
            update_entries(submission.phase, [submission.pk])
        return
    if not is_installed(setup):
        # Either a worker with that version takes the job, or the scheduler moves the phase to this one.
        seconds = PAUSED_SECONDS if setup.upgrade_fault else OTHER_VERSION_SECONDS
        claim.postpone(reason=why_not_installed(setup), seconds=seconds)
        return
    with lock_competition(submission.competition_id):
        if not claim.renew():
            raise LeaseLost
        _set(evaluation, status=Status.SCORING)
    output = _score(evaluation)
    if output.obstacle:
        with lock_competition(submission.competition_id):
            postpone_and_notify(claim, submission.team.competition, output.obstacle)
            _set(evaluation, status=Status.QUEUED)
    else:
        _record(claim, evaluation, output)


def give_up(claim: Claim, fault: str) -> None:
    evaluation = _evaluation(claim)
    submission = evaluation.submission
    # An entry that has shown a score keeps its place in the quota.
    problem = OUR_FAULT_IN_RESCORING if submission.spent_quota or submission.status == Status.SCORED else OUR_FAULT
    with lock_competition(submission.competition_id):
        claim.finish()
        errors = msgspec.to_builtins([problem])
        _set(evaluation, status=Status.FAILED, errors=errors, fault=fault, finished_at=timezone.now())
        tell_organizers_of_failure(submission.team.competition)


def _score(evaluation: Evaluation) -> ScoringOutput:
    submission, setup = evaluation.submission, evaluation.setup
    kind = kind_of(submission)
    with local_sources(kind.files_to_score(submission)) as sources:
        protocol = configured_protocol(setup.protocol, setup.options, submission.limits)
        scoring = Scoring(prepare(setup), protocol, sources, kind.run)
        scoring.parse_truth()
        try:
            return scoring.score()
        except CapPassed as cap:
            if not _is_to_blame(evaluation, scoring):
                raise
            return ScoringOutput(errors=[Problem("", "", f"{cap} {TOO_HEAVY}")])


def _is_to_blame(evaluation: Evaluation, scoring: Scoring) -> bool:
    """Whether the entry's own files passed the cap: they have never been scored, and other files can be."""
    if evaluation.submission.evaluations.filter(status=Status.SCORED).exists():
        return False
    return scoring.scores_sample_file() or evaluation.setup.evaluations.filter(status=Status.SCORED).exists()


def _record(claim: Claim, evaluation: Evaluation, output: ScoringOutput) -> None:
    details = [ContentFile(output.scored, name="scored.msgpack")] if output.scored else []
    with storing(details) as stored, lock_competition(evaluation.submission.competition_id):
        claim.finish()
        _set(
            evaluation,
            status=Status.REJECTED if output.errors else Status.SCORED,
            metrics=output.metrics,
            warnings=output.warnings,
            errors=msgspec.to_builtins(output.errors),
            scored=stored[0] if stored else None,
            finished_at=timezone.now(),
        )
        record_scores(evaluation)


def _evaluation(claim: Claim) -> Evaluation:
    related = Evaluation.objects.select_related("setup__truth", "submission__phase", "submission__team")
    return related.get(pk=claim.job.target)


def _set(evaluation: Evaluation, **fields: Any) -> None:
    if not Evaluation.objects.filter(pk=evaluation.pk, status__in=PENDING).update(**fields):
        raise LeaseLost
    for name, value in fields.items():
        setattr(evaluation, name, value)
    update_statuses(evaluation.submission.phase, Submission.objects.filter(pk=evaluation.submission_id))
