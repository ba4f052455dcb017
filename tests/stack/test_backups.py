import subprocess
import threading
from zipfile import ZipFile

import pytest

from tests.competitions.cast import result_file
from tests.stack.services import Redis
from tests.stack.site import RUBRIC, Site, outcome
from tests.stack.test_restoring import files_of

pytestmark = pytest.mark.stack
TASK = "/competitions/signs/tasks/words"
EVERY_ROW = """
from django.apps import apps
from competitions.organizing.backups.contents import models_by_table
answer = {
    name: [[bytes(value).hex() if isinstance(value, memoryview | bytes) else value for value in row] for row in model._base_manager.order_by("pk").values_list()]
    for name, model in models_by_table(apps).items()
}
answer = json.loads(json.dumps(answer, default=str))
"""  # noqa: E501


def upload(api, method, right="1245"):
    reply = api.post(f"{TASK}/submissions", data={"method": method}, files={"files": ("r.json", result_file(right))})
    return reply.raise_for_status().json()["id"]


def refusal(site, *arguments):
    done = subprocess.run([RUBRIC, *map(str, arguments)], env=site.environment, capture_output=True, text=True)
    assert done.returncode == 1
    return done.stderr


@pytest.fixture(scope="module")
def small_site(tmp_path_factory):
    """A stopped site on SQLite with one scored entry, and its backup."""
    with Site(tmp_path_factory.mktemp("small")) as site:
        site.python("from tests.competitions.cast import make_cast; make_cast().submit('1245', description='₹ ünï')")
        site.rubric("backup", site.folder / "backup.zip")
        yield site


def test_every_row_goes_from_sqlite_to_postgres_and_back(small_site, postgres, tmp_path):
    with Site(tmp_path / "grown", DATABASE_URL=postgres.new_database()) as grown:
        grown.rubric("restore", small_site.folder / "backup.zip")
        assert grown.python(EVERY_ROW) == small_site.python(EVERY_ROW)
        grown.rubric("backup", tmp_path / "again.zip")
    never_migrated = Site(tmp_path / "back")
    never_migrated.rubric("restore", tmp_path / "again.zip")
    assert never_migrated.python(EVERY_ROW) == small_site.python(EVERY_ROW)


def test_a_backup_keeps_what_presents_discusses_audits_and_certifies(postgres, tmp_path):
    with Site(tmp_path / "old") as old:
        old.python(
            "from tests.competitions.secrecy.world import make_world; signs = make_world().rows['competition']\n"
            "Competition.objects.update(time_zone='AoE'); signs.former_slugs.create(slug='former')\n"
            # Spare copies that await deletion are in no backup.
            "from competitions.catalog.releasing import delete_released; delete_released()"
        )
        old.rubric("backup", tmp_path / "backup.zip")
    new = Site(tmp_path / "new", DATABASE_URL=postgres.new_database())
    new.rubric("restore", tmp_path / "backup.zip")
    rows = new.python(EVERY_ROW)
    assert (rows, files_of(new)) == (old.python(EVERY_ROW), files_of(old))
    filled = {table.partition("_")[2] for table in rows if rows[table]}
    assert filled >= {
        "figure",
        "event",
        "formerslug",
        "post",
        "overallranking",
        "factfile",
        "truthaudit",
        "certificate",
    }


def test_a_backup_made_under_uploads_restores_to_a_site_that_finishes_them(postgres, tmp_path):
    with Site(tmp_path / "busy") as busy:
        busy.make_cast()
        busy.start("web", "worker")
        api, accepted, done = busy.api("participant"), [], threading.Event()

        def stream():
            while not done.wait(0.1) and len(accepted) < 150:
                accepted.append(upload(api, f"Method {len(accepted)}"))

        accepted.append(upload(api, "First"))
        uploader = threading.Thread(target=stream)
        uploader.start()
        busy.rubric("backup", tmp_path / "backup.zip")
        done.set()
        uploader.join()
    with Redis() as redis, Site(tmp_path / "new", DATABASE_URL=postgres.new_database(), REDIS_URL=redis.url) as new:
        new.rubric("restore", tmp_path / "backup.zip")
        restored = new.python("answer = list(Submission.objects.order_by('pk').values_list('pk', flat=True))")
        assert restored == accepted[: len(restored)] != []
        new.start("web", "worker", "scheduler")
        api.base_url = f"{new.url}/api/v1"
        ended = [outcome(api, submission) for submission in [*restored, upload(api, "After the restore")]]
        assert {(each["status"], each["metrics"]["balanced_crw"]) for each in ended} == {("scored", 66.67)}


def test_a_backup_of_an_earlier_schema_is_migrated_as_it_is_restored(tmp_path):
    with Site(tmp_path / "old") as old, Site(tmp_path / "new") as new:
        old.make_cast()
        old.rubric("manage", "migrate", "leaderboards", "zero")
        old.rubric("backup", tmp_path / "backup.zip")
        new.rubric("restore", tmp_path / "backup.zip")
        assert new.python("answer = [Team.objects.count(), Score.objects.count()]") == [2, 0]


def test_a_site_in_use_is_never_overwritten(small_site):
    assert "has users or competitions" in refusal(small_site, "restore", small_site.folder / "backup.zip")


def test_a_changed_or_cut_backup_is_refused_before_anything_is_written(small_site, tmp_path):
    whole = small_site.folder / "backup.zip"
    (tmp_path / "cut.zip").write_bytes(whole.read_bytes()[:-100])
    with ZipFile(whole) as source, ZipFile(tmp_path / "changed.zip", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"Taronga", b"Tarongo"))
    site = Site(tmp_path / "new")
    assert "is damaged" in refusal(site, "restore", tmp_path / "cut.zip")
    assert "does not match its SHA-256" in refusal(site, "restore", tmp_path / "changed.zip")
    assert list((site.folder / "data" / "files").iterdir()) == []


def test_compressed_shared_and_removed_files_come_back_as_they_were(tmp_path):
    with Site(tmp_path / "old") as old:
        old.python(
            "from tests.competitions.cast import make_cast\n"
            "from tests.competitions.catalog.test_retention import age, run_housekeeping, padded, refused\n"
            "cast = make_cast(); [cast.submit(files=[file]) for file in (padded(), padded(), refused())]\n"
            "age(31); run_housekeeping()"
        )
        old.rubric("backup", tmp_path / "backup.zip")
    new = Site(tmp_path / "new")
    new.rubric("restore", tmp_path / "backup.zip")
    assert files_of(new) == files_of(old)
    assert new.python(EVERY_ROW) == old.python(EVERY_ROW)
    [compressed] = (old.folder / "data" / "files").rglob("*.zst")
    compressed.write_bytes(compressed.read_bytes()[:-9] + bytes(9))
    assert "has changed since it was uploaded" in refusal(old, "backup", tmp_path / "damaged.zip")
