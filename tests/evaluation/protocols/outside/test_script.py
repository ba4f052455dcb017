"""The protocol `script`, through `rubric score` and the real sandbox."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from evaluation.protocols.outside.failures import WITHHELD
from portal.cli import main
from tests.evaluation.programs.building import zipped
from tests.evaluation.protocols.outside.building import OPTIONS, SCORER, table, writing

pytestmark = pytest.mark.stack
TRUTH = {"a": "salt", "b": "rope", "c": "wool", "d": "teas"}
SAYS = "the organizers' scorer says: "


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("scorer.zip").write_bytes(SCORER)
    Path("truth.csv").write_text(table(TRUTH))


def score(content, *arguments, name="results.csv", protocol="script", **changes):
    """The exit status, and the metrics or the messages."""
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    options = {"scorer": "scorer.zip", **OPTIONS, **changes}
    flags = [f"--option={key}={value if isinstance(value, str) else ','.join(value)}" for key, value in options.items()]
    result = CliRunner().invoke(main, ["score", protocol, "--truth=truth.csv", name, "--json", *flags, *arguments])
    reply = json.loads(result.stdout)
    return result.exit_code, reply.get("metrics") or [error["message"] for error in reply["errors"]]


def test_it_gives_the_scorers_totals_and_a_page_for_each_row():
    assert score(table(TRUTH | {"b": "ripe"}), "--report=pages") == (0, {"accuracy": 0.75, "text.cer": 1 / 16})
    pages = [page.read_text() for page in Path("pages").rglob("*.html")]
    assert sum("What the scorer reports" in page for page in pages) == len(TRUTH)


def test_a_formula_that_disagrees_with_the_scorer_stops_the_scoring():
    status, [message] = score(table(TRUTH | {"b": "ripe"}), formulas="text.cer = mean(letters.wrong)")
    assert (status, message) == (2, 'The formula for "text.cer" gives 0.25, and the scorer 0.0625.')


def test_a_total_that_the_scorer_rounds_still_agrees():
    command = writing({"metrics": {"x": 0.33}, "samples": {"a": 1, "b": 0, "c": 0}})
    assert score("", command=command, columns="x:higher:2", formulas="x = mean(value)") == (0, {"x": 0.33})


def test_a_column_with_no_number_agrees_with_a_formula_of_no_cases():
    command = writing({"metrics": {"x": 1, "precision": None}, "samples": [{"doc_id": 7, "hits": 0, "found": 0}]})
    options = {"columns": "x:higher,precision:higher", "formulas": "precision = sum(hits) / sum(found)"}
    assert score("", command=command, **options)[0] == 0


def test_with_no_columns_it_suggests_some():
    _, [message] = score(table(TRUTH), columns="", formulas="")
    assert "Choose among accuracy = 1, text.cer = 0," in message


def test_a_files_name_cannot_reach_the_shell():
    name = "x; echo '{\"accuracy\": 9}' > $(echo scores).json #.csv"
    assert score(table(TRUTH), name=name) == (0, {"accuracy": 1, "text.cer": 0})


@pytest.mark.parametrize(
    ("example", "sent", "seen"),
    [
        ({"a.txt": "", "b.txt": ""}, {"mine/a.txt": "", "mine/b.txt": ""}, "a.txt"),
        ({"val/a.txt": "", "val/b.txt": ""}, {"val/a.txt": "", "val/b.txt": ""}, "val/a.txt"),
        ({"val/a.txt": "", "val/b.txt": ""}, {"mine/val/a.txt": "", "mine/val/b.txt": ""}, "val/a.txt"),
        ({"a.txt": "", "val/b.txt": ""}, {"mine/a.txt": "", "mine/val/b.txt": ""}, "a.txt"),
        ({"a.txt": "", "val/b.txt": ""}, {"test/c.txt": "", "test/d.txt": ""}, "test/c.txt"),
        ({"a.txt": "", "b.txt": ""}, {"b.txt": ""}, "b.txt"),
    ],
)
def test_a_submission_keeps_its_folders_unless_they_wrap_the_examples_layout(example, sent, seen):
    Path("example.zip").write_bytes(zipped(example))
    either = f"test -f {{submission}}/{seen} -o -f {{submission}}/{next(iter(example))}"
    options = {"command": f"{either} && {writing({'x': 1})}", "columns": "x:higher"}
    assert score(zipped(sent), "--example=example.zip", name="sent.zip", formulas="", **options) == (0, {"x": 1})


def test_errors_reach_the_participant_whatever_the_exit_status():
    assert score(table({"a": "SALT", "b": "ROPE"})) == (1, [f"{SAYS}a is in capitals", f"{SAYS}b is in capitals"])


def test_a_crash_is_the_files_fault_only_if_the_example_passes():
    typo = table(TRUTH) + "e;text\n"
    assert score(typo)[0] == 2
    status, [message] = score(typo, "--example=truth.csv")
    assert status == 1
    assert message.endswith(
        "without the hidden truth, it says: ValueError: not enough values to unpack (expected 2, got 1)"
    )


def test_a_message_that_quotes_the_truth_is_never_passed_on():
    status, messages = score(table({"a": "!"}), "--example=truth.csv")
    assert (status, [text for text in TRUTH.values() if text in str(messages)]) == (1, [])


def test_a_typo_in_json_is_located_even_where_the_scorers_message_is_withheld():
    Path("example.json").write_text("[]")
    command = f"grep salt {{truth}} && python -m json.tool {{submission}} && {writing({'x': 1})}"
    options = {"command": command, "columns": "x:higher", "formulas": ""}
    status, [withheld, located] = score("[\n1 2]", "--example=example.json", name="sent.json", **options)
    assert (status, withheld) == (1, WITHHELD)
    assert located == "sent.json is not valid JSON in UTF-8: Expecting ',' delimiter: line 2 column 3 (char 4)"


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ('[{"nmae": "page_1"}]', [f"{SAYS}KeyError: 'name'"]),
        ('[{"name": "page_1"}]', [WITHHELD, 'The upload does not name 1 sample: "page_2".']),
        ('[{"name": "page_1"}, {"name": "page_2", "ask": 1}]', [WITHHELD]),
    ],
)
def test_a_scorer_that_stops_at_empty_truth_is_quoted_unless_it_quotes_the_truth(sent, expected):
    script = """
import json, sys
truth = {page["name"]: page["words"] for page in json.load(open(sys.argv[1]))["pages"]}
assert truth
given = {page["name"]: page for page in json.load(open(sys.argv[2]))}
assert not any("ask" in page for page in given.values()), list(next(iter(truth.values())))
json.dump({"x": 1, "samples": {name: len(given[name]) for name in truth}}, open(sys.argv[3], "w"))
"""
    Path("scorer.zip").write_bytes(zipped({"eval.py": script}))
    pages = [{"name": name, "words": {"salt": 1}} for name in ("page_1", "page_2")]
    Path("truth.csv").write_text(json.dumps({"pages": pages}))
    Path("example.json").write_text(json.dumps(pages))
    assert score(sent, "--example=example.json", name="sent.json", columns="x:higher", formulas="") == (1, expected)


def test_a_program_is_not_taken_for_results():
    status, [message] = score(b"MZ\x90\x00", "--example=truth.csv", name="setup.exe")
    assert (status, message.partition(".")[0]) == (1, "found a program; expected results")


def test_a_robust_reading_scripts_rows_are_named_after_the_truth_and_hide_its_parameters():
    script = """
import json, sys, zipfile
with zipfile.ZipFile(sys.argv[3][3:] + "/results.zip", "w") as archive:
    archive.writestr("method.json", json.dumps({"calculated": True, "method": {}, "other": {"hmean": 0.5}}))
    archive.writestr("7.json", json.dumps({"hits": 0.5, "evaluationParams": {"KEY": "secret"}}))
"""
    Path("scorer.zip").write_bytes(zipped({"script.py": script}))
    Path("gt_img_7.txt").touch()
    options = {"command": "", "columns": "other.hmean:higher", "formulas": "other.hmean = mean(hits)"}
    scored = score("", "--truth=gt_img_7.txt", "--report=pages", protocol="rrc-script", **options)
    pages = "".join(page.read_text() for page in Path("pages").rglob("*.html"))
    assert (scored, "img_7" in pages, "secret" in pages) == ((0, {"other.hmean": 0.5}), True, False)
