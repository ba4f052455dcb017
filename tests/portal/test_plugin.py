"""A protocol from another package gets the whole portal, with no change to Rubric."""

import json

from click.testing import CliRunner
from django.core.files.base import ContentFile

from competitions.accounts.tokens import create_token
from competitions.catalog.models import Phase
from portal.cli.submit import submit
from tests.competitions.cast import api_of, browser_of, drain, make_cast
from tests.competitions.organizing.admin.desk import Desk, text_of
from tests.plugin import plugin, plugin_folder  # noqa: F401

TRUTH = "id,text\n1,kitten\n2,quill\n3,parchment\n"
TASK = "/competitions/signs/tasks/lines"


def test_a_plugin_reaches_the_admin_the_forms_the_api_the_command_and_the_board(plugin, live_server, tmp_path):  # noqa: F811
    cast = make_cast()
    desk = Desk(cast.organizer)
    assert "Line transcription" in text_of(desk.open("/admin/catalog/task/add/", competition=cast.competition.pk))
    task_form = desk.open("/admin/catalog/task/add/", competition=cast.competition.pk, protocol=plugin)
    phase_form = desk.send(task_form, title="Lines")
    desk.send(phase_form, title="Test")
    truth = desk.fill(Phase.objects.get(task__slug="lines"), "truth", truth=ContentFile(TRUTH, name="truth.csv"))
    assert "Samples 3" in text_of(truth)

    browser = browser_of(cast.participant)
    assert "A CSV file with the header id,text" in text_of(browser.get("/c/signs/lines/"))
    assert "Transcriptions (.csv, .tsv, .txt, .xlsx, .json)" in text_of(browser.get("/c/signs/lines/submit/"))
    three_errors = ContentFile(TRUTH.replace("kitten", "sitting"), name="results.csv")
    browser.post("/c/signs/lines/submit/", {"method": "By form", "files": three_errors})

    (tmp_path / "results.csv").write_text(TRUTH.replace("quill", "quilt"))
    environment = {"RUBRIC_URL": live_server.url, "RUBRIC_TOKEN": create_token(cast.rival, name="Test")}
    arguments = ["signs", "lines", str(tmp_path / "results.csv"), "--method=By command", "--wait=0", "--json"]
    sent = json.loads(CliRunner().invoke(submit, arguments, env=environment).stdout)
    drain()

    assert api_of(cast.rival).get(f"/api/v1/submissions/{sent['id']}").json()["metrics"] == {"cer": 1 / 20}
    items = api_of(None).get(f"/api/v1{TASK}/leaderboard").json()["items"]
    assert [(item["method"], item["metrics"]["cer"]) for item in items] == [("By command", 1 / 20), ("By form", 3 / 20)]
    board = text_of(browser_of(None).get("/c/signs/lines/leaderboard/"))
    assert board.index("Character error rate") < board.index("0.0500") < board.index("0.1500")
