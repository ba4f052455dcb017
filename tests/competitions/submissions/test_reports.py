"""What each viewer learns of a submission, from its page and from the API together."""

import pytest
from django.core.files.base import ContentFile

from competitions.submissions.models import Evaluation, ProgramRun, Submission
from tests.competitions.cast import api_of, browser_of, make_phase
from tests.competitions.submissions.uploads import SUBMISSIONS, SUBMIT_PAGE, in_minutes, split_phase

# One right of three out-of-vocabulary words.
SCORE = "33.33"


def seen(user, submission):
    """The page's and the API's text, or None where both answer 404."""
    replies = [
        browser_of(user).get(f"/submissions/{submission.pk}/"),
        api_of(user).get(f"/api/v1/submissions/{submission.pk}"),
    ]
    [status] = {reply.status_code for reply in replies}
    assert status in (200, 404)
    return [reply.text for reply in replies] if status == 200 else None


def shown(texts, words):
    """Which of the words the page and the API show. They must agree."""
    page, api = ([word for word in words if word in text] for text in texts)
    assert page == api
    return page


def test_stranger_sees_a_public_method_and_nothing_of_its_upload(cast):
    partial = ContentFile(b'[{"text_id": "1", "transcription": "Taronga"}]', name="my-own-run.json")
    submission = cast.submit(files=[partial], description="Two layers", authors="A group")
    [warning] = submission.evaluations.get().warnings
    public = [SCORE, "Reader", "Home team", "Two layers", "A group"]
    private = ["my-own-run", submission.digest, warning[:8]]
    assert shown(seen(None, submission), [*public, *private, "participant"]) == public
    assert shown(seen(cast.participant, submission), [*public, *private]) == public + private


def test_anonymous_method_shows_a_rival_its_scores_alone(cast):
    submission = cast.submit("1", visibility="anonymous", description="Two layers", code_url="https://example.org/net")
    assert shown(seen(cast.rival, submission), [SCORE, "Reader", "Home team", "Two layers", "/net"]) == [SCORE]


def test_entry_that_no_board_lists_is_not_found(cast):
    trial = make_phase(cast.task, "trial", is_trial=True)
    unlisted = [cast.submit(method="Quiet", visibility="private"), cast.submit(phase=trial), cast.queue()]
    assert [seen(cast.rival, submission) for submission in unlisted] == [None] * 3
    assert browser_of(cast.rival).get(f"/submissions/{unlisted[-1].pk}/progress/").status_code == 404


@pytest.mark.parametrize("board", ["hidden", "frozen"])
def test_hidden_score_is_kept_from_its_own_team_until_the_reveal(cast, board):
    cast.change_phase(board=board, freeze_at=in_minutes(-5), reveal_at=in_minutes(5))
    submission = cast.submit("1")
    assert shown(seen(cast.participant, submission), [SCORE, "sees its scores"]) == ["sees its scores"]
    lists = browser_of(cast.participant).get(SUBMIT_PAGE).text + api_of(cast.participant).get(SUBMISSIONS).text
    assert ("16.67" in lists, seen(cast.rival, submission)) == (False, None)
    cast.change_phase(reveal_at=in_minutes(-1))
    assert shown(seen(cast.rival, submission), [SCORE]) == [SCORE]


def test_private_split_appears_at_the_reveal(cast):
    phase = split_phase(cast)
    submission = cast.submit("13", phase=phase)

    def recall():
        report = api_of(cast.participant).get(f"/api/v1/submissions/{submission.pk}").json()
        return report["metrics"]["oov_crw"], report["private_metrics"].get("oov_crw")

    assert (recall(), "100.00" in seen(cast.participant, submission)[0]) == ((50, None), False)
    phase.reveal_at = in_minutes(-1)
    phase.save()
    assert (recall(), "100.00" in seen(cast.participant, submission)[0]) == ((50, 100), True)


def test_only_an_organizer_gets_exact_digits(cast):
    submission = cast.submit("1")
    assert ["33.3333" in seen(user, submission)[1] for user in (cast.participant, cast.organizer)] == [False, True]


def test_findings_of_a_closed_run_are_for_organizers_alone(cast):
    submission = cast.submit()
    Submission.objects.update(is_program=True, status="rejected")
    ProgramRun.objects.create(submission=submission, cause="finished", has_output=True)
    errors = [{"file": "", "where": "", "message": "LEAK-2"}]
    Evaluation.objects.update(status="rejected", warnings=["LEAK-1"], errors=errors)
    assert shown(seen(cast.participant, submission), ["LEAK-1", "LEAK-2"]) == []
    assert shown(seen(cast.organizer, submission), ["LEAK-1", "LEAK-2"]) == ["LEAK-1", "LEAK-2"]


def test_users_text_stays_text(cast):
    attack = "<script>alert(1)</script>"
    submission = cast.submit(method=attack, description=f"{attack} [x](javascript:alert(1))", authors=attack)
    for page in (seen(None, submission)[0], browser_of(cast.participant).get(SUBMIT_PAGE).text):
        assert ("<script>alert" in page, 'href="javascript' in page, "&lt;script&gt;" in page) == (False, False, True)
