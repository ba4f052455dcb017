from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from competitions.catalog.storage import store
from tests.competitions.cast import api_of, browser_of


def add_download(cast, **fields):
    file = store(ContentFile(b"pixels", name="scans.zip"))
    return cast.competition.downloads.create(title="Test set", description="All the scans", file=file, **fields)


def fetch(user, download, **headers):
    """What the page's link and the API give, which must agree."""
    page = browser_of(user).get(f"/c/signs/downloads/{download.pk}/", headers=headers)
    api = api_of(user).get(f"/api/v1/competitions/signs/downloads/{download.pk}", headers=headers)
    [content] = {None if reply.status_code == 404 else reply.getvalue() for reply in (page, api)}
    return content


@pytest.mark.parametrize(
    ("audience", "expected"),
    [("public", [True, True, True]), ("registered", [False, True, True]), ("submitted", [False, False, True])],
)
def test_download_goes_to_its_audience_alone(cast, audience, expected):
    download = add_download(cast, audience=audience)
    cast.submit()
    assert [fetch(user, download) == b"pixels" for user in (None, cast.rival, cast.participant)] == expected


def test_download_waits_for_its_date_except_for_organizers(cast):
    download = add_download(cast, release_at=timezone.now() + timedelta(hours=1))
    assert (fetch(cast.participant, download), fetch(cast.organizer, download)) == (None, b"pixels")


def test_locked_download_shows_only_its_title_and_what_unlocks_it(cast):
    download = add_download(cast, audience="submitted")
    page = browser_of(cast.participant).get("/c/signs/downloads/").text
    assert "Test set" in page and "For teams with a scored submission" in page
    assert "scans" not in page
    assert api_of(cast.participant).get("/api/v1/competitions/signs/downloads").json() == [
        {
            "id": download.pk,
            "title": "Test set",
            "audience": "submitted",
            "release_at": None,
            "is_locked": True,
            "file": None,
        }
    ]


def test_file_in_an_allowed_folder_resumes_and_is_checked_at_each_download(cast, settings, tmp_path):
    settings.IMPORT_FOLDERS = [tmp_path / "shared"]
    path = tmp_path / "shared/scans.zip"
    path.parent.mkdir()
    path.write_bytes(b"pixels")
    download = cast.competition.downloads.create(title="Test set", path=str(path))
    assert fetch(None, download, Range="bytes=3-") == b"els"
    assert str(tmp_path) not in api_of(None).get("/api/v1/competitions/signs/downloads").text
    path.symlink_to(path.rename(tmp_path / "outside"))
    assert fetch(None, download) is None
    assert "missing from the server" in browser_of(None).get("/c/signs/downloads/").text
