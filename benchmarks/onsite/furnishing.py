"""Gives a site its people, tasks and entries."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import File
from django.db import connection
from django.db.models import F

from benchmarks.inputs.entries import fill_phase, score_at_random
from competitions.accounts.models import User
from competitions.accounts.tokens import create_token
from competitions.catalog.models import Competition, DetailsAudience, Phase, lock_competition
from competitions.catalog.setups import Split, create_setup
from competitions.submissions.models import Submission
from tests.competitions.cast import browser_of, make_cast, make_phase


def add_cast() -> dict[str, dict[str, str]]:
    """The request headers that sign each role in."""
    cast = make_cast()
    User.objects.filter(pk=cast.organizer.pk).update(is_superuser=True)
    return {user.username: _headers(user) for user in (cast.organizer, cast.participant)} | {"stranger": {}}


def add_tasks(tasks: list[dict[str, Any]], private_share: float) -> None:
    competition = Competition.objects.get()
    for fields in tasks:
        with ExitStack() as stack:
            truth = [File(stack.enter_context(path.open("rb")), path.name) for path in map(Path, fields.pop("truth"))]
            task = competition.tasks.create(title=fields["slug"], **fields)
            rules = {"daily_quota": None, "total_quota": None, "details": DetailsAudience.EVERYONE}
            make_phase(task, truth=truth, split=Split(share=private_share), **rules)


def add_entries(task: str, count: int, seed: int) -> None:
    fill_phase(Phase.objects.get(task__slug=task), count, seed=seed)


def add_divisions(task: str) -> None:
    """A third of the entries is in each."""
    competition, sizes = Competition.objects.get(), ["Small", "Medium", "Large"]
    options = {"kind": "choice", "choices": sizes, "on_leaderboard": True, "has_divisions": True}
    competition.fact_fields.get_or_create(key="size", defaults={"label": "Size", **options})
    entries = Submission.objects.filter(phase__task__slug=task).alias(third=F("pk") % len(sizes))
    with lock_competition(competition.pk):
        for third, size in enumerate(sizes):
            entries.filter(third=third).update(facts={"size": size, "parameters": 100.0})
    with connection.cursor() as cursor:
        # As Postgres would by itself, within a minute.
        cursor.execute("VACUUM ANALYZE" if connection.vendor == "postgresql" else "ANALYZE")


def add_overall_ranking() -> None:
    """Across all tasks."""
    competition = Competition.objects.get()
    with lock_competition(competition.pk):
        ranking = competition.overall_rankings.create(title="All tasks", slug="all")
        ranking.set_boards(dict.fromkeys(Phase.objects.all(), ""))


def finish_rescoring(task: str, seed: int) -> None:
    """Every entry gets new scores, which await the organizer's decision."""
    phase = Phase.objects.get(task__slug=task)
    phase.next_setup = create_setup(phase)
    with lock_competition(phase.competition_id):
        phase.save()
        score_at_random(list(phase.submissions.all()), phase.next_setup, seed=seed + 1)


def _headers(user: User) -> dict[str, str]:
    session = browser_of(user).cookies[settings.SESSION_COOKIE_NAME]
    return {"Cookie": f"{session.key}={session.value}", "Authorization": f"Bearer {create_token(user, name='Bench')}"}
