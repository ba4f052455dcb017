"""A competition moves here with the scorer that it has."""

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.models import Competition, Task
from competitions.jobs.models import Job
from competitions.workers import tasks
from tests.competitions.cast import api_of, browser_of, drain
from tests.competitions.organizing.admin.desk import text_of
from tests.evaluation.programs.building import zipped
from tests.evaluation.protocols.outside.test_scorers import CODABENCH, METADATA, RRC

stack = pytest.mark.stack
TASK = "/api/v1/competitions/signs/tasks/moved"
SCORERS = {"rrc-script": {"script.py": RRC}, "codabench-program": {"score.py": CODABENCH, "metadata.yaml": METADATA}}


def archive(name, files):
    return ContentFile(zipped(files), name=name)


def add_task(cast, desk, protocol, **fields):
    form = desk.open("/admin/catalog/task/add/", competition=cast.competition.pk, protocol=protocol)
    return desk.send(form, title="Moved", option__scorer=archive("scorer.zip", SCORERS[protocol]), **fields)


def move_here(cast, desk, protocol, truth, **fields):
    """Before it is published, and with no example, as every task was once."""
    competition = Competition.objects.filter(pk=cast.competition.pk)
    competition.update(published=False)
    truth_page = desk.send(add_task(cast, desk, protocol, **fields), title="Test")
    assert "Truth version 1" in text_of(desk.send(truth_page, truth=archive("truth.zip", truth)))
    competition.update(published=True)


def upload(cast, files):
    api = api_of(cast.participant)
    sent = api.post(f"{TASK}/submissions", {"method": "Reader", "files": archive("results.zip", files)}).json()
    drain()
    return api.get(f"/api/v1/submissions/{sent['id']}").json()


def board():
    return [row["metrics"] for row in api_of(None).get(f"{TASK}/leaderboard").json()["items"]]


@stack
def test_rrc_script_fills_the_leaderboard_and_rejects_in_its_own_words(cast, desk):
    move_here(cast, desk, "rrc-script", {"gt_1.txt": "CITY", "gt_2.txt": "PARK"})
    upload(cast, {"res_1.txt": "CITY", "res_2.txt": "DARK"})
    assert board() == [{"hmean": 0.5, "precision": 1, "recall": 0}]
    assert "H-mean" in browser_of(None).get("/c/signs/moved/leaderboard/").text
    assert "Bad line in 1.txt" in upload(cast, {"res_1.txt": "!"})["errors"][0]["message"]


@stack
def test_codabench_programs_traceback_goes_to_the_organizer_alone(cast, desk, monkeypatch):
    monkeypatch.setattr(tasks, "RETRY_SECONDS", 0)
    move_here(cast, desk, "codabench-program", {"value.txt": "10"}, option__columns='"error:Error, absolute:lower"')
    report = upload(cast, {"value.txt": "seven"})
    seen = str(report) + browser_of(cast.participant).get(f"/submissions/{report['id']}/").text
    assert (report["status"], "ValueError" in seen) == ("failed", False)
    assert "ValueError" in text_of(desk.open(cast.competition, "control"))
    assert upload(cast, {"value.txt": "7.5"})["metrics"] == board()[0] == {"error": 2.5}
    # That entry shows that the scorer works.
    report = upload(cast, {"value.txt": "seven"})
    assert report["status"] == "rejected"
    assert "could not convert string to float: 'seven'" in report["errors"][0]["message"]


def test_submission_waits_where_the_sandbox_cannot_start(cast, desk, monkeypatch, tmp_path):
    move_here(cast, desk, "rrc-script", {"gt_1.txt": "CITY"})
    monkeypatch.setenv("PATH", str(tmp_path))
    assert upload(cast, {"res_1.txt": "CITY"})["status"] == "queued"
    assert (Job.objects.get().claims, Job.objects.get().faults) == (0, 0)
    assert "The sandbox needs" in text_of(desk.open(cast.competition, "control"))


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"option__seconds": 601}, "The scorer's time limit (s): is 601; this site's operator allows at most 600"),
        ({"option__runtime": "torch"}, '"torch" is not one that this site offers: none'),
        ({"option__columns": "cer"}, 'the column "cer" must say which way is better'),
    ],
)
def test_terms_that_the_site_cannot_keep_are_refused(cast, desk, fields, reason):
    assert reason in text_of(add_task(cast, desk, "rrc-script", **fields))
    assert not Task.objects.filter(slug="moved").exists()
