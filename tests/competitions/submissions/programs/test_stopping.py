"""Who may stop a run, what that costs, and what a waiting run says."""

import pytest
from django.utils import timezone

from competitions.catalog.models import AuditEntry, Task
from competitions.jobs.models import Job, Queue
from competitions.jobs.queueing import claim_next
from competitions.submissions.models import ProgramRun, Status, Submission
from tests.competitions.cast import api_of, browser_of
from tests.competitions.organizing.admin.desk import Desk, text_of
from tests.competitions.submissions.programs.closed import read, run, send, spent, work

LONG_AGO = timezone.now().replace(year=2000)


def stop(user, submission):
    return api_of(user).post(f"/api/v1/submissions/{submission}/stop")


def waiting(user, submission):
    return read(user, submission)["program"]["waiting"]


def left_by_a_dead_worker(user):
    submission = send(user).json()["id"]
    claim_next(Queue.PROGRAMS)
    Submission.objects.update(status=Status.SCORING, spent_quota=True)
    ProgramRun.objects.update(log="SMUGGLED")
    return submission


def test_queued_run_is_stopped_at_no_cost_and_only_by_those_who_manage_it(cast, task):
    submission = send(cast.participant).json()["id"]
    assert stop(cast.rival, submission).status_code == 404
    report = stop(cast.participant, submission).json()
    assert (report["status"], report["program"]["cause"], spent(cast.participant)) == ("cancelled", "stopped", 0)
    assert (Job.objects.filter(queue=Queue.PROGRAMS).exists(), stop(cast.participant, submission).status_code) == (
        False,
        409,
    )


def test_run_whose_worker_died_stays_stopped_and_spent(cast, task):
    submission = left_by_a_dead_worker(cast.participant)
    assert api_of(cast.participant).post(f"/api/v1/submissions/{submission}/cancel").status_code == 409
    Desk(cast.organizer).post(Submission.objects.get(), "stop")
    Job.objects.update(available_at=LONG_AGO)
    work()
    report = read(cast.participant, submission)
    assert (report["status"], spent(cast.participant), Job.objects.exists()) == ("cancelled", 1, False)
    assert report["errors"][0]["message"] == "An organizer stopped the run."
    assert AuditEntry.objects.filter(action="Stopped a run", actor=cast.organizer).exists()


def test_closed_run_shows_its_log_so_far_to_organizers_alone(cast, task):
    submission = left_by_a_dead_worker(cast.participant)
    for user, may_see in ((cast.participant, False), (cast.organizer, True)):
        replies = [browser_of(user).get(f"/submissions/{submission}/{page}") for page in ("", "progress/", "log/")]
        replies.append(api_of(user).get(f"/api/v1/submissions/{submission}"))
        assert [b"SMUGGLED" in reply.getvalue() for reply in replies] == [may_see] * 4


def test_team_cannot_swap_its_final_by_stopping_it_after_the_deadline(cast, task):
    submission = left_by_a_dead_worker(cast.participant)
    task.phases.filter(slug="test").update(closes_at=timezone.now())
    task.phases.get(slug="test").setups.update(private_share=50)
    assert [stop(user, submission).status_code for user in (cast.participant, cast.organizer)] == [409, 200]


def test_waiting_run_says_why(cast, task):
    first, second = (send(cast.participant).json()["id"] for _ in range(2))
    rivals = send(cast.rival).json()["id"]
    assert waiting(cast.participant, first) == "Waiting for a worker. It is next."
    Job.objects.update(available_at=LONG_AGO)
    assert waiting(cast.rival, rivals).startswith("No worker is taking programs")
    claim_next(Queue.PROGRAMS)
    assert waiting(cast.participant, first) == "A worker is preparing the run."
    assert waiting(cast.rival, rivals) == "Waiting for a worker, behind 1 run. Teams take turns."
    assert "behind 2 runs" in text_of(browser_of(cast.participant).get(f"/submissions/{second}/"))
    Job.objects.filter(target=rivals).update(queue=Queue.GPU)
    assert waiting(cast.rival, rivals).startswith("No worker with a GPU is taking programs")


@pytest.mark.stack
def test_run_that_is_held_up_names_the_kind_of_obstacle_and_no_more(cast, task):
    task.phases.update(images=None)
    report = run(cast.participant)
    assert (
        report["program"]["waiting"] == "Waiting. The phase's data is not ready for programs. The organizers were told."
    )
    ProgramRun.objects.update(runtime="vision")
    Task.objects.update(runtimes=["vision"])
    Job.objects.update(available_at=LONG_AGO)
    work()
    assert 'cannot provide the runtime "vision"' in waiting(cast.participant, report["id"])


@pytest.mark.stack
@pytest.mark.parametrize(("look", "cost"), [("", 0), ("ls /images;", 1)])
def test_closed_run_that_fails_costs_quota_only_once_it_has_looked_and_never_names_its_signal(cast, task, look, cost):
    report = run(cast.participant, f"{look} kill -ABRT $$")
    assert (report["program"]["cause"], spent(cast.participant)) == ("crashed", cost)
    assert ("cost no quota" in str(report), "SIGABRT" in str(report)) == (not cost, False)
    assert "SIGABRT" in read(cast.organizer, report["id"])["errors"][1]["message"]
