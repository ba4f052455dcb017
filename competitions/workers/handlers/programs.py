"""The jobs of the worker that runs submitted programs."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.utils import timezone

from competitions.catalog.mailing import tell_organizers_of_failure
from competitions.catalog.models import Phase, ScoringSetup, Task, lock_competition
from competitions.catalog.prepared import prepare
from competitions.catalog.runtimes import find_runtime, opened_program, using_runtime
from competitions.catalog.site_limits import effective_caps
from competitions.catalog.storage import storing
from competitions.catalog.versions import Upgrading
from competitions.jobs.models import Job
from competitions.jobs.queueing import Claim, LeaseLost
from competitions.submissions import waiting
from competitions.submissions.evaluations import request_evaluations
from competitions.submissions.inputs import NotReady, checked_inputs
from competitions.submissions.models import Evaluation, ProgramRun, Status, Submission
from competitions.submissions.programs import postpone_and_notify
from competitions.submissions.sizes import program_limits
from competitions.workers.handlers.following import Follower, is_cancelled
from evaluation.findings import Refusal, quoted
from evaluation.formats.zips import zip_files
from evaluation.programs import running
from evaluation.programs.cdi import GpuFault
from evaluation.programs.gpus import GpusBusy, free_gpu
from evaluation.programs.metadata import UnknownImage
from evaluation.programs.package_indexes import IndexFault
from evaluation.programs.unpacking import DiskFull
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.running import probe
from evaluation.sandbox.types import Cause, SandboxFault
from evaluation.stopping import Stopped

PROBE_RETRY_SECONDS = 60
GPU_RETRY_SECONDS = 5
# What a team is told of each obstacle. Any other is the sandbox's or a runtime's.
NOTES = {
    Upgrading: waiting.UPGRADING,
    NotReady: waiting.NO_DATA,
    IndexFault: waiting.NO_INDEX,
    GpuFault: waiting.NO_GPU,
    DiskFull: waiting.NO_ROOM,
}


def work(claim: Claim) -> None:
    """Runs one program and keeps its output, which is then scored like an upload."""
    submission, follower = _submission(claim), Follower(claim)
    try:
        _raise_if_cancelled(submission)
        with staging_folder(settings.CACHE_FOLDER) as staging:
            with follower.following():
                result = _run(claim, submission, staging / "output", follower.on_log)
            _record(claim, submission, result, staging / "output.zip")
    except Stopped:
        claim.finish()
    except GpusBusy:
        # Nothing is wrong, so the organizers are not mailed.
        claim.postpone(reason=waiting.GPUS_BUSY, seconds=GPU_RETRY_SECONDS)
        ProgramRun.objects.filter(submission=submission).update(note=waiting.GPUS_BUSY)
    except (SandboxFault, NotReady, Upgrading) as obstacle:
        _postpone(claim, submission, obstacle)


def _raise_if_cancelled(submission: Submission) -> None:
    if is_cancelled(submission.pk):
        raise Stopped


def _postpone(claim: Claim, submission: Submission, obstacle: Exception) -> None:
    """The obstacle's own text is for organizers: it may name a closed sample, or a path on the host."""
    note = next((text for kind, text in NOTES.items() if isinstance(obstacle, kind)), "")
    if not note:
        runtime = submission.run.runtime
        note = waiting.NO_RUNTIME.format(quoted(runtime)) if runtime and not probe() else waiting.NO_SANDBOX
    with lock_competition(submission.competition_id):
        if is_cancelled(submission.pk):
            claim.finish()
            return
        postpone_and_notify(claim, submission.phase.task.competition, str(obstacle))
        ProgramRun.objects.filter(submission=submission).update(note=note, log="")
        # Restore the quota to what it was before this attempt: an earlier one may have run the program.
        _set(submission, status=Status.QUEUED, spent_quota=submission.spent_quota)


def give_up(claim: Claim, fault: str) -> None:
    """The failure is recorded as an evaluation, so that the dashboard lists it and can try it again."""
    submission = _submission(claim)
    with lock_competition(submission.competition_id):
        claim.finish()
        if is_cancelled(submission.pk):
            return
        _set(submission, status=Status.FAILED, spent_quota=False)
        Evaluation.objects.create(
            submission=submission,
            setup=_setup(submission.phase),
            status=Status.FAILED,
            fault=fault,
            finished_at=timezone.now(),
        )
        tell_organizers_of_failure(submission.phase.task.competition)


def _run(
    claim: Claim, submission: Submission, destination: Path, on_log: Callable[[str], None]
) -> running.ProgramResult:
    phase, run = submission.phase, submission.run
    prepared = prepare(_setup(phase))
    ingestion = prepared.protocol.ingestion
    runtime = run.runtime or (ingestion.runtime if ingestion else "")
    own_runtime = find_runtime(submission.competition_id, runtime)
    if obstacle := probe("" if own_runtime else runtime):
        raise SandboxFault(obstacle)
    inputs = checked_inputs(phase, prepared)
    caps, limits = effective_caps(phase.task.program_caps), program_limits(phase.task)
    destination.mkdir()
    try:
        with (
            free_gpu(settings.CACHE_FOLDER) if caps.gpus else nullcontext() as gpu,
            opened_program(submission.files.get(), takes_images=not ingestion) as program,
            using_runtime(own_runtime),
        ):
            return running.run_program(
                program,
                **inputs,
                seed=run.alias_seed,
                destination=destination,
                cache=settings.CACHE_FOLDER,
                caps=caps,
                limits=limits,
                runtime=runtime,
                gpu=gpu,
                is_trial=phase.is_trial,
                on_start=partial(_start, claim, submission),
                on_log=on_log,
            )
    except UnknownImage as error:
        raise NotReady(f"The inputs of {phase} are not ready. {error} Its metadata could hold its label.") from error
    except Refusal as refusal:
        return running.ProgramResult(Cause.NOT_STARTED, str(refusal), [], 0, 0)


def _start(claim: Claim, submission: Submission) -> None:
    """From here on, a closed run counts, unless its worker confirms that it never opened its inputs."""
    with lock_competition(submission.competition_id):
        if not claim.renew():
            raise LeaseLost
        _raise_if_cancelled(submission)
        Job.objects.filter(pk=claim.job.pk).update(note="")
        ProgramRun.objects.filter(submission=submission).update(note="", log="")
        _set(submission, status=Status.SCORING, spent_quota=not submission.phase.is_trial)


def _record(claim: Claim, submission: Submission, result: running.ProgramResult, archive: Path) -> None:
    """Nothing that a program writes may make this fail, since a failure refunds the quota."""
    has_output = result.cause is Cause.FINISHED
    # One zip, since a program may write more files than a process may hold open.
    zip_files(((file.name, file.path) for file in result.files), archive)
    encoding = submission.files.get().encoding
    with (
        archive.open("rb") as packed,
        storing([File(packed, name=archive.name)] if has_output else [], encoding=encoding) as stored,
        lock_competition(submission.competition_id),
    ):
        claim.finish()
        # A stop may have come just as the program ended.
        is_stopped = is_cancelled(submission.pk)
        has_output &= not is_stopped
        ProgramRun.objects.filter(submission=submission).update(
            alias_seed=result.seed,
            cause=(Cause.STOPPED if is_stopped else result.cause).value,
            log=result.log,
            details="" if has_output else "\n".join(result.details),
            has_output=has_output,
            seconds_per_1000_images=result.seconds_per_1000_images if has_output else None,
        )
        submission.run.output.set(stored)
        if has_output:
            request_evaluations(submission.phase, Submission.objects.filter(pk=submission.pk))
        else:
            _set(submission, status=Status.CANCELLED if is_stopped else Status.REJECTED)
            if not result.saw_inputs:
                # As it was before this attempt: an earlier one may have seen them.
                _set(submission, spent_quota=submission.spent_quota)


def _submission(claim: Claim) -> Submission:
    return Submission.objects.select_related("run", "team", "phase__task__competition").get(pk=claim.job.target)


def _setup(phase: Phase) -> ScoringSetup:
    assert phase.active_setup, "No phase takes a submission before it has truth."
    return phase.active_setup


def _set(submission: Submission, **fields: Any) -> None:
    Submission.objects.filter(pk=submission.pk).update(**fields)


def probe_sandbox(claim: Claim) -> None:
    """Tries the sandbox with each of a competition's runtimes. While that fails, the job stays with a note."""
    tasks = [task for task in Task.objects.filter(competition=claim.job.target) if task.takes_programs]
    named = {runtime for task in tasks for runtime in ("", *task.runtimes)}
    # A competition's own runtimes were tried when they were added.
    runtimes = sorted(runtime for runtime in named if not find_runtime(claim.job.target, runtime))
    if obstacle := next(filter(None, map(probe, runtimes)), None):
        claim.postpone(reason=obstacle, seconds=PROBE_RETRY_SECONDS)
    else:
        claim.finish()
