"""The jobs of the worker that runs submitted programs."""

import shutil
import zipfile
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.utils import timezone

from competitions.catalog.images.archives import ENTRY_FIELDS, ImageArchive, image_rows
from competitions.catalog.images.closed import closed_images, finish_closed_indexes
from competitions.catalog.images.indexing import as_numbers
from competitions.catalog.images.pictures import digest_of
from competitions.catalog.mailing import tell_organizers_of_failure
from competitions.catalog.models import Phase, ScoringSetup, Task, lock_competition
from competitions.catalog.prepared import Prepared, prepare
from competitions.catalog.runtimes import opened_program
from competitions.catalog.site_limits import effective_caps
from competitions.catalog.storage import storing
from competitions.catalog.versions import Upgrading
from competitions.jobs.models import Job
from competitions.jobs.queueing import Claim, LeaseLost
from competitions.submissions import waiting
from competitions.submissions.evaluations import request_evaluations
from competitions.submissions.kinds import NO_SAMPLES
from competitions.submissions.models import Evaluation, ProgramRun, Status, Submission
from competitions.submissions.programs import postpone_and_notify
from competitions.submissions.sizes import program_limits
from competitions.workers.handlers.following import Follower, is_cancelled
from evaluation.findings import Refusal, counted, first_few, quoted
from evaluation.formats.files import InputFile, Source
from evaluation.limits import MEGABYTE
from evaluation.programs import running
from evaluation.programs.command_lines import with_command_line
from evaluation.programs.ingestion import INVOCATION
from evaluation.programs.metadata import UnknownImage
from evaluation.protocol import Ingestion, Truth
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.running import probe
from evaluation.sandbox.types import Cause, SandboxFault
from evaluation.stopping import Stopped, raise_if_stopped

PROBE_RETRY_SECONDS = 60


class NotReady(Exception):
    """The text tells the organizer what the program waits for."""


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
    except (SandboxFault, NotReady, Upgrading) as obstacle:
        _postpone(claim, submission, obstacle)


def _raise_if_cancelled(submission: Submission) -> None:
    if is_cancelled(submission.pk):
        raise Stopped


def _postpone(claim: Claim, submission: Submission, obstacle: Exception) -> None:
    """The obstacle's own text is for organizers: it may name a closed sample, or a path on the host."""
    note = waiting.UPGRADING if isinstance(obstacle, Upgrading) else waiting.NO_DATA
    if isinstance(obstacle, SandboxFault):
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
    if obstacle := probe(runtime):
        raise SandboxFault(obstacle)
    start = _by_ingestion(phase, ingestion) if ingestion else _on_images(phase, prepared)
    caps, limits = effective_caps(phase.task.program_caps), program_limits(phase.task)
    destination.mkdir()
    try:
        with opened_program(submission.files.get(), takes_images=not ingestion) as program:
            return start(
                program,
                seed=run.alias_seed,
                destination=destination,
                cache=settings.CACHE_FOLDER,
                caps=caps,
                limits=limits,
                runtime=runtime,
                is_trial=phase.is_trial,
                on_start=partial(_start, claim, submission),
                on_log=on_log,
            )
    except UnknownImage as error:
        raise NotReady(f"The images of {phase} are not ready. {error} Its metadata could hold its label.") from error
    except Refusal as refusal:
        return running.ProgramResult(Cause.NOT_STARTED, str(refusal), [], 0, 0)


def _by_ingestion(phase: Phase, ingestion: Ingestion) -> Callable[..., running.ProgramResult]:
    """`run_program` on all files of the phase's set, if it has one."""
    input_data = None
    if image_set := phase.original.images:
        archive = ImageArchive.of(image_set)
        try:
            input_data = archive.path()
            if phase.is_trial:
                _refuse_closed_input(phase, archive)
        except Refusal as refusal:
            raise NotReady(f"The input data of {phase} is not ready. {refusal}") from refusal
    return partial(running.run_program, invocations=[INVOCATION], images={}, ingestion=ingestion, input_data=input_data)


def _refuse_closed_input(trial: Phase, archive: ImageArchive) -> None:
    ranked = Phase.objects.filter(task__competition=trial.competition_id, is_trial=False).select_related("images")
    for phase in ranked:
        if phase.images and ImageArchive.of(phase.images).key == archive.key:
            raise NotReady(f"{trial} would give away the input data of {phase}. Give the trial data of its own.")
    names = archive.listing().names
    _refuse_closed_images(trial, (InputFile(name, 0, partial(archive.read, row)) for row, name in enumerate(names)))


def _on_images(phase: Phase, prepared: Prepared) -> Callable[..., running.ProgramResult]:
    """`run_program` on the images of the phase's samples."""
    images, folders = _images(phase.original, prepared.truth)
    prompts = dict(zip(prepared.truth.samples, prepared.protocol.prompts(prepared.truth), strict=False))
    if lacking := [sample for sample, prompt in prompts.items() if not prompt]:
        found = f"{counted(len(lacking), 'sample')}: {first_few(lacking)}"
        raise NotReady(f"The truth of {phase} has no question to give to programs for {found}.")
    if phase.is_trial:
        _refuse_closed_images(phase, images.values())
    invocations = with_command_line(prepared.protocol.invocations(prepared.truth), phase.task.command_line)
    return partial(running.run_program, invocations=invocations, images=images, prompts=prompts, hidden=folders)


def _images(phase: Phase, truth: Truth) -> tuple[dict[str, InputFile], list[Path]]:
    """Each sample's image, and the folder of the originals if there is one. Reading an image may raise NotReady."""
    if not truth.samples:
        raise NotReady(f"{phase}. {NO_SAMPLES}")
    if not phase.images:
        raise NotReady(f"{phase} has no images for programs to read.")
    archive, not_ready = ImageArchive.of(phase.images), f"The images of {phase} are not ready."

    def read(row: int) -> bytes:
        raise_if_stopped()
        try:
            return archive.read(row)
        except Refusal as refusal:
            # A refusal would reach the program's owner, and it names the image.
            raise NotReady(f"{not_ready} {refusal}") from refusal

    try:
        listing, rows = archive.listing(), dict(zip(truth.samples, image_rows(archive, truth).tolist(), strict=True))
        folders = [archive.root()] if archive.folder else []
    except Refusal as refusal:
        raise NotReady(f"{not_ready} {refusal}") from refusal
    if lacking := [sample for sample, row in rows.items() if row < 0]:
        found = f"has no image for {counted(len(lacking), 'sample')}: {first_few(lacking)}"
        raise NotReady(f"{not_ready} {archive.name}: {found}")
    needed = 0 if folders else int(listing.entries[list(rows.values()), ENTRY_FIELDS.index("file_size")].sum())
    if needed > (free := shutil.disk_usage(settings.CACHE_FOLDER).free):
        found = f"needs {needed // MEGABYTE:,} MB on the worker's disk, which has {free // MEGABYTE:,} MB free"
        raise NotReady(f"{not_ready} {archive.name}: {found}")
    return {sample: InputFile(listing.names[row], 0, partial(read, row)) for sample, row in rows.items()}, folders


def _refuse_closed_images(trial: Phase, images: Iterable[InputFile]) -> None:
    """A trial's log could leak any image that its program is shown."""
    finish_closed_indexes(trial.competition_id)
    closed = closed_images(trial.competition_id)
    if not closed.is_complete:
        raise NotReady(f"{trial} waits until its images can be compared with the closed ones. See Images.")
    if source := closed.phase_with(as_numbers(b"".join(digest_of(image.read()) for image in images))):
        whose = f"of {source}" if source.competition_id == trial.competition_id else "that this site keeps closed"
        raise NotReady(f"{trial} would give away images {whose}. Give the trial images of its own.")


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
    _pack(result.files, archive)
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


def _pack(files: Sequence[Source], target: Path) -> None:
    """One zip, since a program may write more files than a process may hold open."""
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for file in files:
            archive.write(file.path, file.name)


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
    runtimes = sorted({runtime for task in tasks for runtime in ("", *task.runtimes)})
    if obstacle := next(filter(None, map(probe, runtimes)), None):
        claim.postpone(reason=obstacle, seconds=PROBE_RETRY_SECONDS)
    else:
        claim.finish()
