import io
import random
import resource
from contextlib import contextmanager
from datetime import timedelta

import pytest
from django.conf import settings
from django.core.files.base import ContentFile
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.utils import timezone

from competitions.submissions.models import Submission
from competitions.submissions.refusals import NotAccepted
from tests.competitions.cast import WORDS, api_of, browser_of, drain, result_file
from tests.competitions.submissions.uploads import SUBMISSIONS, SUBMIT_PAGE, TASK, in_minutes, upload

MEGABYTE = 2**20


def post_stream(client, address, stream, length):
    client.cookies["csrftoken"] = "t" * 32
    wire = {"wsgi.input": stream, "CONTENT_LENGTH": str(length), "CONTENT_TYPE": MULTIPART_CONTENT}
    return client.generic("POST", address, **wire)


def body(*files):
    return encode_multipart(BOUNDARY, {"method": "Reader", "files": list(files or [result_file()])})


def strict_browser(user):
    client = Client(SERVER_NAME="localhost", enforce_csrf_checks=True)
    if user:
        client.force_login(user)
    return client


def test_upload_past_the_limit_is_refused_unread(cast):
    cases = [
        (api_of, cast.participant, SUBMISSIONS, 413),
        (api_of, cast.participant, f"{TASK}/checks", 413),
        (api_of, None, SUBMISSIONS, 401),
        (strict_browser, cast.participant, SUBMIT_PAGE, 413),
        (strict_browser, None, SUBMIT_PAGE, 413),
        (strict_browser, None, "/c/signs/words/check/", 413),
        (strict_browser, None, "/accounts/login/", 413),
        (strict_browser, cast.participant, "/admin/login/", 413),
    ]
    for make_client, user, address, status in cases:
        stream = io.BytesIO(body())
        reply = post_stream(make_client(user), address, stream, 600 * MEGABYTE)
        assert (reply.status_code, stream.tell()) == (status, 0), (user, address)


@pytest.mark.parametrize(("make_client", "address"), [(api_of, SUBMISSIONS), (strict_browser, SUBMIT_PAGE)])
@pytest.mark.parametrize("obstacle", ["quota", "deadline", "outsider"])
def test_upload_that_cannot_count_is_refused_unread(cast, make_client, address, obstacle):
    cast.change_phase(
        total_quota=0 if obstacle == "quota" else 1, closes_at=in_minutes(-1 if obstacle == "deadline" else 9)
    )
    stream = io.BytesIO(body())
    client = make_client(cast.outsider if obstacle == "outsider" else cast.participant)
    reply = post_stream(client, address, stream, len(body()))
    assert (reply.status_code, stream.tell()) == (429 if obstacle == "quota" else 403, 0)


def test_limit_is_on_the_files_and_not_on_their_envelope(cast):
    cast.task.limits = {"upload_megabytes": 1}
    cast.task.save()
    assert upload(cast.participant, files=ContentFile(b" " * MEGABYTE, name="a.json")).status_code == 201
    reply = upload(cast.participant, files=ContentFile(b" " * (MEGABYTE + 1), name="a.json"))
    assert (reply.status_code, reply.json()["detail"]) == (413, "The upload is 1.1 MB; the limit is 1 MB.")


def test_deadline_goes_by_the_start_of_the_request(cast, monkeypatch):
    class SlowLine(io.BytesIO):
        def read(self, size=-1):
            monkeypatch.setattr(timezone, "now", lambda: cast.phase.closes_at + timedelta(minutes=1))
            return super().read(size)

    client = api_of(cast.participant)
    cast.change_phase(closes_at=in_minutes(60))
    assert post_stream(client, SUBMISSIONS, SlowLine(body()), len(body())).status_code == 201
    submission = Submission.objects.get()
    assert submission.started_at < cast.phase.closes_at < submission.received_at


def test_upload_that_breaks_off_after_its_first_file_is_not_taken(cast):
    class BrokenLine(io.BytesIO):
        def read(self, size=-1):
            if data := super().read(size):
                return data
            raise ConnectionError

    whole = body(result_file(), ContentFile(b" " * 1000, name="second.json"))
    reply = post_stream(api_of(cast.participant), SUBMISSIONS, BrokenLine(whole[:-500]), len(whole))
    assert (reply.status_code, Submission.objects.count()) == (400, 0)
    assert "broke off" in reply.json()["detail"]


def test_upload_with_no_length_is_told_so(cast):
    assert post_stream(api_of(cast.participant), SUBMISSIONS, io.BytesIO(body()), "").status_code == 411


@pytest.mark.parametrize("kind", ["application/json", "multipart/form-data", "application/x-www-form-urlencoded"])
def test_body_that_is_not_an_upload_is_refused(cast, kind):
    reply = api_of(cast.participant).generic("POST", SUBMISSIONS, b'{"method": "\xff"}', kind)
    assert (reply.status_code, list(reply.json())) == (400, ["detail"])


def test_more_than_a_hundred_files_are_scored_as_one_submission(cast):
    answers = [f'[{{"text_id": "{key}", "transcription": "{text}"}}]' for key, text in WORDS.items()]
    files = [ContentFile(text.encode(), name=f"{number}.json") for number, text in enumerate(answers + ["[]"] * 100)]
    submission = Submission.objects.get(pk=upload(cast.participant, files=files).json()["id"])
    drain()
    assert submission.evaluations.get().metrics["public"]["balanced_crw"] == 100


def test_too_many_files_are_refused_with_the_way_out(cast):
    reply = upload(cast.participant, files=[ContentFile(b"[]", name=f"{number}.json") for number in range(1001)])
    assert (reply.status_code, reply.json()["detail"]) == (
        413,
        "An upload holds at most 1,000 files. Send them in one zip.",
    )


@contextmanager
def room_for(size):
    """The kernel fails any write that takes a file past this size, as it would on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_full_disk_is_refused_and_leaves_no_file(cast):
    def on_disk():
        return {path for root in (settings.MEDIA_ROOT, settings.FILE_UPLOAD_TEMP_DIR) for path in root.rglob("*")}

    def files():
        return [result_file(), ContentFile(random.Random(0).randbytes(17 * MEGABYTE), name="large.json")]

    before = on_disk()
    with room_for(16 * MEGABYTE):
        reply = upload(cast.participant, files=files())
        with pytest.raises(NotAccepted) as while_storing:
            cast.queue(files=files())
    assert (reply.status_code, while_storing.value.status_code, Submission.objects.count()) == (507, 507, 0)
    assert [path for path in on_disk() - before if path.is_file()] == []


@pytest.mark.parametrize("address", [SUBMIT_PAGE, "/c/signs/words/check/"])
def test_form_without_its_token_is_refused(cast, address):
    fields = {"method": "Reader", "files": result_file()}
    assert strict_browser(cast.participant).post(address, fields).status_code == 403
    assert not Submission.objects.exists()


def test_session_cookie_does_not_open_the_api(cast):
    assert browser_of(cast.participant).post(SUBMISSIONS, {"method": "A", "files": result_file()}).status_code == 401
