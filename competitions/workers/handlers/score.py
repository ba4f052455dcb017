"""The job that scores one evaluation, in a child process."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
from django.core.files.base import ContentFile
from django.utils import timezone

from competitions.catalog.columns import PROGRAM_SPEED
from competitions.catalog.mailing import tell_organizers_of_failure
from competitions.catalog.models import lock_competition
from competitions.catalog.prepared import Prepared, configured_protocol, prepare
from competitions.catalog.runtimes import find_runtime, scorer_runtime, using_runtime
from competitions.catalog.site_limits import scoring_caps
from competitions.catalog.storage import local_sources, storing, temporary_sources
from competitions.catalog.versions import is_installed, why_not_installed
from competitions.jobs.isolation import run_isolated
from competitions.jobs.queueing import Claim, LeaseLost
from competitions.leaderboards.recording import StoredResult, record_scores
from competitions.submissions.evaluations import setups_of, update_entries, update_statuses
from competitions.submissions.kinds import kind_of
from competitions.submissions.models import PENDING, Evaluation, ProgramRun, Status, Submission
from competitions.submissions.programs import postpone_and_notify
from evaluation import pipeline
from evaluation.findings import Problem, Refusal
from evaluation.formats.files import Source
from evaluation.packing import pack
from evaluation.programs.aliases import aliased
from evaluation.protocol import AnyProtocol, CapPassed, ExampleReport, ScorerFault, ScorerRefusal
from evaluation.sandbox.types import SandboxFault

OUR_FAULT = Problem("", "", "Scoring failed through no fault of yours. It cost no quota, and the organizers were told.")
OUR_FAULT_IN_RESCORING = Problem("", "", "Rescoring failed through no fault of yours. The organizers were told.")
TOO_HEAVY = "Other files stay within it, so look for what makes this one so large or so slow to score."
OTHER_VERSION_SECONDS = 5
# Uploads outrank a rescoring. If paused ones retried often, they would starve the rescoring that they wait for.
PAUSED_SECONDS = 120


class ScoringOutput(msgspec.Struct):
    """What the child process hands back."""

    metrics: dict[str, dict[str, float]] = {}
    warnings: list[str] = []
    errors: list[Problem] = []
    scored: bytes = b""
    # Why the sandbox that an outside scorer needs cannot start.
    obstacle: str = ""
    # The log of an outside scorer that rejected the files, for organizers.
    log: str = ""


@dataclass(frozen=True)
class Scoring:
    """All that the child process needs, fetched beforehand. The public methods raise as `run_isolated` does."""

    prepared: Prepared
    protocol: AnyProtocol
    sources: Sequence[Source]
    run: ProgramRun | None
    # An entry that was scored, to stand in for the example submission of a setup that has none.
    scored_entry: Sequence[Source] = ()

    def parse_truth(self) -> None:
        """In a process of its own, so that it uses none of an entry's time and memory."""
        if not self.prepared.is_parsed:
            _isolated(lambda: ScoringOutput(warnings=self.prepared.warnings))

    def score(self) -> ScoringOutput:
        return _isolated(self.evaluate_here)

    def scores_sample_file(self) -> bool:
        """Score the example, or the protocol's own sample submission, under the same caps. False with neither."""
        return bool(_isolated(self._evaluate_sample).metrics)

    def _evaluate_sample(self) -> ScoringOutput:
        if self.prepared.example:
            sample = local_sources([self.prepared.example])
        else:
            files = self.protocol.sample_files_for(self.prepared.truth)
            sample = temporary_sources([ContentFile(content, name=name) for name, content in files.items()])
        with sample as sources:
            return Scoring(self.prepared, self.protocol, sources, None).evaluate_here() if sources else ScoringOutput()

    def evaluate_here(self) -> ScoringOutput:
        truth = self.prepared.truth
        if self.scored_entry:
            truth = pipeline.with_example(self.protocol, truth, self.scored_entry, ExampleReport())
        if self.run and self.run.alias_seed:
            truth = aliased(truth, self.run.alias_seed)
        try:
            result = pipeline.evaluate(self.protocol, truth, self.sources, self.prepared.subsets)
        except Refusal as refusal:
            return ScoringOutput(errors=refusal.problems, log=refusal.log if isinstance(refusal, ScorerRefusal) else "")
        except SandboxFault as fault:
            return ScoringOutput(obstacle=str(fault))
        metrics = {subset: self._columns(measures) for subset, measures in result.measures.items()}
        breakdowns = {subset: measures.breakdowns for subset, measures in result.measures.items()}
        return ScoringOutput(
            metrics, result.warnings, scored=pack(StoredResult(result.scored, breakdowns), compact=True)
        )

    def _columns(self, measures: pipeline.Measures) -> dict[str, float]:
        values = measures.flattened()
        shown = {
            column.key: float(values[column.key]) for column in self.prepared.setup.columns if column.key in values
        }
        if self.run and self.run.seconds_per_1000_images is not None:
            shown[PROGRAM_SPEED.key] = self.run.seconds_per_1000_images
        return shown


def _isolated(function: Callable[[], ScoringOutput]) -> ScoringOutput:
    answer = run_isolated(lambda: msgspec.msgpack.encode(function()), **scoring_caps())
    return msgspec.msgpack.decode(answer, type=ScoringOutput)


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
    try:
        output = _score(evaluation)
    except SandboxFault as fault:
        output = ScoringOutput(obstacle=str(fault))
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
    if submission.is_reported:
        return ScoringOutput(submission.reported_metrics(setup))
    kind = kind_of(submission)
    protocol = configured_protocol(setup.protocol, setup.options, submission.limits)
    runtime = find_runtime(submission.competition_id, scorer_runtime(protocol))
    with local_sources(kind.files_to_score(submission)) as sources, using_runtime(runtime):
        scoring = Scoring(prepare(setup), protocol, sources, kind.run)
        scoring.parse_truth()
        try:
            return scoring.score()
        except CapPassed as cap:
            if not _is_to_blame(evaluation, scoring):
                raise
            return ScoringOutput(errors=[Problem("", "", f"{cap} {TOO_HEAVY}")])
        except ScorerFault:
            if rejection := _rejection_beside_scored_entry(evaluation, scoring):
                return rejection
            raise


def _rejection_beside_scored_entry(evaluation: Evaluation, scoring: Scoring) -> ScoringOutput | None:
    """Where an outside scorer has no example, an entry that it has scored shows as well that it works."""
    if not scoring.protocol.takes_example or scoring.prepared.example:
        return None
    latest = evaluation.setup.evaluations.exclude(scored=None).order_by("pk").last()
    files = list(kind_of(latest.submission).files_to_score(latest.submission)) if latest else []
    if not files or any(file.is_removed for file in files):
        return None
    with local_sources(files) as sources:
        output = replace(scoring, scored_entry=sources).score()
    # No score may depend on another team's entry.
    return output if output.errors else None


def _is_to_blame(evaluation: Evaluation, scoring: Scoring) -> bool:
    """Whether the entry's own files passed the cap: they have never been scored, and other files can be."""
    if evaluation.submission.evaluations.filter(status=Status.SCORED).exists():
        return False
    return scoring.scores_sample_file() or evaluation.setup.evaluations.exclude(scored=None).exists()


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
            fault=output.log,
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
