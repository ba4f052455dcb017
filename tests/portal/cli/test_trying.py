import json
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from competitions.accounts.tokens import create_token
from competitions.catalog.images.closed import finish_closed_indexes
from competitions.catalog.models import Phase, Task
from portal.cli import main
from tests.competitions.cast import make_cast
from tests.competitions.organizing.codabench.test_ingestion import open_competition
from tests.competitions.organizing.codabench.writing import MODEL
from tests.competitions.submissions.programs import closed
from tests.evaluation.programs.indexes import serving, wheel


@pytest.fixture
def cast(transactional_db):
    cast = make_cast()
    closed.add_closed_task(cast.competition)
    Phase.objects.filter(is_trial=True).update(offers_truth=True)
    finish_closed_indexes(cast.competition.pk)
    return cast


@pytest.fixture
def run(cast, live_server, tmp_path):
    token = create_token(cast.participant, name="Test")
    environment = {"RUBRIC_URL": live_server.url, "RUBRIC_TOKEN": token, "XDG_CACHE_HOME": str(tmp_path / "own")}

    def run(script=closed.CLASSIFY, *options, task=("signs", "closed"), name="run.sh", **variables):
        (tmp_path / "program").mkdir(exist_ok=True)
        (tmp_path / "program" / name).write_text(script)
        arguments = ["try", *task, str(tmp_path / "program"), *map(str, options)]
        return CliRunner().invoke(main, arguments, env=environment | {"RUBRIC_PACKAGE_INDEX": None} | variables)

    return run


@pytest.mark.stack
def test_it_gives_the_sites_score_with_a_log_and_a_report(cast, run, tmp_path):
    result = run("echo starting\n" + closed.CLASSIFY, "--report", tmp_path / "report", "--output", tmp_path / "out")
    assert (result.exit_code, "starting" in result.stdout.splitlines()) == (0, True), result.output
    assert closed.run(cast.participant, phase="trial")["metrics"]["accuracy"] == 50
    assert re.search(r" 50\.00 +accuracy\b", result.stdout)
    assert (tmp_path / "report" / "index.html").is_file()
    assert [path.read_text() for path in (tmp_path / "out").rglob("*.txt")] == [
        "/images/a.jpg | Tam\n/images/b.jpg | Tel\n"
    ]


@pytest.mark.stack
def test_the_tasks_caps_hold_and_truth_that_is_kept_gives_no_score(run):
    Phase.objects.update(offers_truth=False)
    result = run()
    assert (result.exit_code, "It is not scored" in result.stderr) == (0, True), result.output
    Task.objects.update(program_caps={"seconds": 0.2})
    result = run("sleep 60")
    assert (result.exit_code, "The program passed the time limit." in result.stderr) == (1, True)


@pytest.mark.stack
def test_code_goes_through_the_ingestion_program_and_the_organizers_scorer(cast, run, tmp_path):
    open_competition(cast, tmp_path)
    Phase.objects.filter(slug="development").update(is_trial=True, offers_truth=True)
    result = run(MODEL, task=("capitals", "main"), name="model.py")
    assert "ingesting" in result.stdout and re.search(r" 0\.750* +mean\b", result.stdout), result.output

    Phase.objects.update(offers_truth=False)
    assert "It is not scored" in run(MODEL, task=("capitals", "main"), name="model.py").stderr
    kept = b"".join(path.read_bytes() for path in (tmp_path / "own").rglob("*") if path.is_file())
    assert [text in kept for text in (b"ingest.py", b"score.py", b"truth.txt")] == [True, False, False]


@pytest.mark.stack
def test_requirements_are_installed_and_the_data_is_fetched_once(run, tmp_path):
    (tmp_path / "program").mkdir()
    (tmp_path / "program" / "requirements.txt").write_text("reader")
    script = "import reader; print('reader', reader.VERSION)"
    with serving(wheel("reader", "2.0")) as index:
        assert "reader 2.0" in run(script, name="run.py", RUBRIC_PACKAGE_INDEX=index.url).stdout
        [manifest] = (tmp_path / "own").rglob("trial.json")
        fetched = manifest.stat().st_mtime_ns
        assert "wrote no result file" in run(script, name="run.py", RUBRIC_PACKAGE_INDEX=index.url).stderr
    assert manifest.stat().st_mtime_ns == fetched


@pytest.mark.parametrize(
    ("options", "variables", "exit_code", "reason"),
    [
        (["--runtime=vision"], {}, 4, 'The runtime "vision" is only on the site.'),
        (["--runtime=audio"], {}, 1, 'The task has no runtime "audio"; it offers: vision.'),
        (["--phase=test"], {}, 3, "This task has no such trial phase"),
        ([], {"PATH": ""}, 4, "bubblewrap"),
    ],
)
def test_it_says_what_is_missing(run, options, variables, exit_code, reason):
    Task.objects.update(runtimes=["vision"])
    result = run("", *options, **variables)
    assert (result.exit_code, reason in result.stderr) == (exit_code, True), result.output


def test_a_name_from_the_site_cannot_lead_out_of_the_runs_folder(run, tmp_path):
    run("", PATH="")
    [manifest] = (tmp_path / "own").rglob("trial.json")
    shared = [{"name": "../../../../profile", "number": 0}]
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"shared": shared}))
    result = run()
    assert (result.exit_code, "leads out of its folder" in result.stderr) == (4, True), result.output


def test_it_needs_linux(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    result = CliRunner().invoke(main, ["try", "a", "b", ".", "--url=unused", "--token=unused"])
    assert (result.exit_code, "The sandbox needs Linux" in result.stderr) == (4, True)


def test_it_starts_without_django():
    code = "import sys, portal.cli.trial_runs; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
