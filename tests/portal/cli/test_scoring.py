import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from evaluation.protocol import ScorerFault
from evaluation.protocols.oov.end_to_end import EndToEnd
from portal.cli import main
from tests.evaluation.scenes import ZOO, images

SCORE = ("score", "oov-end-to-end", "--truth", "truth.json")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contents = {
        **images(ZOO[1:], ZOO[1:], name="truth.json"),
        **images(ZOO[1:], name="first.json"),
        "second.json": json.dumps([{"image_id": 2, "text": ZOO[1:]}]),
        "broken.json": '[{"image_id": 1}]',
    }
    for name, content in contents.items():
        Path(name).write_text(content)


def rubric(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_json_output_holds_the_scores_and_nothing_about_the_truth():
    run = rubric(*SCORE, "first.json", "second.json", "--json")
    answer = json.loads(run.stdout)
    assert (run.exit_code, answer.pop("metrics")["balanced_hmean"]) == (0, 1)
    assert answer == {"protocol": "oov-end-to-end", "breakdowns": {}, "warnings": []}
    assert "Scored words 4" in run.stderr and "no scored OOV word" in run.stderr


def test_a_refusal_shows_the_line_under_each_encoding_that_could_be_stated():
    Path("a.csv").write_text("id,label\n1,中文", encoding="gbk")
    assert "--encoding gbk           1,中文" in rubric("check", "classification", "a.csv").stderr
    [error] = json.loads(rubric("score", "classification", "--truth", "a.csv", "a.csv", "--json").stdout)["errors"]
    assert (error["where"], error["message"][:13], error["decodings"]["gbk"]) == ("line 2", "in the truth:", "1,中文")
    assert rubric("check", "classification", "a.csv", "--encoding", "GBK").exit_code == 0


def test_a_stated_encoding_covers_truth_answers_and_option_files():
    Path("a.csv").write_text("text_id,transcription\n1,中文", encoding="gbk")
    Path("words.txt").write_text("中文", encoding="gbk")
    options = ("--option", "alphabet=", "--option", "vocabulary=words.txt", "--encoding", "gbk", "--json")
    run = rubric("score", "oov-cropped-words", "--truth", "a.csv", "a.csv", *options)
    assert json.loads(run.stdout)["metrics"]["iv_crw"] == 100


def test_what_is_no_encoding_is_a_usage_error():
    run = rubric(*SCORE, "first.json", "--encoding", "rot13")
    assert (run.exit_code, '"rot13" is not a text encoding' in run.stderr) == (2, True)


def test_plain_output_shows_counts_without_decimals():
    Path("gt_img_1.txt").write_text("0,0,9,9")
    lines = rubric("score", "evaltex", "--truth", "gt_img_1.txt", "gt_img_1.txt").stdout.splitlines()
    assert lines[-1].split() == ["90-100%", "1"]


def test_plain_output_shows_rounded_scores_and_warnings():
    lines = rubric(*SCORE, "first.json").stdout.splitlines()
    assert lines[1].split() == ["Balanced", "H-mean", "0.6667", "balanced_hmean", "(ranked)"]
    assert lines[-1].startswith("Warning: No answer for 1 of 2 samples")


def test_options_and_limits_reach_the_protocol():
    answer = json.loads(rubric(*SCORE, "first.json", "--json", "--option", "alphabet==").stdout)
    assert answer["metrics"]["all_recall"] == 0
    assert "the limit is 1" in rubric(*SCORE, "first.json", "--limit", "detections_per_image=1").stderr
    assert "expected KEY=VALUE" in rubric(*SCORE, "first.json", "--option", "alphabet").stderr


def test_a_refusal_exits_1_with_located_errors():
    run = rubric(*SCORE, "broken.json", "--json")
    [error] = json.loads(run.stdout)["errors"]
    assert (run.exit_code, error["file"], error["where"]) == (1, "broken.json", "[0]")
    plain = rubric(*SCORE, "broken.json")
    assert (plain.exit_code, plain.stdout) == (1, "")
    assert 'broken.json, [0]: has no "text"' in plain.stderr


def test_a_problem_in_the_truth_says_so():
    run = rubric("score", "oov-end-to-end", "--truth", "broken.json", "first.json", "--json")
    assert json.loads(run.stdout)["errors"][0]["message"].startswith("in the truth: ")


def test_a_scorer_fault_exits_2(monkeypatch):
    def fail(*_):
        raise ScorerFault("out of order")

    monkeypatch.setattr(EndToEnd, "score", fail)
    run = rubric(*SCORE, "first.json")
    assert run.exit_code == 2
    assert "The scorer failed:\n  scorer: out of order" in run.stderr


@pytest.mark.parametrize("stray", ["../stray.xml", "link/stray.xml"])
def test_report_files_are_written_inside_their_folder_only(monkeypatch, tmp_path, stray):
    Path("report").mkdir()
    Path("report/link").symlink_to(tmp_path)
    monkeypatch.setattr(EndToEnd, "report_files", lambda *_: [("local/1.xml", b"<a/>"), (stray, b"")])
    assert rubric(*SCORE, "first.json", "--report", "report").exit_code == 2
    assert Path("report/local/1.xml").read_bytes() == b"<a/>"
    assert not Path("stray.xml").exists()


def test_check_needs_no_truth():
    run = rubric("check", "oov-end-to-end", "first.json", "--json")
    assert (run.exit_code, json.loads(run.stdout)) == (0, {"protocol": "oov-end-to-end", "warnings": []})
    assert rubric("check", "oov-end-to-end", "broken.json").exit_code == 1
    assert "absent.json: cannot be read" in rubric("check", "oov-end-to-end", "absent.json").stderr


def test_protocols_are_listed_with_their_options():
    assert "  matching=geometry-first|text-first  (default: text-first)" in rubric("protocols").stdout
    [listed] = json.loads(rubric("protocols", "icdar2015-localization", "--json").stdout)
    assert [option["name"] for option in listed["options"]] == ["confidences"]


def test_scoring_does_not_import_django():
    program = "import sys; from portal.cli import main; main(standalone_mode=False); sys.exit('django' in sys.modules)"
    run = subprocess.run([sys.executable, "-c", program, *SCORE, "first.json"], capture_output=True, text=True)
    assert (run.returncode, "0.6667" in run.stdout) == (0, True)
