"""Ways to send an upload, and times to send it at."""

from datetime import timedelta

from django.core.files.base import ContentFile
from django.utils import timezone

from competitions.catalog.setups import Split
from competitions.catalog.storage import store
from tests.competitions.cast import api_of, make_phase, result_file

TASK = "/api/v1/competitions/signs/tasks/words"
SUBMISSIONS = f"{TASK}/submissions"
SUBMIT_PAGE = "/c/signs/words/submit/"


def upload(user, *, query="", **fields):
    return api_of(user).post(SUBMISSIONS + query, {"method": "Reader", "files": result_file(), **fields})


def broken_file():
    return ContentFile(b'[{"text_id": "1", "transcription": ["Taronga"]}]', name="results.json")


def in_minutes(minutes):
    return timezone.now() + timedelta(minutes=minutes)


def split_phase(cast, **fields):
    """Words 3 and 6 are private."""
    private = Split(private_list=store(ContentFile(b"3\n6\n", name="private.txt")))
    return make_phase(cast.task, "final", split=private, daily_quota=None, **fields)
