from datetime import timedelta

import pytest
from django.db.models import F

from competitions.jobs.models import Job, Priority, Queue
from competitions.jobs.queueing import claim_next, enqueue, place_in_queue

pytestmark = pytest.mark.django_db


def send(*targets):
    """The tens of a target are its owner."""
    for target in targets:
        enqueue("run", [target], priority=Priority.UPLOAD, queue=Queue.PROGRAMS, owner=target // 10)
        let_time_pass()


def let_time_pass():
    Job.objects.update(waiting_since=F("waiting_since") - timedelta(seconds=1))


def finish(claim):
    claim.finish()
    let_time_pass()
    return claim.job.target


def test_owners_take_turns_in_the_order_that_their_places_promise():
    send(11, 12, 13, 14)
    running = claim_next(Queue.PROGRAMS)
    send(21, 22, 31)
    places = {job.target: place_in_queue(job) for job in Job.objects.exclude(target=11)}
    assert places == {21: 1, 31: 2, 12: 3, 22: 4, 13: 5, 14: 6}
    finish(running)
    assert [finish(claim_next(Queue.PROGRAMS)) for _ in places] == [21, 31, 12, 22, 13, 14]


def test_owners_who_send_one_job_at_a_time_cannot_starve_one_who_sent_several():
    send(11, 12, 21, 31)
    order = []
    for _ in range(6):
        order.append(finish(claim_next(Queue.PROGRAMS)))
        if order[-1] > 20:
            send(order[-1] + 1)
    assert order == [11, 21, 31, 12, 22, 32]


def test_second_worker_takes_the_job_of_an_owner_who_has_none_running():
    send(11, 12, 21)
    assert [claim_next(Queue.PROGRAMS).job.target for _ in range(3)] == [11, 21, 12]
