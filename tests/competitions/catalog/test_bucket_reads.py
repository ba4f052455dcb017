"""Every route that reads a stored file answers 503 while the bucket fails."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.models import ImageSet
from competitions.catalog.storage import store
from tests.competitions.cast import api_of, browser_of, drain, result_file
from tests.competitions.catalog.stored import padded, refused
from tests.competitions.catalog.test_images import picture, zipped

TASK = "/api/v1/competitions/signs/tasks/words"


class Refusing(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(403)

    def log_message(self, *arguments):
        pass


class BreakingOff(Refusing):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "1000")
        self.end_headers()


@pytest.fixture
def fail(settings, monkeypatch, tmp_path):
    """From the call on, files lie in a bucket that answers in that way, and this host has no copy of any."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def begin(handler):
            server.RequestHandlerClass = handler
            endpoint = f"http://127.0.0.1:{server.server_port}"
            options = {"bucket_name": "rubric", "endpoint_url": endpoint, "access_key": "key", "secret_key": "secret"}
            bucket = {"BACKEND": "competitions.catalog.bucket_storage.BucketStorage", "OPTIONS": options}
            settings.STORAGES, settings.CACHE_FOLDER = settings.STORAGES | {"default": bucket}, tmp_path

        yield begin
        server.shutdown()


def unanswered(replies):
    return [
        (reply.request["PATH_INFO"], reply.status_code)
        for reply in replies
        if reply.status_code != 503 or b"cannot reach its file storage" not in reply.content
    ]


@pytest.mark.parametrize("handler", [Refusing, BreakingOff])
def test_pages_and_the_api_say_that_storage_is_away(cast, fail, handler):
    entry, several = cast.submit(files=[padded()]), cast.submit(files=[refused("a"), refused("b")])
    browser, api, desk = browser_of(cast.participant), api_of(cast.participant), browser_of(cast.organizer)
    fail(handler)
    pages = ["result/", "result/samples/", "result/samples/0/"]
    replies = [
        *(desk.get(f"/submissions/{entry.pk}/{page}") for page in pages),
        browser.get(f"/submissions/{several.pk}/files/"),
        browser.get("/c/signs/words/sample/"),
        browser.post("/c/signs/words/check/", {"files": result_file()}),
        api.get(f"/api/v1/submissions/{several.pk}/files"),
        api.get(f"{TASK}/sample"),
        api.post(f"{TASK}/checks", {"files": result_file()}),
        desk.post(f"/admin/catalog/competition/{cast.competition.pk}/archive/"),
    ]
    assert unanswered(replies) == []
    again = browser.post(f"/submissions/{several.pk}/again/", {"encoding": "windows-1252"}, follow=True)
    assert b"cannot reach its file storage" in again.content
    assert api.get(f"/api/v1/submissions/{several.pk}/files")["Content-Type"] == "application/json"


def test_downloads_say_so_before_they_begin(cast, fail):
    entry, desk = cast.submit(files=[padded()]), browser_of(cast.organizer)
    download = cast.competition.downloads.create(title="Scans", file=store(ContentFile(b"pixels", name="scans.zip")))
    fail(Refusing)
    truth = {"file": cast.phase.setup.truth.files.get().pk}
    replies = [
        desk.get(f"/submissions/{entry.pk}/files/"),
        desk.get(f"/c/signs/downloads/{download.pk}/", headers={"Range": "bytes=2-"}),
        api_of(cast.organizer).get(f"/api/v1/competitions/signs/downloads/{download.pk}"),
        desk.get(f"/admin/submissions/submission/{entry.pk}/download/?file={entry.files.get().pk}"),
        desk.post(f"/admin/catalog/phase/{cast.phase.pk}/download/", truth),
        desk.post(f"/admin/catalog/competition/{cast.competition.pk}/export/", {"with_truth": "on"}),
    ]
    assert unanswered(replies) == []


def test_a_picture_that_cannot_be_fetched_is_not_said_to_be_missing(cast, fail, settings):
    archive = store(zipped({f"{sample}.png": picture(10) for sample in "123456"}))
    cast.change_phase(images=ImageSet.objects.create(competition=cast.competition, title="Test", archive=archive))
    entry, desk, warm = cast.submit(), browser_of(cast.organizer), settings.CACHE_FOLDER
    drain()
    addresses = [f"/submissions/{entry.pk}/result/samples/0/{size}" for size in ("picture", "thumbnail")]
    assert desk.get(addresses[0]).status_code == 200
    fail(Refusing)
    settings.CACHE_FOLDER = warm
    assert unanswered(map(desk.get, addresses)) == []
