"""Errors over no characters, in the example plug-in, from the command line to the board."""

import json

from click.testing import CliRunner
from django.core.files.base import ContentFile

from competitions.catalog.models import Task
from portal.cli.scoring import score
from tests.competitions.cast import api_of, browser_of, make_cast, make_phase
from tests.competitions.organizing.admin.desk import text_of
from tests.plugin import plugin, plugin_folder  # noqa: F401

BLANK, WRITTEN = "id,text\n1,\n2,\n", "id,text\n1,junk\n2,\n"


def test_the_command_gives_no_value(plugin, tmp_path):  # noqa: F811
    (tmp_path / "truth.csv").write_text(BLANK)
    (tmp_path / "results.csv").write_text(WRITTEN)
    arguments = [plugin, "--truth", str(tmp_path / "truth.csv"), str(tmp_path / "results.csv")]
    assert "no value  cer (ranked)" in CliRunner().invoke(score, arguments).stdout
    assert json.loads(CliRunner().invoke(score, [*arguments, "--json"]).stdout)["metrics"] == {}


def test_an_entry_with_no_value_is_scored_but_not_ranked(plugin, db):  # noqa: F811
    cast = make_cast()
    task = Task.objects.create(competition=cast.competition, title="Lines", slug="lines", protocol=plugin)
    cast.phase = make_phase(task, truth=[ContentFile(BLANK.encode(), name="truth.csv")])
    junk, blank = (
        cast.submit(method=method, files=[ContentFile(text.encode(), name="results.csv")])
        for method, text in {"Junk": WRITTEN, "Blank": BLANK}.items()
    )
    api, browser = api_of(cast.participant), browser_of(cast.participant)

    entry = api.get(f"/api/v1/submissions/{junk.pk}").json()
    assert (entry["status"], entry["metrics"]) == ("scored", {})
    board = api.get("/api/v1/competitions/signs/tasks/lines/leaderboard").json()["items"]
    assert [(item["method"], item["metrics"]) for item in board] == [("Blank", {"cer": 0})]
    assert api.get(f"/api/v1/submissions/{junk.pk}/versus/{blank.pk}").json()["rankings"] == []
    assert "No metric has a value" in text_of(browser.get(junk.get_absolute_url()))
    assert "No metric has a value" not in text_of(browser.get(blank.get_absolute_url()))
