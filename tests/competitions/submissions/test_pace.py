from datetime import timedelta

import pytest
from django.utils import timezone

from competitions.catalog.models import StoredFile
from evaluation.limits import MEGABYTE
from tests.competitions.submissions.uploads import broken_file, upload


def send(cast, megabytes, *, minutes_ago, times=1):
    """Rejected uploads, on record as of that size."""
    for _ in range(times):
        entry = cast.submit(files=[broken_file()])
        StoredFile.objects.filter(pk=entry.files.get().pk).update(size=megabytes * MEGABYTE)
        entry.received_at = timezone.now() - timedelta(minutes=minutes_ago)
        entry.save(update_fields=["received_at"])
    return entry


def test_a_team_waits_once_it_has_sent_2048_megabytes_in_an_hour(cast):
    send(cast, 512, minutes_ago=61, times=4)
    oldest = send(cast, 512, minutes_ago=40)
    send(cast, 512, minutes_ago=10, times=3)
    reply = upload(cast.participant)
    again = f"{oldest.received_at + timedelta(hours=1, minutes=1):%-d %b %Y, %H:%M}"
    assert reply.status_code == 429
    assert reply.json()["detail"] == f"Your team has sent 2,048 MB in an hour. Try again at {again} UTC."
    assert upload(cast.rival).status_code == 201


@pytest.mark.parametrize(("times", "status"), [(3, 201), (4, 429)])
def test_a_task_with_a_raised_limit_takes_four_of_its_largest_uploads(cast, times, status):
    cast.task.limits = {"upload_megabytes": 5000}
    cast.task.save()
    send(cast, 5000, minutes_ago=1, times=times)
    assert upload(cast.participant).status_code == status
