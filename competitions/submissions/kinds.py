"""The two kinds of submission, and how the portal treats each. What a viewer may see of either is in `access`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.core.files import File
from django.db.models import QuerySet

from competitions.catalog.models import Phase, StoredFile, Task
from competitions.catalog.prepared import prepare
from competitions.catalog.storage import temporary_sources
from competitions.jobs.models import Priority
from competitions.participants.access import Viewer
from competitions.participants.models import Team
from competitions.submissions.evaluations import request_evaluations, request_runs
from competitions.submissions.models import ProgramRun, Status, Submission
from competitions.submissions.programs import ProgramReport, invocations_of, program_report, why_unscored
from competitions.submissions.refusals import NotAccepted, refusing_when_full
from competitions.submissions.sizes import program_limits
from evaluation.findings import Problem, Refusal
from evaluation.programs.inspection import inspect_program

NO_SAMPLES = "This task's scorer names no images, so there is nothing to run a program on."


class ResultFiles:
    """Answers that the team computed itself."""

    run = None
    can_be_sent_again = True

    def is_accepted(self, task: Task, team: Team) -> bool:
        return task.takes_files or team.is_baseline

    def check_upload(self, phase: Phase, files: Sequence["File[Any]"]) -> None:
        """Result files are first read when a worker scores them."""

    def queue(self, submission: Submission) -> None:
        request_evaluations(submission.phase, Submission.objects.filter(pk=submission.pk))

    def files_to_score(self, submission: Submission) -> QuerySet[StoredFile]:
        return submission.files.all()

    def errors(self, viewer: Viewer, submission: Submission, from_scoring: list[Problem]) -> list[Problem]:
        return from_scoring

    def run_report(self, viewer: Viewer, submission: Submission) -> None:
        return None


@dataclass(frozen=True)
class Program:
    """It is run once on the phase's images, and its output is scored."""

    run: ProgramRun
    can_be_sent_again = False

    def is_accepted(self, task: Task, team: Team) -> bool:
        return task.takes_programs

    def check_upload(self, phase: Phase, files: Sequence["File[Any]"]) -> None:
        """A program that cannot run here is refused now, so that it costs no quota. Raises NotAccepted."""
        task, setup = phase.task, phase.active_setup
        ingestion = prepare(setup).protocol.ingestion if setup else None
        if not (setup and (ingestion or setup.sample_count)):
            raise NotAccepted(NO_SAMPLES, http_status=400)
        if len(files) > 1:
            raise NotAccepted("A program is one file. Put it and its models in one zip.", http_status=400)
        invocations, limits = [] if ingestion else invocations_of(task, setup), program_limits(task)
        try:
            with refusing_when_full(), temporary_sources(files) as [source]:
                inspect_program(source, invocations, limits, wine32=settings.PROGRAM_WINE32, ingestion=ingestion)
        except Refusal as refusal:
            raise NotAccepted(" ".join(f"{problem}." for problem in refusal.problems), http_status=400) from refusal

    def queue(self, submission: Submission) -> None:
        self.run.submission = submission
        self.run.save()
        request_runs(Submission.objects.filter(pk=submission.pk), Priority.UPLOAD)

    def files_to_score(self, submission: Submission) -> QuerySet[StoredFile]:
        return self.run.output.all()

    def errors(self, viewer: Viewer, submission: Submission, from_scoring: list[Problem]) -> list[Problem]:
        # Scoring's own message for a failure promises a refund, which a closed run that wrote output does not get.
        about_output = from_scoring if submission.status == Status.REJECTED else []
        return [Problem("", "", reason) for reason in why_unscored(viewer, submission)] + about_output

    def run_report(self, viewer: Viewer, submission: Submission) -> ProgramReport:
        return program_report(viewer, submission)


def kind_of(submission: Submission) -> ResultFiles | Program:
    return Program(submission.run) if submission.is_program else ResultFiles()
