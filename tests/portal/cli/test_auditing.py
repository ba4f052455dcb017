import json

import pytest
from click.testing import CliRunner

from portal.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, labels in {"truth": "aabb", "one": "babb", "two": "baba"}.items():
        rows = "".join(f"s{row},{label}\n" for row, label in enumerate(labels))
        (tmp_path / f"{name}.csv").write_text("id,label\n" + rows)
    return lambda *arguments: CliRunner().invoke(main, ["audit", "classification", "--truth", "truth.csv", *arguments])


def test_json_lists_suspects_with_their_methods(run):
    document = json.loads(run("one.csv", "two.csv", "--json").stdout)
    assert document["suspects"] == [{"sample": "s0", "truth": "a", "agreed": "b", "methods": ["one.csv", "two.csv"]}]
    assert (document["unsolved"], document["best_answers"]["accuracy"]) == (["s0"], 75)


def test_text_gives_the_claim_and_the_votes(run):
    assert '  s0: "a" may be "b" (2 for, 0 against)' in run("one.csv", "two.csv").stdout


@pytest.mark.parametrize("entries", [("x=one.csv", "x=two.csv"), ("one.csv", "./one.csv")])
def test_one_team_is_no_agreement(run, entries):
    assert "Suspects need entries of at least 2 teams." in run(*entries).stdout


def test_only_a_terminal_is_shown_progress(run, monkeypatch):
    assert run("one.csv", "two.csv").stderr == ""
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    result = run("one.csv", "two.csv", "--json")
    assert ("Scoring the entries" in result.stderr, " 50%" in result.stderr) == (True, True)
    assert json.loads(result.stdout)["unsolved"] == ["s0"]


def test_a_refusal_names_the_entry(run):
    result = run("one.csv", "absent.csv")
    assert (result.exit_code, "in the entry absent.csv" in result.stderr) == (1, True)


def test_warnings_and_copies_are_told_beside_the_json(run, tmp_path):
    (tmp_path / "copy.csv").write_text((tmp_path / "one.csv").read_text())
    (tmp_path / "short.csv").write_text("id,label\ns0,b\n")
    result = run("one.csv", "copy.csv", "short.csv", "truth.csv", "--json")
    assert json.loads(result.stdout)["best_entry"]["accuracy"] == 100
    for note in ("copy.csv is the same as one.csv", "truth.csv is the same as the truth", "In short.csv: No answer"):
        assert note in result.stderr
    assert run("x=one.csv", "x=copy.csv", "two.csv").stderr == ""
