"""What a run shows and costs. These use the real sandbox."""

import io
import zipfile

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from competitions.catalog.models import Email, Task
from competitions.catalog.setups import create_setup
from competitions.catalog.storage import local_path
from competitions.jobs.models import Job, Queue
from competitions.organizing import rescoring
from competitions.submissions.models import Submission
from competitions.workers import tasks
from tests.competitions.cast import api_of, browser_of, drain, make_phase
from tests.competitions.organizing.admin.desk import Desk, text_of
from tests.competitions.submissions.programs.closed import (
    CLASSIFY,
    IMAGES,
    TASK,
    TRIAL_IMAGES,
    image_set,
    read,
    run,
    send,
    spent,
    text_file,
    work,
)
from tests.evaluation.programs.building import zipped

pytestmark = pytest.mark.stack
# The script does not hold the word that it prints, since its team may download it.
LEAK, SPELLED = "SMUGGLED", "$(echo smuggled | tr a-z A-Z)"
PAGES = ["/submissions/{}/", "/submissions/{}/result/", "/submissions/{}/log/", "/submissions/{}/output/"]
ROUTES = ["/api/v1/submissions/{}", "/api/v1/submissions/{}/log", "/api/v1/submissions/{}/output"]


@pytest.fixture(autouse=True)
def no_pause_before_a_retry(monkeypatch):
    monkeypatch.setattr(tasks, "RETRY_SECONDS", 0)


def everything_seen(user, submission):
    replies = [browser_of(user).get(page.format(submission)) for page in PAGES]
    replies += [api_of(user).get(route.format(submission)) for route in ROUTES]
    return [reply.status_code for reply in replies], b"".join(reply.getvalue() for reply in replies)


def look_again():
    Job.objects.update(available_at=timezone.now().replace(year=2000))
    work()


def overview(cast):
    return text_of(Desk(cast.organizer).open(cast.competition, "control"))


@pytest.mark.parametrize(
    ("script", "status", "cause"),
    [
        (f"echo {SPELLED}\n{CLASSIFY} sed -i 1d $2", "scored", "finished"),
        (f"echo {SPELLED}; cat $1; exit 7", "rejected", "crashed"),
        (f'echo "{SPELLED} | Eng" > $2', "rejected", "unreadable-output"),
    ],
)
def test_closed_run_shows_its_team_a_cause_and_nothing_that_it_wrote(cast, task, script, status, cause):
    report = run(cast.participant, script)
    assert (report["status"], report["program"]["cause"], report["warnings"]) == (status, cause, [])
    assert spent(cast.participant) == 1
    statuses, content = everything_seen(cast.participant, report["id"])
    assert (statuses, LEAK.encode() in content) == ([200, 404, 404, 404, 200, 404, 404], False)
    assert LEAK.encode() not in everything_seen(cast.rival, report["id"])[1]
    assert LEAK.encode() in everything_seen(cast.organizer, report["id"])[1]
    assert LEAK in text_of(Desk(cast.organizer).open(Submission.objects.get()))


def test_trial_is_free_and_shows_everything_to_its_team_alone(cast, task):
    report = run(cast.participant, f"echo {SPELLED}\n{CLASSIFY}", phase="trial")
    assert (report["metrics"]["accuracy"], LEAK in report["program"]["log"], spent(cast.participant)) == (50, True, 0)
    output = api_of(cast.participant).get(f"/api/v1/submissions/{report['id']}/output").getvalue()
    assert [name.rpartition("/")[2] for name in zipfile.ZipFile(io.BytesIO(output)).namelist()] == ["Task6Result.txt"]
    assert set(everything_seen(cast.rival, report["id"])[0]) == {404}
    errors = run(cast.participant, 'echo "stray.jpg | Eng" > $2', phase="trial")["errors"]
    assert '"stray.jpg" is not a sample' in errors[-1]["message"]


def test_each_triplets_answers_count_for_it_alone(cast):
    task = Task.objects.create(competition=cast.competition, slug="closed", protocol="cvsi", accepts="programs")
    truth = {"EngHinBen.txt": "1.jpg | Eng\n2.jpg | Ben\n", "EngHinOri.txt": "1.jpg | Eng\n3.jpg | Ori\n"}
    images = image_set(cast.competition, dict.fromkeys(["1.jpg", "2.jpg", "3.jpg"], ""))
    make_phase(task, truth=[text_file(text, name) for name, text in truth.items()], images=images)
    script = 'case $RUBRIC_COMMAND in *Ben) answer=Eng;; *) answer=Hin;; esac; sed "s/$/ | $answer/" $1 > $2'
    metrics = run(cast.participant, script)["metrics"]
    assert (metrics["accuracy_by_group.EngHinBen"], metrics["accuracy_by_group.EngHinOri"]) == (50, 0)


def test_output_of_more_files_than_can_be_open_is_no_fault_of_ours(cast, task):
    Task.objects.update(command_line="{list} {output}/result.txt")
    report = run(cast.participant, f"{CLASSIFY} for n in $(seq 1500); do echo > $n.tmp; done; printf '\\0\\377'")
    assert (report["status"], report["metrics"]["accuracy"]) == ("scored", 75)


def test_failure_of_the_scorer_keeps_the_quota_and_the_output(cast, task, settings):
    settings.SCORING_SECONDS = 0
    report = run(cast.participant)
    assert (report["status"], spent(cast.participant)) == ("failed", 1)
    assert "time cap" in overview(cast)
    assert "time cap" not in str(report)
    assert ("counts against your quota" in str(report), "no quota" in str(report)) == (True, False)
    settings.SCORING_SECONDS = 60
    Desk(cast.organizer).post(cast.competition, "retry")
    drain()
    assert read(cast.participant, report["id"])["metrics"]["accuracy"] == 75


def test_cancelling_is_free_only_before_the_run(cast, task):
    def cancel(submission):
        return api_of(cast.participant).post(f"/api/v1/submissions/{submission}/cancel").status_code

    assert cancel(send(cast.participant).json()["id"]) == 200
    ran = send(cast.participant).json()["id"]
    drain(Queue.PROGRAMS)
    assert (cancel(ran), spent(cast.participant)) == (409, 1)


def test_our_fault_costs_nothing_and_the_organizer_can_run_it_again(cast, task, settings):
    settings.SENDS_MAIL = True
    Task.objects.update(program_caps={"seconds": 60})
    submission = send(cast.participant).json()["id"]
    Task.objects.update(program_caps={"seconds": "damaged"})
    work()
    Task.objects.update(program_caps={})
    assert (read(cast.participant, submission)["status"], spent(cast.participant)) == ("failed", 0)
    assert (Email.objects.get().recipient, "1 failure" in overview(cast)) == (cast.organizer, True)
    Desk(cast.organizer).post(cast.competition, "retry")
    work()
    assert (read(cast.participant, submission)["status"], spent(cast.participant)) == ("scored", 1)


def test_upload_that_the_worker_cannot_start_is_rejected_at_no_cost(cast, task):
    damaged = zipped({"run.sh": CLASSIFY, "model.bin": "weights"}).replace(b"weights", b"damaged")
    report = run(cast.participant, files=ContentFile(damaged, name="entry.zip"))
    assert (report["status"], report["program"]["cause"], spent(cast.participant)) == ("rejected", "not-started", 0)
    assert report["errors"][-1]["message"].startswith("model.bin: cannot be unpacked")


def test_programs_wait_for_the_sandbox_and_the_organizer_is_told_once(cast, task, settings, monkeypatch, tmp_path):
    settings.SENDS_MAIL = True
    with monkeypatch.context() as without_bubblewrap:
        without_bubblewrap.setenv("PATH", str(tmp_path))
        reports = [run(cast.participant), run(cast.rival)]
        look_again()
    assert [report["status"] for report in reports] == ["queued", "queued"]
    assert "`bwrap` is not installed" in Email.objects.get().body
    # In the checklist, and among what is held up.
    assert overview(cast).count("`bwrap` is not installed") == 2
    look_again()
    assert set(Submission.objects.values_list("status", flat=True)) == {"scored"}


def test_program_waits_until_every_sample_has_an_image(cast, task):
    phases = task.phases.filter(slug="test")
    phases.update(images=None)
    submission = run(cast.participant)["id"]
    assert Job.objects.get().note == "Closed: Test has no inputs for programs to read."
    phases.update(images=image_set(cast.competition, {"Eng/1.jpg": "Eng"}))
    look_again()
    assert 'no file for 3 samples: "Ben/1.jpg"' in Job.objects.get().note
    assert (Submission.objects.get().spent_quota, "Ben/1" in str(read(cast.participant, submission))) == (False, False)
    phases.update(images=image_set(cast.competition, IMAGES))
    look_again()
    assert read(cast.participant, submission)["metrics"]["accuracy"] == 75


def test_trial_never_runs_on_images_of_the_closed_set(cast, task):
    shared = image_set(cast.competition, IMAGES | TRIAL_IMAGES)
    task.phases.update(images=shared)
    assert run(cast.participant, phase="trial")["status"] == "scored"
    make_phase(task, "careless", truth=[text_file("Hin/1.jpg | Hin")], images=shared, is_trial=True)
    assert run(cast.participant, phase="careless")["status"] == "queued"
    assert "would give away inputs of Closed: Test" in Job.objects.get().note


def test_rescoring_needs_neither_the_program_nor_the_images(cast, task):
    before = run(cast.participant)
    local_path(Submission.objects.get().files.get().key).unlink()
    task.phases.update(images=None)
    phase = task.phases.get(slug="test")
    corrected = "".join(f"{name} | {answer}\n" for name, answer in IMAGES.items())
    rescoring.adopt(phase, create_setup(phase, truth_files=[text_file(corrected)]))
    drain()
    rescoring.switch(phase)
    [row] = api_of(None).get(f"/api/v1{TASK}/leaderboard").json()["items"]
    speed = "seconds_per_1000_images"
    assert (row["metrics"]["accuracy"], row["metrics"][speed]) == (100, before["metrics"][speed])


def test_checklist_names_a_broken_sandbox_before_any_program_is_sent(cast, task, monkeypatch, tmp_path):
    with monkeypatch.context() as without_bubblewrap:
        without_bubblewrap.setenv("PATH", str(tmp_path))
        overview(cast)
        work()
    assert "Programs cannot run. The sandbox needs bubblewrap" in overview(cast)
    look_again()
    assert not Job.objects.exists()
    assert "Programs cannot run" not in overview(cast)


def test_checklist_says_when_no_worker_takes_programs(cast, task):
    send(cast.participant)
    assert "Programs cannot run" not in overview(cast)
    Job.objects.update(available_at=timezone.now().replace(year=2000))
    assert "Programs cannot run. No worker is taking them." in overview(cast)
