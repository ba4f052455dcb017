import errno
from datetime import timedelta

import pytest
from django.utils import timezone

from competitions.catalog.storage import local_path
from competitions.jobs.models import Job, Priority, Queue
from competitions.jobs.queueing import claim_next, enqueue
from competitions.workers.handlers import score
from competitions.workers.tasks import MOST_CLAIMS, work_once


def make_due():
    Job.objects.update(available_at=timezone.now() - timedelta(seconds=1))


def try_now(times=1):
    for _ in range(times):
        make_due()
        assert work_once(Queue.SCORING)


@pytest.fixture
def failing(monkeypatch):
    def fail_with(error):
        def prepare(setup):
            raise error

        monkeypatch.setattr(score, "prepare", prepare)

    return fail_with


def test_a_job_that_outlives_all_its_workers_fails(cast):
    submission = cast.queue()
    for _ in range(MOST_CLAIMS):
        make_due()
        claim_next(Queue.SCORING)
    try_now()
    assert submission.evaluations.values_list("status", "fault").get() == (
        "failed",
        "8 workers began this job, and none finished it.",
    )
    assert not Job.objects.exists()


def test_a_fault_gets_one_more_try_and_any_text_is_kept(cast, failing, caplog):
    # pytest-xdist cannot pass on a captured log line that holds half a surrogate pair.
    caplog.set_level("CRITICAL", "competitions.workers.tasks")
    submission = cast.queue()
    failing(ValueError("odd \x00 and \ud800"))
    try_now()
    assert submission.evaluations.get().status == "scoring"
    try_now()
    evaluation = submission.evaluations.get()
    assert evaluation.status == "failed"
    assert evaluation.fault.endswith("ValueError: odd \\x00 and \\ud800\n")


def test_a_full_disk_uses_up_no_try_for_a_day(cast, failing):
    submission = cast.queue()
    failing(OSError(errno.ENOSPC, "No space left on device"))
    try_now(MOST_CLAIMS + 1)
    assert Job.objects.values_list("claims", "faults").get() == (0, 0)
    Job.objects.update(created_at=timezone.now() - timedelta(hours=25))
    try_now(2)
    assert submission.evaluations.get().status == "failed"


def test_a_job_that_no_handler_knows_is_set_aside_and_blocks_no_other(cast):
    enqueue("from_a_later_release", [1], priority=Priority.UPLOAD)
    try_now(3)
    assert Job.objects.get().available_at > timezone.now() + timedelta(minutes=5)
    assert cast.submit().status == "scored"


def test_an_upload_that_the_site_has_lost_is_our_failure_and_not_a_rejection(cast):
    submission = cast.queue()
    local_path(submission.files.get().key).unlink()
    try_now(2)
    assert submission.evaluations.get().status == "failed"
