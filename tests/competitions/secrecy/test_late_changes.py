"""What changes while an upload is under way, or after a deadline, gains a team nothing."""

import pytest

from competitions.accounts.users import close_account
from competitions.catalog.models import Phase
from competitions.organizing import moderation, schedule
from competitions.participants import teams
from competitions.submissions.models import Submission
from competitions.submissions.refusals import NotAccepted
from competitions.submissions.submitting import Entrant, submit
from tests.competitions.cast import api_of, browser_of, result_file
from tests.competitions.leaderboards.reading import use_split_phase
from tests.competitions.submissions.uploads import in_minutes, upload


def begin_upload(cast):
    """The function that ends an upload which began five minutes ago."""
    entrant = Entrant(cast.participant, cast.competition.teams.get(pk=cast.team.pk), fresh(cast.phase))
    return lambda: submit(entrant, method="Reader", files=[result_file()], started_at=in_minutes(-5))


def fresh(phase):
    return Phase.objects.get(pk=phase.pk)


@pytest.mark.parametrize("has_submitted", [False, True])
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda cast: teams.leave(cast.participant, cast.competition), "You have left"),
        (lambda cast: close_account(cast.participant), "You have left"),
        (lambda cast: moderation.decide(cast.team, "declined", seen=None, actor=cast.organizer), "have declined"),
        (lambda cast: moderation.disqualify(cast.team, reason="Copied", actor=cast.organizer), "Copied"),
    ],
)
def test_upload_is_refused_if_its_sender_lost_the_right_meanwhile(cast, change, reason, has_submitted):
    if has_submitted:
        cast.queue()
    end_upload = begin_upload(cast)
    change(cast)
    with pytest.raises(NotAccepted, match=reason):
        end_upload()
    assert Submission.objects.count() == has_submitted


def test_member_who_left_and_came_back_can_submit(cast):
    cast.queue()
    teams.leave(cast.participant, cast.competition)
    teams.rejoin(cast.participant, cast.competition)
    assert upload(cast.participant).status_code == 201


@pytest.mark.parametrize("secret", ["split", "hidden", "frozen"])
def test_grace_ends_at_the_reveal(cast, secret):
    if secret == "split":
        use_split_phase(cast)
    else:
        cast.change_phase(board=secret, freeze_at=in_minutes(-60) if secret == "frozen" else None)
    cast.change_phase(closes_at=in_minutes(-2))
    in_time, too_late = begin_upload(cast), begin_upload(cast)
    counted = in_time()
    schedule.reveal_now([cast.phase], actor=cast.organizer)

    with pytest.raises(NotAccepted, match="revealed before your upload had ended"):
        too_late()
    assert list(Submission.objects.all()) == [counted]


def test_grace_holds_where_nothing_was_secret(cast):
    cast.change_phase(closes_at=in_minutes(-2), reveal_at=in_minutes(-2))
    assert begin_upload(cast)().status == "queued"


def test_reveal_ends_a_phase_that_has_no_closing_time(cast):
    cast.change_phase(board="hidden", reveal_at=in_minutes(-2))
    assert upload(cast.participant).status_code == 403


def test_organizer_is_told_when_a_reveal_would_cut_the_grace_short(cast):
    desk, overview = browser_of(cast.organizer), f"/admin/catalog/competition/{cast.competition.pk}/control/"
    cast.change_phase(board="hidden", closes_at=in_minutes(-1), reveal_at=in_minutes(13))
    assert "refuses uploads still under way" in desk.get(overview).text
    assert "still under way is refused" in desk.get(f"/admin/catalog/phase/{cast.phase.pk}/reveal/").text
    cast.change_phase(reveal_at=in_minutes(15))
    assert "refuses uploads still under way" not in desk.get(overview).text


def test_waiting_final_cannot_be_withdrawn_once_private_scores_show(cast):
    use_split_phase(cast)
    cast.submit("2356")
    waiting = cast.queue("14")
    cast.change_phase(reveal_at=in_minutes(0))
    assert api_of(cast.participant).post(f"/api/v1/submissions/{waiting.pk}/cancel").status_code == 409
