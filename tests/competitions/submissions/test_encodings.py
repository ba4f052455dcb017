"""A sender states the encoding of files that are not UTF-8, and a refusal helps to find it."""

import json

import pytest
from django.core.files.base import ContentFile

from competitions.submissions.models import Submission
from tests.competitions.cast import api_of, browser_of, drain, make_phase, truth_file
from tests.competitions.submissions.uploads import SUBMIT_PAGE, TASK, in_minutes, upload

WORDS = {"1": "北京", "2": "上海", "4": "公园", "5": "gate"}


def saved_as(encoding):
    rows = [{"text_id": key, "transcription": text} for key, text in WORDS.items()]
    return ContentFile(json.dumps(rows, ensure_ascii=False).encode(encoding), name="results.json")


@pytest.fixture(autouse=True)
def chinese_words(cast):
    cast.phase.delete()
    cast.task.options = {"alphabet": ""}
    cast.task.save()
    cast.phase = make_phase(cast.task, truth=[truth_file(WORDS)])


def outcome(cast, submission):
    drain()
    return api_of(cast.participant).get(f"/api/v1/submissions/{submission}").json()


def sent(cast, **fields):
    return outcome(cast, upload(cast.participant, files=saved_as("gbk"), **fields).json()["id"])


def send_again(user, submission):
    return browser_of(user).post(f"/submissions/{submission}/again/", {"encoding": "gbk"}, follow=True)


def left_today(cast):
    return api_of(cast.participant).get(f"{TASK}/quota").json()[0]["left_today"]


@pytest.mark.parametrize("name", ["gbk", "GB18030", " cp936 "])
def test_a_stated_encoding_gives_the_score_of_a_clean_file(cast, name):
    assert sent(cast, encoding=name)["metrics"]["balanced_crw"] == 100


def test_the_form_takes_an_encoding(cast):
    browser_of(cast.participant).post(SUBMIT_PAGE, {"method": "Reader", "files": saved_as("gbk"), "encoding": "gbk"})
    assert outcome(cast, Submission.objects.get().pk)["metrics"]["balanced_crw"] == 100


def test_an_unstated_encoding_is_rejected_free_of_quota_with_the_line_under_the_usual_ones(cast):
    report = sent(cast)
    assert (report["status"], left_today(cast)) == ("rejected", 3)
    assert [set(problem) for problem in report["errors"]] == [{"file", "where", "message"}]
    assert "北京" in report["decodings"]["gbk"]
    assert "北京" not in report["decodings"]["windows-1252"]


@pytest.mark.parametrize("route", ["submissions", "checks"])
def test_a_name_that_is_no_encoding_is_refused(cast, route):
    fields = {"method": "Reader", "files": saved_as("gbk"), "encoding": "rot13"}
    reply = api_of(cast.participant).post(f"{TASK}/{route}", fields)
    assert (reply.status_code, Submission.objects.count()) == (422, 0)
    assert reply.json()["detail"].startswith('encoding: "rot13" is not a text encoding')


def test_a_check_shows_the_line_and_takes_an_encoding(cast):
    def check(**fields):
        return api_of(cast.participant).post(f"{TASK}/checks", {"files": saved_as("gbk"), **fields}).json()

    assert "北京" in check()["decodings"]["gbk"]
    no_findings = {"warnings": [], "errors": [], "decodings": {}}
    assert check(encoding="gbk") == {"phase": "test", "valid": True, "format_checked": True, **no_findings}


def test_sending_again_twice_makes_one_entry_of_the_same_method(cast):
    rejected = sent(cast, visibility="anonymous")["id"]
    landed = [send_again(cast.participant, rejected).redirect_chain for _ in range(2)]
    again = Submission.objects.exclude(pk=rejected).get()
    assert landed == [[(again.get_absolute_url(), 302)]] * 2
    report = outcome(cast, again.pk)
    assert (report["metrics"]["balanced_crw"], left_today(cast)) == (100, 2)
    assert (report["method"]["name"], report["method"]["visibility"]) == ("Reader", "anonymous")
    assert outcome(cast, rejected)["status"] == "rejected"


def test_sending_again_obeys_the_deadline(cast):
    rejected = sent(cast)["id"]
    cast.change_phase(closes_at=in_minutes(-1))
    assert "closed at" in send_again(cast.participant, rejected).text
    assert Submission.objects.count() == 1


def test_only_its_team_sends_an_upload_again_and_only_a_rejected_one(cast):
    rejected = sent(cast)["id"]
    assert [send_again(user, rejected).status_code for user in (cast.rival, cast.organizer, None)] == [404] * 3
    scored = outcome(cast, upload(cast.participant, files=saved_as("utf-8")).json()["id"])["id"]
    assert "Only result files that were rejected" in send_again(cast.participant, scored).text
    assert Submission.objects.count() == 2
