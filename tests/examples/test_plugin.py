import json
import subprocess
import sys
from pathlib import Path

from evaluation import families
from evaluation.registry import load_protocol, protocol_names
from tests.evaluation.running import evaluate, metrics, refusal
from tests.plugin import example, example_folder  # noqa: F401

TRUTH = "id,year\na,1200\nb,1450\nc,900\n"


def test_rubric_score_finds_the_installed_example_and_draws_its_report(example, tmp_path):  # noqa: F811
    (tmp_path / "truth.csv").write_text(TRUTH)
    (tmp_path / "results.json").write_text('{"b": 1400, "a": 1210.0}')
    command = [Path(sys.executable).with_name("rubric"), "score", example, "--json", "--truth", "truth.csv"]
    answer = json.loads(subprocess.check_output([*command, "--report", "report", "results.json"], cwd=tmp_path))
    assert answer["metrics"] == {"mae": (10 + 50 + 900) / 3}
    assert answer["warnings"] == ['No answer for 1 of 3 samples: "c". They count as the year 0.']
    assert any("1210" in page.read_text() for page in (tmp_path / "report").rglob("*.html"))


def test_what_is_no_year_is_refused_with_its_line(example):  # noqa: F811
    assert refusal(example, {"t.csv": TRUTH}, {"r.csv": "a,1200\nb,15th c.\nc,9000"}).splitlines() == [
        'r.csv, line 2: found "15th c."; expected a whole year from 1 to 2100',
        'r.csv, line 3: found "9000"; expected a whole year from 1 to 2100',
    ]


def test_the_example_is_not_built_in():
    assert "manuscript-dating" not in protocol_names()


def test_its_generator_and_its_starter_are_found(example):  # noqa: F811
    protocol = load_protocol(example)
    data = families.generator_class(type(protocol))(protocol).dataset(200)
    errors = [metrics(example, data.truth, files)["mae"] for files in data.results.values()]
    assert errors == sorted(set(errors))
    assert evaluate(example, {"t.csv": TRUTH}, protocol.sample_files(["a", "b", "c"])).warnings == []
    assert [task["protocol"] for task in families.starter(type(protocol))["tasks"]] == [example]
