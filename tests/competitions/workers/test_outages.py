"""A result that cannot be stored."""

import errno

import pytest
from django.utils import timezone

from competitions.catalog.disk_storage import DurableStorage
from competitions.jobs.models import Job
from competitions.workers.handlers import score
from competitions.workers.tasks import HANDLERS, Handler
from tests.competitions.workers.test_working import try_now


@pytest.fixture
def scorings(monkeypatch):
    begun, work = [], score.work
    monkeypatch.setitem(HANDLERS, "score", Handler(lambda claim: begun.append(claim) or work(claim), score.give_up))
    return begun


def leave_room(monkeypatch, room):
    save = DurableStorage.save

    def save_if_it_fits(storage, name, content):
        if content.size > room:
            raise OSError(errno.ENOSPC, "No space left on device")
        return save(storage, name, content)

    monkeypatch.setattr(DurableStorage, "save", save_if_it_fits)


def wait_after_a_try():
    """To the nearest 10 s, counted from the moment that the job was given back."""
    try_now()
    return round((Job.objects.get().available_at - timezone.now()).total_seconds(), -1)


def test_nothing_is_scored_again_until_storage_takes_a_file(cast, scorings):
    entry = cast.queue()
    with pytest.MonkeyPatch.context() as full:
        leave_room(full, 0)
        assert max(wait_after_a_try() for _ in range(20)) <= 10
    assert len(scorings) == 1
    try_now()
    assert (entry.evaluations.get().status, len(scorings)) == ("scored", 2)


def test_waits_double_while_there_is_room_for_small_files_only(cast, monkeypatch):
    cast.queue()
    leave_room(monkeypatch, 100)
    waits = [wait_after_a_try() for _ in range(11)]
    assert waits[6:] == pytest.approx([640, 1280, 2560, 3600, 3600], rel=0.2)
