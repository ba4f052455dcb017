import hashlib
import io
import zipfile

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from competitions.catalog.setups import create_setup
from competitions.jobs.models import Job, Priority
from competitions.organizing.rescoring import adopt
from competitions.submissions.models import Submission
from competitions.submissions.reports import queue_place
from competitions.workers.tasks import work_once
from tests.competitions.cast import WORDS, api_of, drain, make_phase, result_file, truth_file
from tests.competitions.submissions.uploads import SUBMISSIONS, TASK, broken_file, in_minutes, upload


def read(user, submission, tail=""):
    return api_of(user).get(f"/api/v1/submissions/{submission}{tail}")


def test_upload_is_queued_and_then_scored(cast):
    reply = upload(cast.participant, files=result_file("1456"))
    assert (reply.status_code, reply.json()["status"], reply.json()["place_in_queue"]) == (201, "queued", 1)
    drain()
    report = read(cast.participant, reply.json()["id"]).json()
    assert (report["status"], report["warnings"], report["errors"]) == ("scored", [], [])
    # One of three out-of-vocabulary words and all three others are right.
    assert (report["metrics"]["oov_crw"], report["metrics"]["balanced_crw"]) == (33.33, 66.67)


def test_upload_that_was_scored_a_moment_ago_is_not_given_the_place_of_its_rescoring(cast):
    cast.submit()
    adopt(cast.phase, create_setup(cast.phase, truth_files=[truth_file(WORDS | {"1": "Zoo"})]))
    read_while_queued = Submission.objects.get(pk=upload(cast.participant).json()["id"])
    assert queue_place(read_while_queued) == 1
    work_once("scoring")
    assert Submission.objects.get(pk=read_while_queued.pk).status == "scored"
    assert Job.objects.filter(priority=Priority.RESCORING).exists()
    assert queue_place(read_while_queued) is None


def test_rejected_upload_lists_its_problems_with_their_places(cast):
    report = read(cast.participant, cast.submit(files=[broken_file()]).pk).json()
    [problem] = report["errors"]
    assert (report["status"], report["metrics"], problem["file"]) == ("rejected", {}, "results.json")
    assert "[0]" in problem["where"]


@pytest.mark.parametrize(("who", "status"), [(None, 401), ("outsider", 403)])
def test_only_a_team_member_can_submit(cast, who, status):
    reply = upload(who and getattr(cast, who))
    assert (reply.status_code, list(reply.json()), Submission.objects.count()) == (status, ["detail"], 0)


def test_with_several_ranked_phases_open_the_refusal_names_them(cast):
    make_phase(cast.task, "validation")
    reply = upload(cast.participant)
    assert (reply.status_code, reply.json()["detail"]) == (
        400,
        'Several phases are open. Set "phase" to one of: test, validation.',
    )
    assert upload(cast.participant, phase="validation").json()["phase"] == "validation"
    assert upload(cast.participant, query="?phase=test").json()["phase"] == "test"


def test_with_no_phase_named_trial_closed_and_future_phases_are_passed_over(cast):
    make_phase(cast.task, "trial", is_trial=True)
    make_phase(cast.task, "past", closes_at=in_minutes(-1))
    make_phase(cast.task, "future", opens_at=in_minutes(60))
    assert upload(cast.participant).json()["phase"] == "test"


def test_bad_field_is_refused_by_name(cast):
    cases = [
        ({"method": " "}, 422, "method: This field is required."),
        ({"method": "a\x00b"}, 422, "method: This holds an invisible or control character"),
        ({"method": "Anonymous\u202e method"}, 422, "method: This holds an invisible or control character"),
        ({"method": "m" * 101}, 422, "method: Ensure this value has at most 100"),
        ({"description": "d" * 5001}, 422, "description: Ensure"),
        ({"authors": "\x00"}, 422, "authors: Null"),
        ({"paper_url": "javascript:alert(1)"}, 422, "paper_url: Enter a web address"),
        ({"code_url": "ftp://example.org/code"}, 422, "code_url: Enter a web address"),
        ({"code_url": "http://[broken"}, 422, "code_url: Enter a web address"),
        ({"visibility": "secret"}, 422, "allows: public, anonymous, private"),
        ({"phase": "no\x00such"}, 400, "expected one of: test"),
        ({"files": []}, 400, "Choose at least one file"),
        ({"files": "text, not a file"}, 400, "Choose at least one file"),
    ]
    for fields, status, words in cases:
        reply = upload(cast.participant, **fields)
        assert (reply.status_code, words in reply.json()["detail"]) == (status, True), fields
    assert not Submission.objects.exists()


def test_odd_address_gets_a_json_refusal(cast):
    cases = [
        (f"/api/v1/submissions/{10**30}", 404),
        (f"{SUBMISSIONS}?offset={10**30}", 422),
        (f"{SUBMISSIONS}?limit=-1", 422),
        (f"{TASK}/sample?phase=%00", 400),
        ("/api/v1/competitions/si%00gns/methods", 400),
        ("/api/v1/no/such/route", 404),
    ]
    for address, status in cases:
        reply = api_of(cast.participant).get(address)
        assert (reply.status_code, type(reply.json()["detail"])) == (status, str), address


@pytest.mark.parametrize("name", ['résultats 終 "b;<c>.json', "x" * 400])
def test_oddly_named_file_is_scored_and_comes_back_unchanged(cast, name):
    content = result_file().read()
    body = b'--B\r\nContent-Disposition: form-data; name="method"\r\n\r\nReader\r\n--B\r\n'
    escaped = name.replace('"', '\\"')
    body += f'Content-Disposition: form-data; name="files"; filename="{escaped}"\r\n\r\n'.encode()
    reply = api_of(cast.participant).generic(
        "POST", SUBMISSIONS, body + content + b"\r\n--B--\r\n", "multipart/form-data; boundary=B"
    )
    drain()
    assert read(cast.participant, reply.json()["id"]).json()["status"] == "scored"
    download = read(cast.participant, reply.json()["id"], "/files")
    assert (download.getvalue(), download["Content-Type"]) == (content, "application/octet-stream")


def test_several_files_come_back_as_a_zip_even_under_one_name(cast):
    files = [ContentFile(b"1", name="a.json"), ContentFile(b"2", name="a.json"), ContentFile(b"3", name="b.json")]
    archive = zipfile.ZipFile(io.BytesIO(read(cast.participant, cast.queue(files=files).pk, "/files").getvalue()))
    assert {name: archive.read(name) for name in archive.namelist()} == {
        "1/a.json": b"1",
        "2/a.json": b"2",
        "b.json": b"3",
    }


def test_receipt_carries_the_files_own_hash(cast):
    receipt = read(cast.participant, cast.queue().pk, "/receipt").getvalue()
    assert f'"sha256": "{hashlib.sha256(result_file().read()).hexdigest()}"'.encode() in receipt


def test_rival_can_do_nothing_with_a_public_entry(cast):
    address, rival = f"/api/v1/submissions/{cast.submit().pk}", api_of(cast.rival)
    calls = [("GET", "files"), ("GET", "receipt"), ("POST", "cancel"), ("PUT", "final"), ("DELETE", "final")]
    assert [rival.generic(verb, f"{address}/{tail}").status_code for verb, tail in calls] == [404] * 5


def test_list_holds_the_teams_own_entries_in_a_fixed_number_of_queries(cast):
    def listed():
        client = api_of(cast.participant)
        with CaptureQueriesContext(connection) as queries:
            return client.get(SUBMISSIONS).json(), len(queries)

    cast.submit(by=cast.rival)
    cast.submit("456", method="First")
    _, queries_for_one = listed()
    for name in ("Second", "Third"):
        cast.submit(method=name)
    page, queries_for_three = listed()
    assert [(item["method"]["name"], item["metrics"]["oov_crw"]) for item in page["items"]] == [
        ("Third", 100),
        ("Second", 100),
        ("First", 0),
    ]
    assert (page["count"], queries_for_three) == (3, queries_for_one)


def test_description_of_the_api_covers_the_upload_and_its_refusals(cast):
    paths = api_of(None).get("/api/v1/openapi.json").json()["paths"]
    operation = paths["/api/v1/competitions/{competition}/tasks/{task}/submissions"]["post"]
    assert operation["requestBody"]["content"]["multipart/form-data"]["schema"]["required"] == ["files", "method"]
    assert {"201", "403", "413", "429", "507"} <= set(operation["responses"])


def test_unknown_address_with_a_line_break_is_refused_in_json(cast):
    reply = api_of(cast.participant).put("/api/v1/submissions/%0A1/final")
    assert (reply.status_code, list(reply.json())) == (404, ["detail"])
