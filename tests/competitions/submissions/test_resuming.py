"""Resumable uploads, as a tus client sends them. Blocks are of 1,000 bytes here."""

import hashlib
import io
import random
import shutil
from base64 import b64encode
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.db.models import F
from django.test import Client

from competitions import checksums
from competitions.catalog import disk_storage
from competitions.catalog.models import Download, Phase, Task, Upload
from competitions.catalog.storage import stored_chunks, storing
from competitions.jobs.models import PendingFile
from competitions.submissions import resuming
from competitions.submissions.models import Submission
from competitions.submissions.refusals import NotAccepted, refusing_when_full
from competitions.workers.scheduler import run_housekeeping
from tests.competitions.cast import api_of, browser_of, drain, result_file
from tests.competitions.submissions.programs.closed import CLASSIFY, add_closed_task
from tests.competitions.submissions.uploads import in_minutes
from tests.evaluation.programs.building import zipped

BLOCK = 1000
MEGABYTE = 2**20
TUS = {"Tus-Resumable": "1.0.0"}
CLOSED, WORDS = (f"/api/v1/competitions/signs/tasks/{task}" for task in ("closed", "words"))
PROGRAM = zipped({"run.sh": CLASSIFY, "model.bin": random.Random(0).randbytes(3200)})


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(checksums, "BLOCK_BYTES", BLOCK)


@pytest.fixture
def api(cast):
    add_closed_task(cast.competition)
    return api_of(cast.participant)


def checksum_of(content, block=BLOCK):
    checksum = b""
    for start in range(0, len(content), block):
        checksum = hashlib.sha256(checksum + content[start : start + block]).hexdigest().encode()
    return checksum.decode()


def announcing(size, name="model.zip", checksum=""):
    values = {"filename": name, "checksum": checksum}
    metadata = ",".join(f"{key} {b64encode(value.encode()).decode()}" for key, value in values.items())
    return TUS | {"Upload-Length": str(size), "Upload-Metadata": metadata}


def start(client, content=PROGRAM, *, at=f"{CLOSED}/uploads?phase=test", **stated):
    stated = {"size": len(content), "checksum": checksum_of(content, checksums.BLOCK_BYTES)} | stated
    return client.post(at, headers=announcing(**stated))


def patch(client, address, offset, content, **environ):
    headers = TUS | {"Upload-Offset": str(offset)}
    return client.patch(address, content, "application/offset+octet-stream", headers=headers, **environ)


def offset_of(client, address):
    return int(client.head(address, headers=TUS)["Upload-Offset"])


def sent(client, content=PROGRAM, **options):
    address = start(client, content, **options)["Location"]
    assert patch(client, address, 0, content).status_code == 204
    return address


def submit(client, address, task=CLOSED, **fields):
    return client.post(f"{task}/submissions?upload={address.split('/')[-1]}", {"method": "Large", **fields})


def on_disk():
    return Path(default_storage.path(Upload.objects.latest("pk").location))


class CutStream(io.BytesIO):
    def read(self, size=-1):
        if piece := super().read(size):
            return piece
        raise ConnectionError


def test_a_cut_loses_only_the_unfinished_block_and_the_file_is_stored_where_it_arrived(api):
    address = start(api)["Location"]
    cut = patch(api, address, 0, PROGRAM, **{"wsgi.input": CutStream(PROGRAM[:2500])})
    assert (cut.status_code, offset_of(api, address)) == (400, 2000)
    assert submit(api, address).json()["detail"] == f"Only 2,000 of the upload's {len(PROGRAM):,} bytes are in."
    assert start(api)["Location"] == address
    assert patch(api, address, 2000, PROGRAM[2000:])["Upload-Offset"] == str(len(PROGRAM))
    arrived = on_disk()

    assert submit(api, address).status_code == 201
    file = Submission.objects.get().files.get()
    assert (file.name, file.sha256) == ("model.zip", hashlib.sha256(PROGRAM).hexdigest())
    assert submit(api, address).status_code == api.delete(address, headers=TUS).status_code == 404
    run_housekeeping()
    assert (default_storage.path(file.location), arrived.read_bytes()) == (str(arrived), PROGRAM)
    assert not Upload.objects.exists()
    rest = api.get(f"/api/v1/submissions/{Submission.objects.get().pk}/files", headers={"Range": "bytes=3000-"})
    assert (rest.status_code, rest.getvalue()) == (206, PROGRAM[3000:])


def test_results_are_scored_and_kept_compressed(cast, api):
    content = result_file().read() + b" " * 5000
    address = sent(api, content, at=f"{WORDS}/uploads", name="results.json")
    arrived = on_disk()
    entry = submit(api, address, WORDS).json()["id"]
    drain()
    run_housekeeping()
    assert api.get(f"/api/v1/submissions/{entry}").json()["metrics"]["balanced_crw"] == 100
    file = Submission.objects.get().files.get()
    assert (file.location[-4:], b"".join(stored_chunks(file)), arrived.exists()) == (".zst", content, False)


@pytest.mark.parametrize("content", [PROGRAM, b" " * 5000], ids=["in place", "compressed"])
def test_two_requests_cannot_both_store_one_upload(api, content):
    sent(api, content)
    with resuming.finished_file(Upload.objects.get()) as file:
        with storing([file]) as [kept]:
            pass
        with pytest.raises(NotAccepted, match="submitted already"), refusing_when_full(), storing([file]):
            pass
    run_housekeeping()
    assert b"".join(stored_chunks(kept)) == content


def test_a_refused_form_keeps_the_upload(api):
    address = sent(api)
    assert submit(api, address, paper_url="no address").status_code == 422
    assert submit(api, address, files=result_file()).status_code == 400
    assert submit(api, address).status_code == 201


def test_a_changed_file_of_the_same_name_and_size_is_never_mixed_with_the_old(api):
    changed = PROGRAM[:1500] + b"?" + PROGRAM[1501:]
    address = start(api)["Location"]
    arrived = on_disk()
    patch(api, address, 0, PROGRAM[:1000])
    assert start(api, changed)["Location"] != address
    assert "The file changed" in patch(api, address, 1000, changed[1000:]).json()["detail"]
    assert (submit(api, address).status_code, arrived.exists()) == (404, False)


def test_uploads_leave_room_on_the_disk_however_many_began_while_there_was_some(api, monkeypatch):
    address = start(api)["Location"]
    monkeypatch.setattr(disk_storage, "RESERVED_MEGABYTES", shutil.disk_usage(on_disk()).total // MEGABYTE)
    assert (patch(api, address, 0, PROGRAM).status_code, start(api, name="other.zip").status_code) == (507, 507)
    monkeypatch.setattr(disk_storage, "RESERVED_MEGABYTES", 0)
    assert patch(api, address, 0, PROGRAM).status_code == 204


def test_a_request_that_comes_late_writes_nothing(api):
    address = start(api)["Location"]
    late = Upload.objects.get()
    patch(api, address, 0, PROGRAM)
    with pytest.raises(NotAccepted, match="Another request"):
        resuming.append(late, io.BytesIO(b"?" * BLOCK), BLOCK)
    assert on_disk().read_bytes() == PROGRAM


@pytest.mark.parametrize(
    ("offset", "size", "status"), [(1000, 1000, 409), (0, 1500, 400), (0, 9000, 413), ("x", 1, 400)]
)
def test_bytes_that_do_not_fit_are_refused(api, offset, size, status):
    address = start(api)["Location"]
    assert (patch(api, address, offset, bytes(size)).status_code, offset_of(api, address)) == (status, 0)


@pytest.mark.parametrize("fault", [{"size": 0}, {"size": -1}, {"name": ""}, {"name": "a/.."}, {"checksum": "abc"}])
def test_a_faulty_start_is_refused(api, fault):
    assert (start(api, **fault).status_code, Upload.objects.count()) == (400, 0)


def test_the_protocols_headers_are_required(api):
    address = start(api)["Location"]
    assert (api.head(address).status_code, api.head(address)["Tus-Version"]) == (412, "1.0.0")
    assert api.patch(address, PROGRAM, "text/plain", headers=TUS | {"Upload-Offset": "0"}).status_code == 415


def test_what_would_be_refused_is_refused_before_a_byte_is_sent(cast, api, settings):
    def refusal(client=api, **options):
        return start(client, **options).json()["detail"]

    assert refusal(size=20_481 * MEGABYTE) == "The upload is 20,481.0 MB; the limit is 20,480 MB."
    assert refusal(size=513 * MEGABYTE, at=f"{WORDS}/uploads?kind=program").endswith("the limit is 512 MB.")
    Task.objects.update(accepts="both")
    assert refusal(size=513 * MEGABYTE).endswith("the limit is 512 MB.")
    settings.PROGRAM_CEILINGS = settings.PROGRAM_CEILINGS | {"upload_megabytes": 600}
    assert refusal(size=601 * MEGABYTE, at=f"{CLOSED}/uploads?kind=program").endswith("the limit is 600 MB.")
    assert refusal(api_of(cast.outsider)) == "Join the competition before you submit."
    Phase.objects.update(total_quota=0)
    assert refusal() == "Your team has used its quota for this phase."
    Phase.objects.update(opens_at=in_minutes(-60), closes_at=in_minutes(-1))
    assert "closed at" in refusal()
    assert not Upload.objects.exists()


@pytest.mark.parametrize(
    ("minutes_late", "stated", "status"), [(5, {}, 201), (16, {}, 403), (5, {"checksum": ""}, 403)]
)
def test_only_content_that_was_fixed_before_the_deadline_has_the_grace(api, minutes_late, stated, status):
    address = start(api, **stated)["Location"]
    Upload.objects.update(started_at=in_minutes(-30))
    Phase.objects.update(opens_at=in_minutes(-60), closes_at=in_minutes(-minutes_late))
    assert start(api, PROGRAM + b"later work").status_code == 403
    assert start(api, **stated).status_code == status
    patch(api, address, 0, PROGRAM)
    assert submit(api, address, phase="test").status_code == status


def test_an_upload_serves_only_its_sender_and_its_task(cast, api):
    address, rival = sent(api), api_of(cast.rival)
    replies = [rival.head(address, headers=TUS), rival.delete(address, headers=TUS), patch(rival, address, 0, b"x")]
    replies += [submit(rival, address), submit(api, address, WORDS)]
    assert [reply.status_code for reply in replies] == [404] * 5
    assert start(rival)["Location"] != address


def test_a_page_needs_its_csrf_token(cast, api):
    address = start(browser_of(cast.participant), at="/c/signs/closed/uploads/")["Location"]
    strict = Client(SERVER_NAME="localhost", enforce_csrf_checks=True)
    strict.force_login(cast.participant)
    assert patch(strict, address, 0, PROGRAM).status_code == 403
    assert patch(browser_of(cast.participant), address, 0, PROGRAM).status_code == 204


def test_a_person_holds_only_so_much_and_idle_uploads_make_way(api, settings):
    settings.PROGRAM_CEILINGS = settings.PROGRAM_CEILINGS | {"upload_megabytes": 1}
    first, second = (start(api, name=name, size=MEGABYTE)["Location"] for name in "ab")
    assert start(api).status_code == 429
    PendingFile.objects.update(created_at=in_minutes(-6))
    patch(api, first, 0, bytes(BLOCK))
    assert start(api).status_code == 201
    assert [api.head(address, headers=TUS).status_code for address in (first, second)] == [200, 404]


def test_an_upload_goes_a_day_after_its_last_block(api):
    address = start(api)["Location"]
    arrived = on_disk()

    def after_hours(hours):
        PendingFile.objects.update(created_at=F("created_at") - timedelta(hours=hours))
        run_housekeeping()
        return api.head(address, headers=TUS).status_code, arrived.exists()

    assert after_hours(23) == (200, True)
    patch(api, address, 0, PROGRAM[:BLOCK])
    assert after_hours(23) == (200, True)
    assert after_hours(2) == (404, False)


def test_any_form_of_the_admin_takes_an_upload_in_place_of_its_file(cast):
    organizer, form = browser_of(cast.organizer), f"/admin/catalog/download/add/?competition={cast.competition.pk}"
    assert start(browser_of(cast.participant), at="/uploads/").status_code == 403
    key = sent(organizer, at="/uploads/").split("/")[-1]
    shown = {field.name: field.value() for field in organizer.get(form).context["form"] if field.value() is not None}
    fields = shown | {"title": "Model", "upload.upload": key}
    assert organizer.post(form, fields).status_code == 302
    assert b"".join(stored_chunks(Download.objects.get().file)) == PROGRAM
    assert "Send the file again" in organizer.post(form, fields, follow=True).text


def test_a_program_is_bound_by_its_own_sizes_and_not_by_those_of_results(api, monkeypatch):
    monkeypatch.setattr(checksums, "BLOCK_BYTES", MEGABYTE)
    Task.objects.update(limits={"upload_megabytes": 1, "unpacked_megabytes": 1}, program_caps={"unpacked_megabytes": 2})
    address = sent(api, zipped({"run.sh": CLASSIFY, "model.bin": bytes(3 * MEGABYTE)}))
    assert "unpacks to 3.0 MB or more; the limit is 2 MB" in submit(api, address).json()["detail"]
    Task.objects.update(program_caps={})
    assert submit(api, address).status_code == 201
