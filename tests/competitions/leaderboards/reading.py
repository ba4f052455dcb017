"""Reading the cast's leaderboard as its users do."""

from datetime import timedelta

from django.core.files.base import ContentFile
from django.utils import timezone

from competitions.catalog.setups import Split
from competitions.catalog.storage import store
from tests.competitions.cast import api_of, make_phase

API = "/api/v1/competitions/signs/tasks/words/leaderboard"
PAGE = "/c/signs/words/leaderboard/"


def items(user=None, **query):
    reply = api_of(user).get(API, query)
    assert reply.status_code == 200, reply.content
    return reply.json()["items"]


def ranks(user=None, **query):
    return [(item["rank"], item["method"]) for item in items(user, **query)]


def hours(count):
    return timezone.now() + timedelta(hours=count)


def use_split_phase(cast):
    """Words 1 and 4 are public; 2, 3, 5 and 6 are private."""
    split = Split(private_list=store(ContentFile(b"2\n3\n5\n6\n", name="private.txt")))
    cast.phase = make_phase(cast.task, "final", split=split, daily_quota=None, total_quota=None)
