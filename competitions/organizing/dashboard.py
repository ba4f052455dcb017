"""How a competition's background work is going, and what looks amiss."""

from collections import defaultdict
from dataclasses import dataclass

from django.db.models import Count, Max, Q, QuerySet

from competitions.catalog.mailing import MAIL_JOB
from competitions.catalog.models import Competition
from competitions.jobs.models import Job
from competitions.organizing.rescoring import failures
from competitions.submissions.evaluations import RUN_JOB, SCORE_JOB
from competitions.submissions.models import PENDING, Evaluation, ProgramRun, Submission

MOST_LISTED = 10
WORK = {SCORE_JOB: "Scoring", RUN_JOB: "Program runs", MAIL_JOB: "Mail"}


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


def obstacles(competition: Competition) -> list[str]:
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
    ranked = Submission.objects.filter(team__competition=competition, phase__is_trial=False)
    by_digest = ranked.values("digest").annotate(teams=Count("team", distinct=True), latest=Max("pk"))
    shared = [row["digest"] for row in by_digest.filter(teams__gt=1).order_by("-latest")[:MOST_LISTED]]
    teams = defaultdict(list)
    for digest, name in ranked.filter(digest__in=shared).values_list("digest", "team__name").distinct():
        teams[digest].append(name)
    return [IdenticalFiles(digest, sorted(teams[digest])) for digest in shared]
