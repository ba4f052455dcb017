import os
from contextlib import ExitStack
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.core.files.base import ContentFile
from django.utils import timezone

from competitions.catalog.models import StoredFile
from competitions.catalog.storage import local_path, path_of_location, saving_rows, store, write_files
from competitions.jobs.models import PendingFile
from competitions.workers.scheduler import run_housekeeping

pytestmark = pytest.mark.django_db


def begin_storing(*, hours_ago):
    """What a process leaves if it is killed before it commits."""
    [row] = write_files([ContentFile(b"half", name="half")], ExitStack())
    PendingFile.objects.filter(key=row.key).update(created_at=timezone.now() - timedelta(hours=hours_ago))
    return row


def test_only_files_abandoned_a_day_ago_are_deleted():
    files = [store(ContentFile(b"kept", name="kept")), begin_storing(hours_ago=23), begin_storing(hours_ago=25)]
    run_housekeeping()
    assert [path_of_location(file.location).exists() for file in files] == [True, True, False]
    assert [pending.key for pending in PendingFile.objects.all()] == [files[1].key]


def test_files_that_this_database_does_not_know_are_left_alone():
    path = local_path(store(ContentFile(b"another site's", name="truth")).key)
    os.utime(path, (0, 0))
    StoredFile.objects.all().delete()
    run_housekeeping()
    assert path.exists()


def test_a_writer_that_wakes_after_housekeeping_cannot_refer_to_its_file():
    row = begin_storing(hours_ago=25)
    run_housekeeping()
    with pytest.raises(FileNotFoundError), saving_rows([row], ExitStack()):
        pass
    assert not StoredFile.objects.exists()


def test_expired_sessions_are_deleted():
    for key, days in [("expired", -1), ("live", 1)]:
        Session.objects.create(session_key=key, expire_date=timezone.now() + timedelta(days=days))
    run_housekeeping()
    assert Session.objects.get().session_key == "live"
