"""The command on Windows and macOS, simulated. tests/stack/test_windows.py runs a real Windows Python."""

import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from evaluation.registry import protocol_names
from portal.cli import expand_wildcards, main
from tests.evaluation.programs.building import zipped
from tests.stack.site import clean_environment

WITHOUT_UNIX = """
import os, sys
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
del os.fork, os.geteuid, os.O_DIRECTORY
from portal.cli import main
main()
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RUBRIC_DATA", str(tmp_path / "data"))


def printed(*arguments):
    """Without the modules that only Unix has, and into a pipe whose encoding has few characters."""
    command, environment = [sys.executable, "-c", WITHOUT_UNIX, *arguments], clean_environment(PYTHONIOENCODING="cp437")
    done = subprocess.run(command, env=environment, capture_output=True, encoding="cp437")
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_command_and_protocol_loads_without_unix():
    assert "submit" in printed("--help")
    assert [line.split(":")[0] for line in printed("protocols").splitlines() if line[:1].strip()] == protocol_names()


def test_what_the_outputs_encoding_lacks_is_escaped():
    Path("labels.csv").write_text("id,label\na.png,漢\nb.png,é\n", encoding="utf-8")
    scores = printed("score", "classification", "--truth", "labels.csv", "labels.csv")
    assert "\\u6f22" in scores and "é" in scores


@pytest.mark.parametrize("platform", ["darwin", "win32"])
@pytest.mark.parametrize("command", ["serve", "serve --demo", "run web", "run worker", "run programs", "run scheduler"])
def test_a_site_refuses_at_once(monkeypatch, platform, command):
    monkeypatch.setattr("sys.platform", platform)
    result = CliRunner().invoke(main, command.split())
    assert (result.exit_code, "A site needs Linux" in result.stderr, Path("data").exists()) == (1, True, False)


def test_an_outside_scorer_checks_files_but_needs_linux_to_score(monkeypatch):
    Path("scorer.zip").write_bytes(zipped({"script.py": "pass"}))
    Path("a.txt").write_text("1")
    monkeypatch.setattr("sys.platform", "darwin")
    assert CliRunner().invoke(main, ["check", "rrc-script", "a.txt"]).exit_code == 0
    result = CliRunner().invoke(main, ["score", "rrc-script", "--option=scorer=scorer.zip", "--truth=a.txt", "a.txt"])
    assert (result.exit_code, "which needs Linux" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("*.txt", ["a1.txt", "a[1].txt", "b.txt"]),
        ("a[1].txt", ["a[1].txt"]),
        ("a[1].*", ["a[1].txt"]),
        ("?.txt", ["b.txt"]),
        ("*.json", ["*.json"]),
    ],
)
def test_wildcards_are_expanded_and_brackets_are_not(typed, meant):
    for name in ("a1.txt", "a[1].txt", "b.txt"):
        Path(name).touch()
    assert expand_wildcards(None, None, [typed]) == meant
