from datetime import timedelta

import pytest
from django.utils import timezone

from competitions.jobs.models import Heartbeat, Job, Priority, Queue
from competitions.jobs.queueing import claim_next, enqueue
from tests.competitions.cast import browser_of

pytestmark = pytest.mark.django_db
OK = (200, {"status": "ok"})


def health(query="?strict"):
    reply = browser_of(None).get(f"/healthz{query}")
    return reply.status_code, reply.json()


def an_hour_ago():
    return timezone.now() - timedelta(hours=1)


def test_an_idle_site_and_a_new_job_are_healthy():
    assert health() == OK
    enqueue("score", [1], priority=Priority.UPLOAD)
    assert health() == OK


def test_a_long_queue_is_stalled_only_while_nothing_moves(django_assert_num_queries):
    enqueue("score", range(50), priority=Priority.UPLOAD)
    Job.objects.update(available_at=an_hour_ago())
    stalled = {"status": "stalled", "queues": ["scoring"]}
    with django_assert_num_queries(1):
        assert health("") == (200, stalled)
    assert health() == (503, stalled)
    claim_next(Queue.SCORING).finish()
    assert health() == OK
    Heartbeat.objects.update(beat_at=an_hour_ago())
    assert health() == (503, stalled)
    claim_next(Queue.SCORING)
    assert health() == OK


def test_programs_that_wait_for_a_sandbox_are_no_stall():
    enqueue("run_program", [1], priority=Priority.UPLOAD, queue=Queue.PROGRAMS)
    claim_next(Queue.PROGRAMS).postpone(reason="No sandbox", seconds=60)
    Heartbeat.objects.update(beat_at=an_hour_ago())
    assert health() == OK
