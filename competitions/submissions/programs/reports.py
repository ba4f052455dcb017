"""What a program's team may know of its run. After a closed run, no text here comes from the program."""

from dataclasses import dataclass

from competitions.participants.access import Viewer, is_output_secret
from competitions.submissions.models import Status, Submission
from competitions.submissions.retention import files_are_removed
from evaluation.sandbox.types import Cause

RUN_FAILED = "The run failed through no fault of yours. It cost no quota, and the organizers were told."
SCORING_FAILED = (
    "The program ran, and scoring its output failed. The organizers were told. "
    "The output is kept, so they can score it without another run."
)
STILL_COUNTS = "It counts against your quota, as does every closed run that wrote output."


@dataclass(frozen=True)
class ProgramReport:
    """`cause` is null until the run has ended. `log` is null unless the run is a trial."""

    environment: str
    resources: str
    expected_seconds: float | None
    runtime: str
    cause: Cause | None
    spent_quota: bool
    log: str | None = None
    output_is_offered: bool = False


def program_report(viewer: Viewer, submission: Submission) -> ProgramReport:
    """For those who may manage the submission."""
    run = submission.run
    is_open = not is_output_secret(viewer, submission)
    return ProgramReport(
        environment=run.environment,
        resources=run.resources,
        expected_seconds=run.expected_seconds,
        runtime=run.runtime,
        cause=cause_of(submission),
        spent_quota=submission.spent_quota,
        log=run.log if is_open and run.cause else None,
        output_is_offered=is_open and run.has_output and not files_are_removed(submission),
    )


def cause_of(submission: Submission) -> Cause | None:
    run = submission.run
    if run.has_output and submission.status == Status.REJECTED:
        return Cause.UNREADABLE_OUTPUT
    return Cause(run.cause) if run.cause else None


def why_unscored(submission: Submission) -> list[str]:
    cause = cause_of(submission)
    if submission.status == Status.FAILED:
        if not submission.run.has_output:
            return [RUN_FAILED]
        return [SCORING_FAILED, STILL_COUNTS] if submission.spent_quota else [SCORING_FAILED]
    if submission.status != Status.REJECTED or cause is None:
        return []
    # The log of a program that never started holds only the reasons why, so it is safe to show.
    return [cause.sentence, *submission.run.log.splitlines()] if cause is Cause.NOT_STARTED else [cause.sentence]
