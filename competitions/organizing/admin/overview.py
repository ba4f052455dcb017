"""What a competition's overview shows: a checklist of what is still to do, and how background work is going."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet
from django.urls import reverse

from competitions.catalog.images.closed import unreleased_archives
from competitions.catalog.images.indexing import current_index, current_report
from competitions.catalog.mailing import MAIL_JOB
from competitions.catalog.models import Competition, ImageSet, Phase, ScoringSetup, Task
from competitions.catalog.setups import rules_of
from competitions.catalog.versions import installed_version
from competitions.jobs.models import Job
from competitions.organizing.admin.base import admin_url, list_url
from competitions.organizing.fairness import conflicts_in
from competitions.organizing.rescoring import failures
from competitions.organizing.schedule import is_untried
from competitions.submissions.evaluations import RUN_JOB, SCORE_JOB
from competitions.submissions.models import GRACE, PENDING, Evaluation, Origin, ProgramRun, Status, Submission
from competitions.submissions.programs import ingestion_of, why_programs_cannot_run
from evaluation.findings import counted
from evaluation.registry import protocol_names

MOST_LISTED = 10
WORK = {SCORE_JOB: "Scoring", RUN_JOB: "Program runs", MAIL_JOB: "Mail"}


@dataclass(frozen=True)
class ChecklistItem:
    text: str
    remedy: str
    url: str
    # The competition works even if advice is ignored.
    is_advice: bool = False


def checklist(competition: Competition, tasks: Sequence[Task]) -> list[ChecklistItem]:
    """Required items first, then advice. Prefetch the tasks' phases and setups."""
    found = [*_competition_items(competition, tasks)]
    for task in tasks:
        found += _task_items(task)
    # Two phases that share truth both report it.
    return sorted({item.text: item for item in found}.values(), key=lambda item: item.is_advice)


def why_outdated(task: Task, setup: ScoringSetup) -> str:
    """Why scores under this setup differ from what the task would give now, or nothing."""
    if task.protocol not in protocol_names():
        return ""
    if rules_of(setup) != rules_of(task):
        return "is scored under other options than its task now has"
    installed = installed_version(task.protocol)
    if setup.protocol_version != installed:
        return f"is scored under version {setup.protocol_version} of its protocol, and version {installed} is installed"
    return ""


def _competition_items(competition: Competition, tasks: Sequence[Task]) -> Iterator[ChecklistItem]:
    settings_url = admin_url(competition, "change")
    if not tasks:
        yield ChecklistItem("There is no task yet.", "Add a task", admin_url(Task, "add", competition=competition.pk))
    queued, rejected = (list_url(Submission, competition, status__exact=name) for name in ("queued", "rejected"))
    for obstacle in _obstacles(competition):
        yield ChecklistItem(f"Submissions are waiting. {obstacle}", "See them", queued)
    if lost := _lost_in_upgrade(competition):
        text = f"An upgraded protocol refuses {counted(lost, 'submission')} that had a score."
        yield ChecklistItem(text, "See the rejected", rejected, is_advice=True)
    closed = next((task for task in tasks if task.takes_programs), None)
    if closed and (reason := why_programs_cannot_run(competition)):
        yield ChecklistItem(f"Programs cannot run. {reason}", "See the task", admin_url(closed, "change"))
    for phase, conflict in conflicts_in(competition):
        yield ChecklistItem(conflict, "Edit the phase", admin_url(phase, "change"))
    for download in competition.downloads.filter(file__sha256__in=unreleased_archives(competition.pk)):
        text = f'The download "{download}" is the zip of a closed test set, so it is withheld until that phase closes.'
        yield ChecklistItem(text, "Edit it", admin_url(download, "change"), is_advice=True)
    if waiting := _unanswered_questions(competition):
        text = f"No organizer has replied to {counted(waiting, 'question')}."
        yield ChecklistItem(text, "See the questions", reverse("threads", args=[competition.slug]), is_advice=True)
    if not competition.description:
        yield ChecklistItem("The front page has no description.", "Write one", settings_url, is_advice=True)
    if not competition.terms:
        yield ChecklistItem(
            "There are no terms for participants to accept.", "Write terms", settings_url, is_advice=True
        )


def _unanswered_questions(competition: Competition) -> int:
    """A site with no mail server has no other way to tell of them."""
    asked = competition.threads.filter(is_hidden=False, is_locked=False, posts__number=1, posts__body__gt="")
    return asked.exclude(posts__by_organizer=True).exclude(posts__is_answer=True).count()


def _lost_in_upgrade(competition: Competition) -> int:
    refusals = Evaluation.objects.filter(
        setup__in=Phase.objects.filter(task__competition=competition).values("setup"), status=Status.REJECTED
    )
    earlier = Evaluation.objects.filter(submission=OuterRef("submission"), setup__successor=OuterRef("setup"))
    return refusals.filter(Exists(earlier.filter(status=Status.SCORED))).count()


def _task_items(task: Task) -> Iterator[ChecklistItem]:
    if task.protocol not in protocol_names():
        text = f"{task} needs the protocol {task.protocol}, which is not installed."
        yield ChecklistItem(text, "Choose another", admin_url(task, "change"))
    phases = task.phases.all()
    if not phases:
        yield ChecklistItem(f"{task} has no phase.", "Add a phase", admin_url(Phase, "add", task=task.pk))
    for phase in phases:
        if not phase.continues_id:
            yield from _truth_items(phase)
            yield from _image_items(phase)
        yield from _setting_items(phase)


def _truth_items(phase: Phase) -> Iterator[ChecklistItem]:
    truth_url = admin_url(phase, "truth")
    rescoring_url = admin_url(phase, "rescoring")
    if not phase.setup:
        yield ChecklistItem(f"{phase} has no truth.", "Upload truth", truth_url)
    elif phase.next_setup_id:
        yield ChecklistItem(f"{phase} has a rescoring that waits for your decision.", "Review it", rescoring_url)
    elif phase.setup.upgrade_fault:
        yield ChecklistItem(f"{phase} cannot be scored since an upgrade, and uploads wait.", "See why", rescoring_url)
    elif phase.setup.successor_id:
        text = f"{phase} is being rescored under the installed version of its protocol."
        yield ChecklistItem(text, "Watch", rescoring_url, is_advice=True)
    elif reason := why_outdated(phase.task, phase.setup):
        yield ChecklistItem(f"{phase} {reason}.", "Rescore", rescoring_url)
    if phase.setup and is_untried(phase.setup):
        yield ChecklistItem(f"The scorer has not been tried on {phase}.", "Upload an example submission", truth_url)
    if phase.setup and phase.setup.warnings:
        warnings = counted(len(phase.setup.warnings), "warning")
        yield ChecklistItem(f"{phase} has {warnings} about its truth.", "Read", truth_url, is_advice=True)


def _image_items(phase: Phase) -> Iterator[ChecklistItem]:
    """Result pages can do without an image, and programs cannot."""
    if ingestion_of(phase.task):
        # Its input data is optional, and no samples are matched to it.
        return
    if phase.task.takes_programs and phase.setup and not phase.setup.sample_count:
        text = f"{phase} has no samples for programs to run on: its scorer gives no per-sample rows."
        yield ChecklistItem(text, "See the truth", admin_url(phase, "truth"))
    if phase.task.takes_programs and not phase.images_id:
        add_url = admin_url(ImageSet, "add", competition=phase.task.competition_id)
        yield ChecklistItem(f"{phase} has no inputs for programs to read.", "Add inputs", add_url)
    if not phase.images:
        return
    url = admin_url(phase.images, "report")
    index = current_index(phase.images) if phase.task.takes_programs else None
    if index and index.has_faults:
        text = f"{phase}: {str(index).removesuffix('.')}."
        yield ChecklistItem(text, "See the report", url, is_advice=not index.problem)
    report = current_report(phase)
    if report and (report.problem or report.lacking):
        text = f"{phase}: {str(report).removesuffix('.')}."
        yield ChecklistItem(text, "See the report", url, is_advice=not phase.task.takes_programs)


def _setting_items(phase: Phase) -> Iterator[ChecklistItem]:
    url = admin_url(phase, "change")
    if phase.is_trial or phase.continues_id:
        return
    if not phase.deadline:
        yield ChecklistItem(f"{phase} has no deadline.", "Set dates", url, is_advice=True)
    if not phase.withholds_scores or phase.is_revealed:
        return
    if not phase.reveal_at:
        yield ChecklistItem(f"{phase} keeps its final scores until you reveal them.", "Set a date", url, is_advice=True)
    elif phase.deadline and phase.reveal_at - phase.deadline < GRACE:
        text = f"{phase} is revealed less than 15 minutes after its deadline, which refuses uploads still under way."
        yield ChecklistItem(text, "Reveal it later", url, is_advice=True)


@dataclass(frozen=True)
class Backlog:
    work: str
    count: int
    note: str


@dataclass(frozen=True)
class IdenticalFiles:
    digest: str
    teams: list[str]


class Dashboard:
    def __init__(self, competition: Competition) -> None:
        jobs = _jobs(competition)
        counts = jobs.aggregate(running=Count("lease"), total=Count("pk"))
        self.running, self.queued = counts["running"], counts["total"] - counts["running"]
        notes = jobs.exclude(note="").values_list("kind", "note").annotate(count=Count("pk")).order_by("-count")
        self.held_up = [Backlog(WORK[kind], count, note) for kind, note, count in notes[:MOST_LISTED]]
        failed = failures(competition.pk)
        self.failure_count = failed.count()
        self.failures = list(failed.select_related("submission__team").order_by("-pk")[:MOST_LISTED])
        bounces = competition.emails.exclude(fault="").values_list("fault").annotate(count=Count("pk"))
        self.undelivered = [Backlog(WORK[MAIL_JOB], count, fault) for fault, count in bounces[:MOST_LISTED]]
        self.identical = _identical_files(competition)


def _obstacles(competition: Competition) -> list[str]:
    """Why submissions are waiting for an organizer or the operator to fix something."""
    held = _jobs(competition).filter(kind__in=[RUN_JOB, SCORE_JOB], claims=0).exclude(note="")
    return list(held.order_by("note").values_list("note", flat=True).distinct()[:MOST_LISTED])


def _jobs(competition: Competition) -> QuerySet[Job]:
    evaluations = Evaluation.objects.filter(setup__phase__task__competition=competition, status__in=PENDING)
    programs = ProgramRun.objects.filter(submission__team__competition=competition)
    return Job.objects.filter(
        Q(kind=SCORE_JOB, target__in=evaluations.values("pk"))
        | Q(kind=RUN_JOB, target__in=programs.values("submission"))
        | Q(kind=MAIL_JOB, target__in=competition.emails.values("pk"))
    )


def _identical_files(competition: Competition) -> list[IdenticalFiles]:
    ranked = Submission.objects.filter(team__competition=competition, phase__is_trial=False, origin=Origin.UPLOADED)
    by_digest = ranked.values("digest").annotate(teams=Count("team", distinct=True), latest=Max("pk"))
    shared = [row["digest"] for row in by_digest.filter(teams__gt=1).order_by("-latest")[:MOST_LISTED]]
    teams = defaultdict(list)
    for digest, name in ranked.filter(digest__in=shared).values_list("digest", "team__name").distinct():
        teams[digest].append(name)
    return [IdenticalFiles(digest, sorted(teams[digest])) for digest in shared]
