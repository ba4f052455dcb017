"""Runs inside the site, by `Site.python`."""

from django.core.files.base import ContentFile

from competitions.accounts.models import User
from competitions.accounts.tokens import create_token
from competitions.catalog.models import Competition, Phase, Task
from competitions.participants.models import Team
from competitions.submissions.models import Evaluation
from competitions.submissions.quotas import allowance
from tests.competitions.cast import make_phase, make_team
from tests.stack.faults.books import read_books_when_idle
from tests.stack.soak.entries import PROTOCOL, truth

QUOTA = 100_000
DRAIN_SECONDS = 600


def open_competition(teams):
    """Returns a token for each team."""
    competition = Competition.objects.create(title="Signs", slug="signs", published=True)
    task = Task.objects.create(competition=competition, title="Words", slug="words", protocol=PROTOCOL)
    make_phase(task, truth=[ContentFile(truth(), name="truth.json")], daily_quota=None, total_quota=QUOTA)
    users = [User.objects.create_user(f"participant-{number}") for number in range(teams)]
    for number, user in enumerate(users):
        make_team(competition, f"Team {number}", user)
    return [create_token(user, name="Soak") for user in users]


def close_books():
    books = read_books_when_idle(seconds=DRAIN_SECONDS)
    phase = Phase.objects.get()
    times = Evaluation.objects.exclude(finished_at=None).values_list("submission__received_at", "finished_at")
    return books | {
        "quota_spent": sum(QUOTA - allowance(team, phase).left_in_all for team in Team.objects.all()),
        "waits": [(finished - received).total_seconds() for received, finished in times],
    }
