"""A family's starter and demo task are found from its entry point alone, for a plug-in as for a built-in protocol."""

import os
import re

import pytest
from click.testing import CliRunner

from competitions.organizing.bundles.importing import create_from_template, template_labels, templates
from evaluation import registry
from portal.cli import main
from portal.demo import site
from portal.demo.installing import FINISHED, planned_tasks
from tests.competitions.cast import api_of, browser_of, drain
from tests.stack.demo import Demo
from tests.stack.site import ROOT

PACKAGE = {
    "stamps-1.dist-info/METADATA": "Name: stamps\nVersion: 1\n",
    "stamps-1.dist-info/entry_points.txt": "[rubric.protocols]\nstamps = stamps.protocol:Stamps\n",
    "stamps/__init__.py": "",
    "stamps/protocol.py": """
from evaluation.protocols.classification.protocol import Classification

class Stamps(Classification):
    title = "Stamps"
""",
    "stamps/synthetic.py": """
from evaluation.formats.table import write_table
from evaluation.synthetic.drawing import text_line
from evaluation.synthetic.generator import DataGenerator
from stamps.protocol import Stamps

class StampGenerator(DataGenerator):
    protocol_type = Stamps

    def truths(self, count):
        return self.random.choice(["PAID", "COPY"], count).tolist()

    def answers(self, truths, method):
        return ["VOID" if self.random.random() < method.error_rate else truth for truth in truths]

    def truth_files(self, truths):
        return {"stamps.csv": write_table([("id", "label"), *truths.items()])}

    result_files = truth_files

    def picture(self, truth):
        return text_line(truth)
""",
    "stamps/starter.toml": """
format = 2
slug = "post"
title = "Postal stamps"
tasks = [{ slug = "kinds", title = "Kinds of stamp", protocol = "stamps", rankings = ["mean_class_accuracy"] }]
""",
}


@pytest.fixture
def stamps(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("installed")
    for name, text in PACKAGE.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    monkeypatch.syspath_prepend(folder)
    registry._entry_points.cache_clear()
    yield folder
    registry._entry_points.cache_clear()


def test_every_starter_makes_a_competition_with_its_tasks(db, stamps):
    assert template_labels()["post"] == "Postal stamps (stamps)"
    for key, manifest in templates().items():
        made = create_from_template(key, slug=key, title="", organizer=None)
        assert [task.slug for task in made.tasks.all()] == [task["slug"] for task in manifest.get("tasks", [])]


def test_a_plugin_gets_a_task_in_the_shared_competition_and_a_second_start_adds_nothing(db, tmp_path, stamps):
    [task] = [task for task in planned_tasks() if str(task) == "general/stamps"]
    site.add_users(tmp_path)
    for _ in range(2):
        site.add_task(task, task.datasets())
    drain()
    assert api_of(None).get("/api/v1/competitions/general/tasks/stamps/leaderboard").json()["count"] == 5
    assert "Kinds of stamp" in browser_of(None).get("/c/general/").text


def test_the_readme_scores_files_that_the_demo_writes(db, tmp_path, settings, monkeypatch):
    [task] = [task for task in planned_tasks() if str(task) == "oov/end-to-end"]
    site.add_users(tmp_path)
    site.add_task(task, task.datasets())
    [command] = re.findall(r"^rubric (score .*)", (ROOT / "README.md").read_text(), re.MULTILINE)
    monkeypatch.chdir(settings.DATA_FOLDER)
    run = CliRunner().invoke(main, command, catch_exceptions=False)
    assert (run.exit_code, "balanced_hmean" in run.stdout) == (0, True)
    assert (settings.DATA_FOLDER / "report" / "index.html").is_file()


@pytest.mark.stack
@pytest.mark.timeout(900)
def test_a_demo_that_was_made_before_a_plugin_was_installed_gets_its_task_once(tmp_path, stamps):
    demo = Demo(tmp_path, PYTHONPATH=os.pathsep.join([str(ROOT), str(stamps)]))
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / FINISHED).write_text("\n".join(set(registry.protocol_names()) - {"stamps"}))
    for is_new in (True, False):
        with demo:
            assert ("Generating" in demo.log()) == is_new
            assert f"export RUBRIC_DATA={tmp_path / 'data'}" in demo.log()
            assert demo.python("answer = [task.slug for task in Task.objects.all()]") == ["stamps"]
            assert demo.api().get("/competitions/general/tasks/stamps/leaderboard").json()["count"] == 5


def test_the_demo_keeps_its_addresses():
    addresses = [str(task) for task in planned_tasks()]
    assert len(set(addresses)) == len(addresses)
    assert {address for address in addresses if not address.startswith("general/")} >= {
        *("oov/end-to-end", "oov/cropped-words", "clamm/crisp", "clamm/fuzzy", "clamm/crisp-closed"),
        *("evaltex/boxes", "evaltex/masks", "cvsi/task-6-closed", *(f"cvsi/task-{number}" for number in range(1, 7))),
    }
