from datetime import timedelta

import pytest
from django.utils import timezone

from competitions.jobs.models import Job, Priority, Queue
from competitions.jobs.queueing import LeaseLost, claim_next, enqueue, place_in_queue

pytestmark = pytest.mark.django_db


def end_leases():
    Job.objects.update(available_at=timezone.now() - timedelta(seconds=1))


def test_jobs_go_by_priority_then_by_age_and_each_to_one_worker():
    enqueue("score", [1, 2], priority=Priority.RESCORING)
    enqueue("score", [3, 1], priority=Priority.UPLOAD)
    enqueue("run_program", [4], priority=Priority.UPLOAD, queue=Queue.PROGRAMS)
    assert [place_in_queue(job) for job in Job.objects.order_by("target")] == [2, 3, 1, 1]
    assert [claim_next(Queue.SCORING).job.target for _ in range(3)] == [3, 1, 2]
    assert claim_next(Queue.SCORING) is None


def test_a_worker_whose_lease_has_passed_to_another_can_change_nothing():
    enqueue("score", [1], priority=Priority.UPLOAD)
    stalled = claim_next(Queue.SCORING)
    end_leases()
    successor = claim_next(Queue.SCORING)

    assert not stalled.renew()
    stalled.retry(fault="Late", seconds=0)
    stalled.postpone(reason="Late", seconds=0)
    with pytest.raises(LeaseLost):
        stalled.finish()
    assert Job.objects.values_list("lease", "claims", "faults", "note").get() == (successor.job.lease, 2, 0, "")
    successor.finish()
    assert not Job.objects.exists()


def test_a_lease_that_nobody_took_over_can_be_renewed():
    enqueue("score", [1], priority=Priority.UPLOAD)
    claim = claim_next(Queue.SCORING)
    end_leases()
    assert claim.renew()
    assert claim_next(Queue.SCORING) is None


def test_a_dead_workers_job_counts_as_ahead_in_the_queue():
    enqueue("score", [1, 2], priority=Priority.UPLOAD)
    claim_next(Queue.SCORING)
    assert place_in_queue(Job.objects.get(target=2)) == 1
    end_leases()
    assert place_in_queue(Job.objects.get(target=2)) == 2
