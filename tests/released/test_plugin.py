import json
import subprocess
import sys
from pathlib import Path

from evaluation.registry import protocol_names
from tests.evaluation.running import metrics
from tests.plugin import PROTOCOL, plugin, plugin_folder  # noqa: F401


def test_rubric_score_finds_the_installed_plugin(plugin, tmp_path):  # noqa: F811
    (tmp_path / "truth.csv").write_text('id,text\n1,kitten\n2,"a, b"\n3,lost\n4,seen\n5,ok\n')
    (tmp_path / "results.csv").write_text("Text;ID\na, b;2\nsitting;1\n;4\nok;5\n")
    command = [Path(sys.executable).with_name("rubric"), "score", plugin, "--json", "--truth", "truth.csv"]
    answer = json.loads(subprocess.check_output([*command, "results.csv"], cwd=tmp_path))
    assert answer["metrics"] == {"cer": (3 + 0 + 4 + 4 + 0) / 20}
    assert answer["warnings"] == ['No answer for 1 of 5 samples: "3". They score as wrong.']


def test_the_library_finds_the_installed_plugin(plugin):  # noqa: F811
    assert metrics(plugin, {"truth.csv": "id,text\n1,abcd"}, {"results.csv": "1,abc"}) == {"cer": 0.25}


def test_the_plugin_is_not_built_in():
    assert PROTOCOL not in protocol_names()
