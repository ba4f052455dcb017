"""What the portal says about submitted programs: how a task starts them, how a run went, and why they wait."""

import shlex
from dataclasses import dataclass
from datetime import timedelta

from django.core.cache import caches
from msgspec import structs

from competitions.catalog.mailing import email_organizers
from competitions.catalog.models import Competition, ScoringSetup, Task
from competitions.catalog.prepared import configured_protocol, prepare
from competitions.catalog.runtime_building import SYSTEM, Offer, offers
from competitions.catalog.site_limits import effective_caps
from competitions.jobs.models import Job, Priority, Queue
from competitions.jobs.queueing import Claim, LeaseLost, enqueue, stalled_queues
from competitions.participants.access import Viewer, is_output_secret
from competitions.submissions.models import ProgramRun, Status, Submission
from competitions.submissions.waiting import why_waiting
from evaluation.findings import Refusal
from evaluation.options import describe
from evaluation.programs.command_lines import PLACEHOLDER, filled, with_command_line
from evaluation.programs.package_indexes import package_indexes
from evaluation.programs.packages import install_caps
from evaluation.programs.working_folder import placeholder_paths
from evaluation.protocol import Ingestion, Invocation
from evaluation.sandbox.types import Caps, Cause

MEANINGS = {
    "images": "The folder of test inputs, read-only.",
    "list": "A text file with the path of each sample's first file, one a line.",
    "output": "The working folder. Write your result files here.",
    "result": "The result file to write.",
}

RUN_FAILED = "The run failed through no fault of yours. It cost no quota, and the organizers were told."
SCORING_FAILED = (
    "The program ran, and scoring its output failed. The organizers were told. "
    "The output is kept, so they can score it without another run."
)
STILL_COUNTS = "It counts against your quota, as does every closed run that wrote output."
STOP_COUNTS = "It counts against the quota if the program had opened its inputs or their list."
SAW_NOTHING = (
    "It had not opened its inputs or their list, so it cost no quota. "
    "Look for a missing library, a failed import or a model that does not load."
)

PROBE_JOB = "probe_sandbox"
NO_WORKER = "No worker is taking them. The site's operator starts one with `rubric run programs`."

RETRY_SECONDS = 15
MAIL_INTERVAL = timedelta(days=7)


@dataclass(frozen=True)
class Convention:
    """What a task's page says about running programs. `calls` is empty until the task has truth."""

    calls: list[str]
    # The paths in the calls, each with its meaning.
    paths: list[tuple[str, str]]
    caps: list[tuple[str, int | float]]
    runtimes: list[Offer]
    ingestion_runtime: list[Offer]
    ingestion: Ingestion | None
    # None if this site installs no packages.
    install_caps: Caps | None
    # What packages are installed for, if a script names no runtime.
    system: Offer | None
    has_gpu: bool


def ingestion_of(task: Task) -> Ingestion | None:
    """How the task starts programs, if it does so as Codabench does."""
    try:
        return configured_protocol(task.protocol, task.options, task.limits).ingestion if task.takes_programs else None
    except Refusal:
        # Its protocol is no longer installed.
        return None


def invocations_of(task: Task, setup: ScoringSetup) -> list[Invocation]:
    """The invocations without their samples, which only a worker needs. A web process loads the truth once."""

    def declared() -> list[Invocation]:
        prepared = prepare(setup)
        return [structs.replace(each, samples=None) for each in prepared.protocol.invocations(prepared.truth)]

    invocations = caches["boards"].get_or_set(f"calls:{setup.cache_key}", declared, timeout=None)
    return with_command_line(invocations or [], task.command_line)


def convention_of(task: Task, setup: ScoringSetup | None) -> Convention:
    ingestion = ingestion_of(task)
    calls = invocations_of(task, setup) if setup and not ingestion else []
    caps = effective_caps(task.program_caps)
    caps = structs.replace(caps, trial_seconds=min(caps.trial_seconds, caps.seconds))
    return Convention(
        calls=[_written_out(call) for call in calls],
        paths=_paths(calls[0]) if calls else [],
        caps=[(field.label, _plain(getattr(caps, field.name))) for field in describe(Caps)],
        runtimes=offers(task.competition_id, task.runtimes),
        ingestion_runtime=offers(task.competition_id, [ingestion.runtime] if ingestion and ingestion.runtime else []),
        ingestion=ingestion,
        install_caps=install_caps() if package_indexes() else None,
        system=offers(task.competition_id, [SYSTEM])[0] if package_indexes() else None,
        has_gpu=bool(caps.gpus),
    )


def _written_out(call: Invocation) -> str:
    return shlex.join([call.command, *filled(call.arguments, placeholder_paths(call) | {"command": call.command})])


def _paths(call: Invocation) -> list[tuple[str, str]]:
    used = PLACEHOLDER.findall(" ".join(call.arguments))
    return [(path, MEANINGS[name]) for name, path in placeholder_paths(call).items() if name in used]


def _plain(number: float) -> int | float:
    return int(number) if number == int(number) else number


@dataclass(frozen=True)
class ProgramReport:
    """`cause` is null until the run has ended. `log` is null unless the run is a trial, and grows while it goes on.

    `waiting` says why a queued run has not started.
    """

    environment: str
    resources: str
    expected_seconds: float | None
    runtime: str
    cause: Cause | None
    spent_quota: bool
    log: str | None = None
    output_is_offered: bool = False
    is_running: bool = False
    waiting: str | None = None


def program_report(viewer: Viewer, submission: Submission) -> ProgramReport:
    """For those who may manage the submission. After a closed run, no text in it comes from the program."""
    run = submission.run
    is_open = not is_output_secret(viewer, submission)
    is_running = submission.status == Status.SCORING and not run.cause
    return ProgramReport(
        environment=run.environment,
        resources=run.resources,
        expected_seconds=run.expected_seconds,
        runtime=run.runtime,
        cause=_cause_of(submission),
        spent_quota=submission.spent_quota,
        log=run.log if is_open and (run.cause or is_running) else None,
        output_is_offered=is_open and run.has_output and not run.output.filter(location="").exists(),
        is_running=is_running,
        waiting=why_waiting(submission),
    )


def _cause_of(submission: Submission) -> Cause | None:
    run = submission.run
    if run.has_output and submission.status == Status.REJECTED:
        return Cause.UNREADABLE_OUTPUT
    return Cause(run.cause) if run.cause else None


def why_unscored(viewer: Viewer, submission: Submission) -> list[str]:
    cause = _cause_of(submission)
    if submission.status == Status.FAILED:
        if not submission.run.has_output:
            return [RUN_FAILED]
        return [SCORING_FAILED, STILL_COUNTS] if submission.spent_quota else [SCORING_FAILED]
    if cause is Cause.STOPPED:
        return [submission.run.note, STOP_COUNTS] if submission.spent_quota else [submission.run.note]
    if submission.status != Status.REJECTED or cause is None:
        return []
    # The log of a program that never started holds only the reasons why, so it is safe to show.
    if cause is Cause.NOT_STARTED:
        return [cause.sentence, *submission.run.log.splitlines()]
    reasons = [cause.sentence]
    if not is_output_secret(viewer, submission):
        reasons += submission.run.details.splitlines()
    if not (submission.spent_quota or submission.phase.is_trial):
        reasons.append(SAW_NOTHING)
    return reasons


def why_programs_cannot_run(competition: Competition) -> str:
    """Empty if no reason is known. Only their worker can tell, so this queues a test until a program is sent."""
    if Queue.PROGRAMS in stalled_queues():
        return NO_WORKER
    if ProgramRun.objects.filter(submission__team__competition=competition).exists():
        return ""
    found = Job.objects.filter(kind=PROBE_JOB, target=competition.pk).values_list("note", flat=True).first()
    if found is None:
        enqueue(PROBE_JOB, [competition.pk], priority=Priority.NORMAL, queue=Queue.PROGRAMS)
    return found or ""


def postpone_and_notify(claim: Claim, competition: Competition, reason: str) -> None:
    """Call it inside `lock_competition`. The reason shows on the dashboard, and is mailed once. Raises LeaseLost."""
    if not claim.renew():
        raise LeaseLost
    claim.postpone(reason=reason, seconds=RETRY_SECONDS)
    text = (
        f"Submissions to {competition.title} are waiting:\n\n{reason}\n\n"
        "They go on by themselves once this is mended. See them here:"
    )
    email_organizers(competition, subject="Submissions are waiting", text=text, interval=MAIL_INTERVAL)
