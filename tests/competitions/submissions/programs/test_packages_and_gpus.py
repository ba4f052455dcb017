import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from competitions.catalog.models import Task
from competitions.jobs.models import Job, Queue
from competitions.submissions.evaluations import RUN_JOB, move_waiting_runs
from evaluation.programs.gpus import free_gpu
from tests.competitions.cast import drain
from tests.competitions.submissions.programs.closed import CLASSIFY, read, run, send, spent, work
from tests.evaluation.programs.building import zipped
from tests.evaluation.programs.indexes import serving, wheel
from tests.evaluation.programs.test_gpus import offer_toy_gpus


def upload(requirements):
    files = {"run.sh": f"python3 -c 'import reader' && {CLASSIFY}", "requirements.txt": requirements}
    return ContentFile(zipped(files), name="entry.zip")


def ask_for_gpus(task, count=1):
    Task.objects.filter(pk=task.pk).update(program_caps={"gpus": count})


def test_the_page_says_what_this_site_does_and_never_names_its_index(cast, task, client, monkeypatch):
    monkeypatch.delenv("RUBRIC_PACKAGE_INDEX", raising=False)
    page = client.get(task.get_absolute_url()).text
    assert "This site installs no packages" in page and "A run has no GPU." in page
    refused = send(cast.participant, files=upload("reader"))
    assert refused.status_code == 400 and "requirements.txt: this site installs no packages" in refused.text

    monkeypatch.setenv("RUBRIC_PACKAGE_INDEX", "http://127.0.0.1/secret")
    ask_for_gpus(task)
    page = client.get(task.get_absolute_url()).text
    assert "installed before the run" in page and "one GPU to itself" in page and "secret" not in page


@pytest.mark.stack
def test_a_failed_install_is_free_and_says_why(cast, task, monkeypatch):
    with serving(wheel("reader", "1.0")) as index:
        monkeypatch.setenv("RUBRIC_PACKAGE_INDEX", index.url)
        failed = run(cast.participant, files=upload("reader==2.0"))
        assert (failed["status"], failed["program"]["cause"], spent(cast.participant)) == ("rejected", "not-started", 0)
        assert "no version of reader==2.0" in str(failed["errors"])
        assert run(cast.participant, files=upload("reader==1.0"))["metrics"]["accuracy"] == 75


def test_waiting_runs_follow_their_tasks_need_for_a_gpu(cast, task):
    ask_for_gpus(task)
    submission = send(cast.participant).json()["id"]
    work()
    assert read(cast.participant, submission)["program"]["waiting"] == "Waiting for a worker with a GPU. It is next."
    for count, queue in [(0, Queue.PROGRAMS), (1, Queue.GPU)]:
        ask_for_gpus(task, count)
        move_waiting_runs()
        assert Job.objects.get(kind=RUN_JOB).queue == queue


@pytest.mark.stack
def test_a_run_waits_for_a_free_gpu_and_no_other_run_gets_one(cast, task, tmp_path, monkeypatch, settings, mailoutbox):
    offer_toy_gpus(tmp_path, monkeypatch)
    assert run(cast.participant, f"test ! -e /dev/toy0 && {CLASSIFY}")["status"] == "scored"
    ask_for_gpus(task)
    submission = send(cast.participant, f"test -c /dev/toy0 && toy-smi && {CLASSIFY}").json()["id"]
    mailoutbox.clear()
    with free_gpu(settings.CACHE_FOLDER):
        drain(Queue.GPU)
    assert read(cast.participant, submission)["program"]["waiting"] == "Waiting. The worker's GPUs are all in use."
    Job.objects.update(available_at=timezone.now().replace(year=2000))
    drain(Queue.GPU)
    drain()
    assert read(cast.participant, submission)["metrics"]["accuracy"] == 75
    assert mailoutbox == []
