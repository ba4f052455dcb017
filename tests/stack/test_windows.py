"""The participants' commands on a real Windows Python, under Wine. .ci/run installs that Python."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from evaluation.registry import protocol_names
from tests.competitions.cast import result_file, truth_file
from tests.evaluation.programs.building import zipped
from tests.stack.site import ROOT, clean_environment

pytestmark = [pytest.mark.stack, pytest.mark.timeout(900)]
PYTHON = ROOT / ".tools" / "windows" / "python.exe"


@pytest.fixture(scope="module")
def wine_environment(tmp_path_factory):
    assert PYTHON.exists(), "Install a Windows Python, as .ci/run does, to run the stack tests."
    folder = tmp_path_factory.mktemp("windows")
    install = [Path(sys.executable).with_name("uv"), "pip", "install", "--quiet", "--target", folder / "packages"]
    install += ["--python-platform=windows", "--python-version=3.11", "--constraints", ROOT / "requirements.txt", ROOT]
    subprocess.run(install, check=True)
    environment = clean_environment(
        PYTHONPATH=f"Z:{folder / 'packages'}",
        WINEPREFIX=str(folder / "prefix"),
        WINEDEBUG="-all",
        # Wine's own C library lacks functions that NumPy calls, so Python's copy of Microsoft's comes first.
        WINEDLLOVERRIDES="ucrtbase,vcruntime140,msvcp140=n,b",
    )
    subprocess.run(["wine", "winecfg", "-v", "win10"], env=environment, check=True)
    yield environment
    subprocess.run(["wineserver", "--kill"], env=environment)


@pytest.fixture
def rubric(wine_environment, tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "truth.json").write_bytes(truth_file().read())
    (tmp_path / "runs" / "results[1].json").write_bytes(result_file("1456").read())

    def rubric(*arguments):
        command = ["wine", PYTHON, "-m", "portal.cli", *arguments]
        return subprocess.run(command, env=wine_environment, cwd=tmp_path, input=b"", capture_output=True)

    return rubric


def test_protocols_are_listed_and_described_into_a_pipe(rubric):
    assert [each["name"] for each in json.loads(rubric("protocols", "--json").stdout)] == protocol_names()
    for name in protocol_names():
        done = rubric("protocols", name)
        assert (done.returncode, done.stderr) == (0, b"")


def test_files_are_checked_and_scored_and_a_report_is_written(rubric, tmp_path):
    # Were brackets a pattern, this file would be read in place of the one that is named.
    (tmp_path / "runs" / "results1.json").write_text("broken")
    assert rubric("check", "oov-cropped-words", r"runs\results[1].json").returncode == 0
    done = rubric("score", "oov-cropped-words", "--truth", "truth.json", r"runs\*].json", "--report=report", "--json")
    assert json.loads(done.stdout)["metrics"]["balanced_crw"] == pytest.approx(200 / 3)
    assert "66.67" in (tmp_path / "report" / "index.html").read_text()


def test_a_folder_is_submitted_and_text_stays_as_typed(rubric, site):
    site.make_cast()
    token = site.rubric("manage", "create_token", "participant").strip()
    done = rubric("submit", "signs", "words", "runs", "--url", site.url, "--token", token, "--method", "%OS% 漢")
    assert (done.returncode, b"66.67" in done.stdout) == (0, True)
    board = site.api().get("/competitions/signs/tasks/words/leaderboard").json()
    assert [item["method"] for item in board["items"]] == ["%OS% 漢"]


def test_what_needs_linux_says_so(rubric, tmp_path):
    (tmp_path / "scorer.zip").write_bytes(zipped({"script.py": "pass"}))
    scoring = "score rrc-script --option=scorer=scorer.zip --truth=truth.json runs"
    for command in (scoring, "serve", "run worker", "manage migrate", "backup site.zip"):
        done = rubric(*command.split())
        assert (bool(done.returncode), b"needs Linux" in done.stderr, b"Traceback" in done.stderr) == (
            True,
            True,
            False,
        )
