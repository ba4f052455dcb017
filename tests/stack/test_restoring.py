"""A restore is whole, or leaves the site empty."""

import json
import os
import signal
import subprocess
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.released.test_opening import assert_opens_whole
from tests.stack.services import free_port, wait_until
from tests.stack.site import RUBRIC, Site

pytestmark = pytest.mark.stack
RELEASED = Path(__file__).parents[1] / "released" / "52edff7" / "backup.zip"
COUNTS = "answer = [model.objects.count() for model in (User, Competition, StoredFile)]"


def changed_backup(path, *, contents=None, **first_rows):
    """The released backup, with other values in the first rows of these tables."""
    with ZipFile(RELEASED) as source, ZipFile(path, "w") as target:
        members = {name: source.read(name) for name in source.namelist()}
        described = json.loads(members["backup.json"])
        for table, values in first_rows.items():
            first, _, rest = members[f"tables/{table}.jsonl"].partition(b"\n")
            row = dict(zip(described["tables"][table]["columns"], json.loads(first), strict=True)) | values
            members[f"tables/{table}.jsonl"] = json.dumps(list(row.values())).encode() + b"\n" + rest
        members["backup.json"] = json.dumps(described | (contents or {}))
        for name, content in members.items():
            target.writestr(name, content)
    return path


def failure(site, backup):
    done = subprocess.run([RUBRIC, "restore", backup], env=site.environment, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    return done.stderr


def files_of(site):
    return {path.name: path.read_bytes() for path in (site.folder / "data" / "files").rglob("*") if path.is_file()}


@pytest.fixture(params=["SQLite", "Postgres"])
def empty(request, postgres, tmp_path):
    return Site(tmp_path, **({"DATABASE_URL": postgres.new_database()} if request.param == "Postgres" else {}))


def test_postgres_takes_all_that_sqlite_took(postgres, tmp_path):
    backup = changed_backup(
        tmp_path / "odd.zip",
        submissions_method={"description": "a\x00b \\u0000", "authors": "é" * 600},
        submissions_evaluation={"warnings": ["c\x00d"]},
        catalog_phase={"total_quota": 10**12},
        accounts_user={"address_digest": "0" * 64},
    )
    with Site(tmp_path, DATABASE_URL=postgres.new_database()) as site:
        said = site.rubric("restore", backup)
    assert site.python(
        "method, evaluation, phase = (each.objects.earliest('pk') for each in (Method, Evaluation, Phase))\n"
        "teams = Team.objects.filter(name__endswith='quipe') | Team.objects.filter(name__endswith='quipe 2')\n"
        "answer = [method.description, method.authors, evaluation.warnings, phase.total_quota, sorted(map(str, teams))]"
    ) == ["a\ufffdb \\u0000", "é" * 600, ["c\ufffdd"], 10**12, ["Équipe", "équipe 2"]]
    for note in ["Widened submissions_method.authors", "U+FFFD in 1 of the rows of submissions_method", "secret key"]:
        assert note in said


def test_rows_that_the_database_refuses_leave_the_site_empty_and_restorable(empty, tmp_path):
    said = failure(empty, changed_backup(tmp_path / "orphan.zip", submissions_method={"team_id": 999}))
    assert "The site is empty" in said
    assert (empty.python(COUNTS), files_of(empty)) == ([0, 0, 0], {})
    empty.rubric("restore", RELEASED)


def test_a_migration_that_fails_on_the_loaded_rows_leaves_the_site_empty(empty, tmp_path):
    (tmp_path / "failing.py").write_text(
        "from django.db.models.signals import post_migrate\n"
        "from portal.settings import *\n"
        "def fail(apps, **_):\n"
        "    assert not apps.get_model('accounts', 'User').objects.exists(), 'no room'\n"
        "post_migrate.connect(fail)\n"
    )
    empty.environment |= {"PYTHONPATH": str(tmp_path), "DJANGO_SETTINGS_MODULE": "failing"}
    assert "no room\nThe site is empty" in failure(empty, RELEASED)
    assert (empty.python(COUNTS), files_of(empty)) == ([0, 0, 0], {})


def test_files_that_outlived_their_database_survive_a_failed_restore(tmp_path):
    site = Site(tmp_path)
    with ZipFile(RELEASED) as archive:
        archive.extractall(tmp_path / "data", [name for name in archive.namelist() if name.startswith("files/")][:9])
    before = files_of(site)
    failure(site, changed_backup(tmp_path / "orphan.zip", submissions_method={"team_id": 999}))
    assert files_of(site) == before


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_restore_that_is_stopped_can_be_run_again(postgres, tmp_path, number):
    site = Site(tmp_path, DATABASE_URL=postgres.new_database())
    # Storage seems to hold the last file already, and reading that blocks.
    with ZipFile(RELEASED) as archive:
        first, *_, last = (tmp_path / "data/files" / key for key in json.loads(archive.read("backup.json"))["files"])
    last.parent.mkdir(parents=True)
    os.mkfifo(last)
    with subprocess.Popen([RUBRIC, "restore", RELEASED], env=site.environment, stderr=subprocess.PIPE) as process:
        wait_until(first.exists, what="the first file")
        process.send_signal(number)
        assert (b"It was interrupted.\nThe site is empty" in process.stderr.read()) == (number == signal.SIGTERM)
    last.unlink()
    site.rubric("restore", RELEASED)
    assert all(site.python(COUNTS))


def test_a_restore_that_is_killed_with_its_rows_loaded_is_finished_by_migrating(empty, tmp_path):
    (tmp_path / "dying.py").write_text(
        "import os, signal\n"
        "from django.db.models.signals import pre_migrate\n"
        "from portal.settings import *\n"
        "def die(apps, **_):\n"
        "    os.kill(os.getpid(), signal.SIGKILL)\n"
        "pre_migrate.connect(die)\n"
    )
    dying = empty.environment | {"PYTHONPATH": str(tmp_path), "DJANGO_SETTINGS_MODULE": "dying"}
    assert subprocess.run([RUBRIC, "restore", RELEASED], env=dying).returncode == -signal.SIGKILL
    assert "its data is whole, and `rubric manage migrate` finishes it" in failure(empty, RELEASED)
    empty.rubric("manage", "migrate")
    assert_opens_whole(empty)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"format": 3}, "has format 3"),
        ({"tables": {}}, "its tables do not fit"),
        ({"files": {"../secret-key": "0"}}, "is no name of a stored file"),
        ({"migrations": "all"}, "is damaged"),
    ],
)
def test_a_backup_that_makes_no_sense_is_refused(tmp_path, contents, message):
    assert message in failure(Site(tmp_path), changed_backup(tmp_path / "odd.zip", contents=contents))


def test_a_database_that_does_not_answer_is_named(tmp_path):
    site = Site(tmp_path, DATABASE_URL=f"postgres://rubric@127.0.0.1:{free_port()}/rubric")
    assert "the database does not answer" in failure(site, RELEASED)
