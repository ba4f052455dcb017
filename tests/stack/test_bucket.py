"""The bucket's own behaviour, against a real server."""

import random
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from competitions.catalog import releasing
from competitions.catalog.models import StoredFile
from competitions.catalog.serving import attachment
from competitions.catalog.storage import local_path, store
from competitions.workers.scheduler import run_housekeeping
from tests.competitions.cast import api_of, browser_of, make_cast
from tests.competitions.catalog.stored import padded
from tests.competitions.catalog.test_storage import TEXT, kept
from tests.stack.faults.test_many_hosts import store as server

__all__ = ["server"]
pytestmark = [pytest.mark.stack, pytest.mark.django_db]
OURS = "ab/" + "ab" * 16


@pytest.fixture
def prefix(server, settings, tmp_path):
    options = {"access_key": server.access_key, "secret_key": server.secret_key, "endpoint_url": server.url}
    options |= {"bucket_name": "rubric", "location": tmp_path.name, "region_name": "us-east-1"}
    bucket = {"BACKEND": "competitions.catalog.bucket_storage.BucketStorage", "OPTIONS": options}
    settings.STORAGES, settings.CACHE_FOLDER = settings.STORAGES | {"default": bucket}, tmp_path
    return tmp_path.name


def test_an_identical_entry_adds_no_object_and_the_host_keeps_no_copy(server, prefix, tmp_path):
    cast = make_cast()
    cast.submit(files=[padded()])
    before = server.keys(prefix)
    copy = cast.submit(by=cast.rival, files=[padded()])
    assert server.keys(prefix) == before == sorted(set(StoredFile.objects.values_list("location", flat=True)))
    assert api_of(cast.rival).get(f"/api/v1/submissions/{copy.pk}/files").getvalue() == padded().read()
    assert browser_of(cast.organizer).get(f"/submissions/{copy.pk}/result/").status_code == 200
    assert list(tmp_path.glob("file-*")) == []


def test_downloads_resume_whether_compressed_or_not(prefix, rf):
    large = random.Random(0).randbytes(9_000_000)
    for file, content in [(kept(TEXT), TEXT), (store(ContentFile(large, name="images.zip")), large)]:
        response = attachment(file, rf.get("/", headers={"Range": "bytes=1500000-"}))
        assert (response.status_code, response.getvalue()) == (206, content[1_500_000:])
    assert local_path(file.key).read_bytes() == large


def test_a_missing_object_is_no_outage(prefix):
    with pytest.raises(FileNotFoundError):
        default_storage.stream(OURS)


def test_only_our_own_abandoned_multipart_uploads_are_aborted(server, prefix, monkeypatch):
    others = [f"{prefix}-other/{OURS}", f"{prefix}/nested/{OURS}", f"{prefix}/notes.txt"]
    ours = [f"{prefix}/{OURS}", f"{prefix}/{OURS}.zst"]
    for key in others + ours:
        begun = server.client.create_multipart_upload(Bucket="rubric", Key=key)
        server.client.upload_part(Bucket="rubric", Key=key, UploadId=begun["UploadId"], PartNumber=1, Body=b"part")

    def unfinished():
        run_housekeeping()
        return sorted(upload["Key"] for upload in server.client.list_multipart_uploads(Bucket="rubric")["Uploads"])

    assert unfinished() == sorted(others + ours)
    monkeypatch.setattr(releasing, "ABANDONED_AFTER", timedelta(hours=-1))
    assert unfinished() == sorted(others)
