"""A data folder, a backup and a bundle that a released version made open whole, with the same boards."""

import json
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.stack.services import Postgres
from tests.stack.site import Site

RELEASE = Path(__file__).with_name("52edff7")
EXPECTED = json.loads((RELEASE / "expected.json").read_text(encoding="utf-8"))
# SQLite took "Équipe" and "équipe" for two names.
RENAMED = {"équipe": "équipe 2"}
WITHOUT_INTERVALS = ("ranking=intraclass_distance", "ranking=retrieval_map")


def inside(site, call):
    return site.python(f"from tests.released import inside; answer = inside.{call}")


def assert_same_boards(site):
    """Returns the intervals that the release did not have."""
    call = f"read_boards({EXPECTED['token']!r}, {list(EXPECTED['boards'])!r})"
    found = site.python(f"from tests.released.boards import read_boards; answer = {call}")
    added = []
    for address, boards in EXPECTED["boards"].items():
        for reader, rows in boards.items():
            for row in found[address][reader] or [] if address.endswith(WITHOUT_INTERVALS) else []:
                added.append(row["interval"])
                row["interval"] = None
            assert as_released(found[address][reader], rows) == renamed(rows), f"{address}, for the {reader}"
    return added


def as_released(rows, released):
    """Without the metrics that were added since, and to 12 digits."""
    keys = {key for row in released or [] for key in row["metrics"]}
    return rows and [
        row
        | {"metrics": pytest.approx({key: value for key, value in row["metrics"].items() if key in keys}, rel=1e-12)}
        | {"interval": row["interval"] and pytest.approx(row["interval"], rel=1e-12)}
        for row in rows
    ]


def renamed(rows):
    return rows and [row | {"team": RENAMED.get(row["team"], row["team"])} for row in rows]


def assert_opens_whole(site):
    assert_same_boards(site)
    assert inside(site, "changed_uploads()") == []
    inside(site, "finish_upgrade()")
    added = assert_same_boards(site)
    assert added
    assert all(added)
    assert inside(site, "statuses()") == EXPECTED["statuses"]
    assert inside(site, "broken_pages()") == []


@pytest.fixture
def upgraded(tmp_path):
    site = Site(tmp_path)
    with ZipFile(RELEASE / "data-folder.zip") as archive:
        archive.extractall(tmp_path / "data")
    with site:
        yield site


def test_a_data_folder_opens_whole_and_rescores_as_it_scored(upgraded):
    assert_opens_whole(upgraded)
    inside(upgraded, "rescore_everything()")
    assert_same_boards(upgraded)


def test_a_backup_opens_whole(tmp_path):
    site = Site(tmp_path)
    site.rubric("restore", RELEASE / "backup.zip")
    assert_opens_whole(site)


@pytest.mark.stack
def test_a_backup_opens_whole_on_postgres(tmp_path):
    with Postgres() as postgres:
        site = Site(tmp_path, DATABASE_URL=postgres.new_database())
        site.rubric("restore", RELEASE / "backup.zip")
        assert_opens_whole(site)


def test_a_bundle_gives_each_entry_the_scores_that_it_had(upgraded):
    inside(upgraded, "finish_upgrade()")
    upgraded.rubric("import", RELEASE / "bundle.zip", "--slug=copy", "--organizer=organizer")
    pairs = inside(upgraded, "scores_in_copy('copy')")
    assert len(pairs) == 46
    for entry, (before, again) in pairs.items():
        assert before[0]
        assert again == before, f"entry {entry}"
