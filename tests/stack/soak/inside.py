"""Runs inside the site, by `Site.python`."""

from django.core.files.base import ContentFile

from competitions.accounts.models import User
from competitions.accounts.tokens import create_token
from competitions.catalog.models import Accepts, Competition, Phase, Task
from competitions.catalog.storage import store
from competitions.participants.models import Team
from competitions.submissions.models import Evaluation, Status, Submission
from competitions.submissions.quotas import allowance
from tests.competitions.cast import make_phase, make_team
from tests.evaluation.scenes import zipped
from tests.stack.faults.books import read_books_when_idle
from tests.stack.soak.entries import TASKS, dataset

QUOTA = 100_000
DRAIN_SECONDS = 1800


def open_competition(teams):
    """Returns a token for each team."""
    competition = Competition.objects.create(title="Signs", slug="signs", published=True)
    for slug in TASKS:
        _add_task(competition, slug)
    users = [User.objects.create_user(f"participant-{number}") for number in range(teams)]
    for number, user in enumerate(users):
        make_team(competition, f"Team {number}", user)
    return [create_token(user, name="Soak") for user in users]


def _add_task(competition, slug):
    planned, data = TASKS[slug], dataset(slug)
    task, images = Task(competition=competition, **planned.fields | {"slug": slug, "title": str(planned)}), None
    if planned.declared.program:
        task.accepts = Accepts.PROGRAMS
        archive = store(ContentFile(zipped(data.pictures), name="images.zip"))
        images = competition.image_sets.create(title=task.title, archive=archive)
    task.save()
    truth = [ContentFile(content, name=name) for name, content in data.truth.items()]
    make_phase(task, truth=truth, images=images, daily_quota=None, total_quota=QUOTA)


def close_books():
    books = read_books_when_idle(seconds=DRAIN_SECONDS)
    phases, teams = Phase.objects.all(), Team.objects.all()
    times = Evaluation.objects.exclude(finished_at=None).values_list("submission__received_at", "finished_at")
    reasons = ("method__name", "phase__task__slug", "status", "run__cause", "evaluations__fault", "evaluations__errors")
    return books | {
        "unscored": list(Submission.objects.exclude(status=Status.SCORED).values_list(*reasons)),
        "quota_spent": sum(QUOTA - allowance(team, phase).left_in_all for team in teams for phase in phases),
        "rankings": {phase.task.slug: len(phase.setup.ranked_metrics) for phase in phases},
        "waits": [(finished - received).total_seconds() for received, finished in times],
    }
