"""What a viewer may know of a submission. Pages and the API show this and nothing more."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

import msgspec
from django.db.models import Q
from django.http import Http404

from competitions.catalog.columns import at_precision, columns_of
from competitions.catalog.models import BoardMode, Subset
from competitions.catalog.time_zones import in_zone, time_text
from competitions.jobs.models import Job
from competitions.jobs.queueing import place_in_queue
from competitions.participants import access
from competitions.participants.access import Viewer
from competitions.submissions.evaluations import RUN_JOB, SCORE_JOB, current_evaluation
from competitions.submissions.facts import Answer, answers_to
from competitions.submissions.finals import known_finals
from competitions.submissions.kinds import kind_of
from competitions.submissions.models import Evaluation, Method, Origin, Status, Submission
from competitions.submissions.programs import ProgramReport
from competitions.submissions.retention import files_are_removed, removal_note
from evaluation.findings import Problem
from evaluation.formats.text import ENCODINGS


@dataclass(frozen=True)
class MethodDetails:
    id: int
    name: str
    description: str
    authors: str
    paper_url: str
    code_url: str
    visibility: str


@dataclass(frozen=True)
class ReceivedFile:
    name: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Receipt:
    """With several files, `sha256` is that of their sorted digests, one a line."""

    submission: int
    competition: str
    task: str
    phase: str
    team: str
    submitted_by: str
    started_at: datetime
    received_at: datetime
    sha256: str
    files: list[ReceivedFile]


@dataclass(frozen=True)
class LocatedProblem:
    file: str
    where: str
    message: str


@dataclass
class Summary:
    """`metrics` are on the public samples, which are all of them where there is no split.

    `is_final` says whether the team picked it, and `counts_as_final` whether the team is now ranked by it.
    """

    id: int
    status: Status
    phase: str
    submitted_on: date
    origin: Origin
    partial_date: str | None = None
    team: str | None = None
    method: MethodDetails | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    private_metrics: dict[str, float] = field(default_factory=dict)
    scores_hidden: str | None = None
    received_at: datetime | None = None
    is_final: bool | None = None
    counts_as_final: bool | None = None
    disqualification: str | None = None


@dataclass
class Report(Summary):
    """Those outside the team get no queue place, warnings, errors, receipt or program.

    `decodings` has a line that is not UTF-8, as it reads under each of the usual encodings. `notice` tells of an
    upgrade that the phase is going through.
    """

    facts: dict[str, Answer] = field(default_factory=dict)
    notice: str | None = None
    place_in_queue: int | None = None
    warnings: list[str] = field(default_factory=list)
    errors: list[LocatedProblem] = field(default_factory=list)
    decodings: dict[str, str] = field(default_factory=dict)
    receipt: Receipt | None = None
    files_removed: bool = False
    # How long the files are kept, if not for good, or that they are gone.
    files_note: str | None = None
    program: ProgramReport | None = None


def report_or_404(viewer: Viewer, submission: Submission) -> Report:
    evaluation = current_evaluation(submission)
    report = Report(**vars(_summary_or_404(viewer, submission, evaluation)))
    report.notice = (setup.upgrade_notice or None) if (setup := submission.phase.active_setup) else None
    if report.method:
        fields = viewer.competition.fact_fields.all()
        readable = fields if access.may_manage(viewer, submission) else fields.filter(organizers_only=False)
        report.facts = answers_to(readable, submission.facts)
    if access.may_manage(viewer, submission) and not submission.is_reported:
        _mark_finals(viewer, [submission], [report])
        report.receipt = receipt_of(submission)
        report.files_removed, report.files_note = files_are_removed(submission), removal_note(submission)
        report.place_in_queue = queue_place(submission)
        kind, problems = kind_of(submission), []
        if evaluation and not submission.is_pending and not access.is_output_secret(viewer, submission):
            report.warnings, problems = evaluation.warnings, msgspec.convert(evaluation.errors, list[Problem])
        report.errors, report.decodings = shown_problems(kind.errors(viewer, submission, problems))
        report.program = kind.run_report(viewer, submission)
    return report


def shown_problems(problems: Sequence[Problem]) -> tuple[list[LocatedProblem], dict[str, str]]:
    """Only the first problem's decodings are kept, since an upload states one encoding."""
    located = [LocatedProblem(problem.file, problem.where, problem.message) for problem in problems]
    lines = next((problem.decodings for problem in problems if problem.decodings), {})
    # Postgres keeps a JSON object's keys in an order of its own.
    return located, {encoding: lines[encoding] for encoding in ENCODINGS if encoding in lines}


def summaries(viewer: Viewer, submissions: Sequence[Submission]) -> list[Summary]:
    """For a list of the viewer's own. The number of queries does not grow with it."""
    setups = {submission.phase.original.setup_id for submission in submissions}
    # During an upgrade, a new entry has a score under the setup's successor alone.
    shown = Q(setup__in=setups) | Q(setup__predecessors__in=setups)
    evaluations = Evaluation.objects.filter(shown, submission__in=submissions, status=Status.SCORED).order_by("-setup")
    current = {evaluation.submission_id: evaluation for evaluation in evaluations.prefetch_related("setup")}
    found = [_summary_or_404(viewer, submission, current.get(submission.pk)) for submission in submissions]
    _mark_finals(viewer, submissions, found)
    return found


def method_details(method: Method) -> MethodDetails:
    return msgspec.convert(method, MethodDetails, from_attributes=True)


def receipt_of(submission: Submission) -> Receipt:
    task = submission.phase.task
    return Receipt(
        submission=submission.pk,
        competition=task.competition.slug,
        task=task.slug,
        phase=submission.phase.slug,
        team=submission.team.name,
        submitted_by=submission.submitted_by.username,
        started_at=submission.started_at,
        received_at=submission.received_at,
        sha256=submission.digest,
        files=[ReceivedFile(file.name, file.size, file.sha256) for file in submission.files.all()],
    )


def queue_place(submission: Submission) -> int | None:
    """1 for the submission that is next, and None for one that is not waiting."""
    if submission.status != Status.QUEUED:
        return None
    # It may have been scored since its status was read, and then does not wait for the job that a rescoring has left.
    evaluations = submission.evaluations.filter(submission__status=Status.QUEUED)
    own_jobs = Q(kind=SCORE_JOB, target__in=evaluations.values("pk")) | Q(kind=RUN_JOB, target=submission.pk)
    job = Job.objects.filter(own_jobs).order_by("priority").first()
    return place_in_queue(job) if job else None


def _summary_or_404(viewer: Viewer, submission: Submission, evaluation: Evaluation | None) -> Summary:
    subsets = access.readable_subsets(viewer, submission)
    may_manage = access.may_manage(viewer, submission)
    if not (subsets or may_manage):
        raise Http404
    status, origin = Status(submission.status), Origin(submission.origin)
    local = in_zone(submission.received_at, viewer.competition) if origin == Origin.UPLOADED else submission.stated_at
    summary = Summary(submission.pk, status, submission.phase.slug, local.date(), origin)
    summary.partial_date = submission.partial_date or None
    if access.may_see_names(viewer, submission.method):
        summary.team = submission.team.name
        summary.method = method_details(submission.method)
    if may_manage:
        summary.received_at = submission.received_at
        summary.is_final = submission.is_final and origin == Origin.UPLOADED
        summary.disqualification = submission.disqualification or submission.team.disqualification or None
    if evaluation and submission.status == Status.SCORED:
        columns = columns_of(submission.phase.task, evaluation.setup)
        shown = {
            subset: at_precision(evaluation.metrics.get(subset, {}), columns, exact=viewer.is_organizer)
            for subset in subsets
        }
        summary.metrics = shown.get(Subset.PUBLIC, {})
        summary.private_metrics = shown.get(Subset.PRIVATE, {})
        summary.scores_hidden = None if subsets else _why_hidden(submission)
    return summary


def _mark_finals(viewer: Viewer, submissions: Sequence[Submission], found: Sequence[Summary]) -> None:
    # An organizer's list has many teams, whose finals are found together.
    teams = {submission.team for submission in submissions}
    team = teams.pop() if len(teams) == 1 else None
    phases = {submission.phase for submission in submissions}
    finals = {phase: known_finals(phase, team, is_organizer=viewer.is_organizer) for phase in phases}
    for submission, summary in zip(submissions, found, strict=True):
        if (known := finals[submission.phase]) is not None and not submission.team.is_baseline:
            summary.counts_as_final = submission.pk in known and not summary.disqualification


def _why_hidden(submission: Submission) -> str:
    phase = submission.phase
    state = "was frozen before this entry came in" if phase.board == BoardMode.FROZEN else "is hidden"
    reveal = f"at {time_text(phase.reveal_at)}" if phase.reveal_at else "when the organizers reveal it"
    return f"The leaderboard {state}, so not even the entry's own team sees its scores. They appear {reveal}."
