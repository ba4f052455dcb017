"""Scores one evaluation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from django.conf import settings
from django.core.files.base import ContentFile
from django.utils import timezone

from competitions.catalog.columns import PROGRAM_SPEED
from competitions.catalog.mailing import tell_organizers_of_failure
from competitions.catalog.models.competitions import changing
from competitions.catalog.prepared import Prepared, configured_protocol, prepare
from competitions.catalog.storage import as_sources, storing
from competitions.jobs.isolation import run_isolated
from competitions.jobs.leases import Claim, LeaseLost
from competitions.leaderboards.recording import enter_in_tables
from competitions.submissions.evaluations import follow_evaluations
from competitions.submissions.models import PENDING, Evaluation, ProgramRun, Status, Submission
from competitions.submissions.programs.holding import hold
from competitions.submissions.scored import StoredResult
from evaluation import pipeline
from evaluation.findings import Problem, Refusal
from evaluation.formats.files import Source
from evaluation.packing import pack
from evaluation.programs.aliases import aliased
from evaluation.protocol import AnyProtocol, ScorerFault
from evaluation.sandbox.terms import SandboxFault

OUR_FAULT = Problem("", "", "Scoring failed through no fault of yours. It cost no quota, and the organizers were told.")


class Outcome(msgspec.Struct):
    """What the child process hands back."""

    metrics: dict[str, dict[str, float]] = {}
    warnings: list[str] = []
    errors: list[Problem] = []
    scored: bytes = b""
    # Why the sandbox that an outside scorer needs cannot start.
    obstacle: str = ""


@dataclass(frozen=True)
class Scoring:
    """All that the child process needs, fetched beforehand."""

    prepared: Prepared
    protocol: AnyProtocol
    sources: Sequence[Source]
    run: ProgramRun | None

    def packed_outcome(self) -> bytes:
        return msgspec.msgpack.encode(self._outcome())

    def _outcome(self) -> Outcome:
        truth = aliased(self.prepared.truth, self.run.alias_seed) if self.run else self.prepared.truth
        try:
            result = pipeline.evaluate(self.protocol, truth, self.sources, self.prepared.subsets)
        except Refusal as refusal:
            return Outcome(errors=refusal.problems)
        except SandboxFault as fault:
            return Outcome(obstacle=str(fault))
        metrics = {subset: self._columns(measures) for subset, measures in result.measures.items()}
        breakdowns = {subset: measures.breakdowns for subset, measures in result.measures.items()}
        return Outcome(metrics, result.warnings, scored=pack(StoredResult(result.scored, breakdowns)))

    def _columns(self, measures: pipeline.Measures) -> dict[str, float]:
        values = measures.flattened()
        shown = {
            column.key: float(values[column.key]) for column in self.prepared.setup.columns if column.key in values
        }
        if not all(map(math.isfinite, shown.values())):
            raise ScorerFault(f"The scorer gave a value that is not a finite number: {shown}")
        if self.run and self.run.seconds_per_1000_images is not None:
            shown[PROGRAM_SPEED.key] = self.run.seconds_per_1000_images
        return shown


def work(claim: Claim) -> None:
    evaluation = _evaluation(claim)
    submission, setup = evaluation.submission, evaluation.setup
    with changing(submission.competition_key):
        if not claim.renew():
            raise LeaseLost
        _set(evaluation, status=Status.SCORING)
    run = submission.run if submission.is_program else None
    scoring = Scoring(
        prepared=prepare(setup),
        protocol=configured_protocol(setup.protocol, setup.options, submission.limits),
        sources=as_sources(run.output.all() if run else submission.files.all()),
        run=run,
    )
    answer = run_isolated(
        scoring.packed_outcome, seconds=settings.SCORING_SECONDS, megabytes=settings.SCORING_MEGABYTES
    )
    outcome = msgspec.msgpack.decode(answer, type=Outcome)
    if outcome.obstacle:
        with changing(submission.competition_key):
            hold(claim, submission.team.competition, outcome.obstacle)
            _set(evaluation, status=Status.QUEUED)
    else:
        _record(claim, evaluation, outcome)


def give_up(claim: Claim, fault: str) -> None:
    evaluation = _evaluation(claim)
    with changing(evaluation.submission.competition_key):
        claim.finish()
        errors = msgspec.to_builtins([OUR_FAULT])
        _set(evaluation, status=Status.FAILED, errors=errors, fault=fault, finished_at=timezone.now())
        # A program could write what breaks the scorer, or not, to send a free signal from the closed set.
        refunded = Submission.objects.filter(pk=evaluation.submission_id, status=Status.FAILED, is_program=False)
        refunded.update(spent_quota=False)
        tell_organizers_of_failure(evaluation.submission.team.competition)


def _record(claim: Claim, evaluation: Evaluation, outcome: Outcome) -> None:
    details = [ContentFile(outcome.scored, name="scored.msgpack")] if outcome.scored else []
    with storing(details) as stored, changing(evaluation.submission.competition_key):
        claim.finish()
        _set(
            evaluation,
            status=Status.REJECTED if outcome.errors else Status.SCORED,
            metrics=outcome.metrics,
            warnings=outcome.warnings,
            errors=msgspec.to_builtins(outcome.errors),
            scored=stored[0] if stored else None,
            finished_at=timezone.now(),
        )
        enter_in_tables(evaluation)


def _evaluation(claim: Claim) -> Evaluation:
    related = Evaluation.objects.select_related("setup__truth", "submission__phase", "submission__team")
    return related.get(pk=claim.job.target)


def _set(evaluation: Evaluation, **fields: Any) -> None:
    if not Evaluation.objects.filter(pk=evaluation.pk, status__in=PENDING).update(**fields):
        raise LeaseLost
    for name, value in fields.items():
        setattr(evaluation, name, value)
    follow_evaluations(evaluation.submission.phase, Submission.objects.filter(pk=evaluation.submission_id))
