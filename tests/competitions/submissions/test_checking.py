from django.conf import settings
from django.core.files.base import ContentFile

from competitions.catalog.models import StoredFile
from competitions.submissions import checking
from competitions.submissions.models import Submission
from tests.competitions.cast import api_of, browser_of, result_file
from tests.competitions.submissions.uploads import TASK, broken_file, in_minutes


def check(user, *files):
    return api_of(user).post(f"{TASK}/checks", {"files": list(files)})


def test_check_gives_the_warnings_of_scoring_and_keeps_nothing(cast):
    def partial():
        return ContentFile(b'[{"text_id": "1", "transcription": "Taronga"}]', name="results.json")

    warnings = cast.submit(files=[partial()]).evaluations.get().warnings
    cast.change_phase(total_quota=1)
    stored = StoredFile.objects.count()
    assert len(warnings) == 1
    assert check(cast.participant, partial()).json() == {
        "phase": "test",
        "valid": True,
        "format_checked": True,
        "warnings": warnings,
        "errors": [],
        "decodings": {},
    }
    assert (Submission.objects.count(), StoredFile.objects.count()) == (1, stored)
    assert list(settings.FILE_UPLOAD_TEMP_DIR.iterdir()) == []


def test_page_lists_problems_and_keeps_what_was_typed(cast):
    page = browser_of(cast.participant).post("/c/signs/words/check/", {"files": broken_file(), "method": "Typed"}).text
    assert all(words in page for words in ["would be rejected", "results.json, [0]", 'value="Typed"'])


def test_reader_that_passes_a_cap_is_stopped(cast, settings):
    settings.SCORING_SECONDS = 0
    verdict = check(cast.participant, result_file()).json()
    assert (verdict["valid"], "more time or memory" in verdict["errors"][0]["message"]) == (False, True)


def test_sample_names_cannot_be_probed_by_outsiders_or_before_the_phase_opens(cast):
    assert check(cast.outsider, result_file()).status_code == 403
    cast.change_phase(opens_at=in_minutes(60))
    assert check(cast.participant, result_file()).status_code == 403
    cast.change_phase(opens_at=None)
    cast.task.accepts = "programs"
    cast.task.save()
    assert check(cast.participant, result_file()).status_code == 400


def test_checks_are_limited_for_each_team(cast):
    assert [check(cast.participant).status_code for _ in range(21)] == [400] * 20 + [429]
    assert check(cast.rival).status_code == 400


def test_check_refused_as_busy_is_not_counted(cast, monkeypatch):
    monkeypatch.setattr(checking, "MOST_CHECKS", 1)
    monkeypatch.setattr(checking, "WAIT_SECONDS", 0)
    with checking.RUNNING, checking.RUNNING:
        assert "busy" in check(cast.participant, result_file()).json()["detail"]
        assert "busy" in browser_of(cast.participant).post("/c/signs/words/check/", {"files": result_file()}).text
    assert [check(cast.participant, result_file()).status_code for _ in range(2)] == [200, 429]


def test_refusal_says_what_the_sender_lacks(cast):
    def told(user, action):
        return browser_of(user).post(f"/c/signs/words/{action}/", {"files": result_file()}).context["refusal"].message

    assert told(None, "check").startswith("Sign in")
    assert told(cast.outsider, "check").startswith("Join the competition")
    for status, words in {"pending": "not approved", "declined": "have declined"}.items():
        cast.competition.teams.update(status=status)
        assert words in told(cast.participant, "check") and words in told(cast.participant, "submit")
