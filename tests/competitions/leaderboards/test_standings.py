import pytest

from benchmarks.inputs.entries import fill_phase
from competitions.catalog.models import Phase
from competitions.catalog.setups import create_setup
from competitions.leaderboards.boards import Board
from competitions.leaderboards.models import Score
from competitions.organizing.rescoring import adopt
from competitions.participants.access import BoardVisibility
from competitions.submissions.models import Submission
from tests.competitions.cast import WORDS, api_of, drain, make_phase, truth_file
from tests.competitions.leaderboards.reading import API, hours, items, ranks, use_split_phase


def change(instance, **fields):
    for name, value in fields.items():
        setattr(instance, name, value)
    instance.save()


def test_each_ranking_lists_each_methods_own_best_entry(cast):
    balanced, daring = cast.submit("1456"), cast.submit("12")
    cast.submit("4", by=cast.rival, method="Rival")

    assert ranks() == [(1, "Reader"), (2, "Rival")]
    assert items()[0]["submission"] == balanced.pk
    assert items(ranking="oov_crw")[0]["submission"] == daring.pk


def test_equal_scores_share_a_rank_with_the_earlier_entry_first(cast):
    for method, right in [("Zeta", "14"), ("Last", "1"), ("Alpha", "25"), ("First", "1245")]:
        cast.submit(right, method=method)

    assert ranks() == [(1, "First"), (2, "Zeta"), (2, "Alpha"), (4, "Last")]
    assert ranks(offset=2, limit=1) == [(2, "Alpha")]
    assert api_of(None).get(API, {"offset": 10**30}).json()["count"] == 4


def test_a_method_that_holds_all_the_best_scores_leaves_room_for_the_others(cast):
    fill_phase(cast.phase, 300, entries_per_method=300)
    cast.submit("", by=cast.rival, method="Last")

    assert ranks() == [(1, "Generated method 1"), (2, "Last")]


def test_an_entrys_time_is_given_in_utc_with_or_without_a_fraction_of_a_second(cast):
    for method, moment in {"Whole": "2022-07-20T23:59:59Z", "Fraction": "2022-07-21T00:00:00.250000Z"}.items():
        Submission.objects.filter(pk=cast.submit(method=method).pk).update(received_at=moment)

    assert [item["submitted_at"] for item in items()] == ["2022-07-20T23:59:59Z", "2022-07-21T00:00:00.250000Z"]


def test_only_organizers_get_exact_digits(cast):
    cast.submit("1")

    assert items(cast.participant)[0]["metrics"]["oov_crw"] == 33.33
    assert items(cast.organizer)[0]["metrics"]["oov_crw"] == pytest.approx(100 / 3, abs=1e-12)


def test_private_and_disqualified_entries_take_no_rank(cast):
    cast.submit("123456", method="Secret", visibility="private")
    cheat = cast.submit("12345", method="Cheat")
    cast.submit("1", method="Honest")
    assert ranks() == [(1, "Cheat"), (2, "Honest")]

    change(cheat, disqualification="Trained on the test set")
    assert ranks() == [(1, "Honest")]


def test_an_anonymous_lead_does_not_take_its_teams_name_off_a_board_of_teams(cast):
    change(cast.task, board_rows="team")
    cast.submit("1", method="Weak")
    cast.submit("12", method="Named")
    cast.submit("123", method="Masked", visibility="anonymous", paper_url="https://example.org/paper")

    assert ranks() == [(1, "Anonymous method"), (2, "Named")]
    assert (items()[0]["team"], items()[0]["paper_url"]) == ("Anonymous", "")
    assert ranks(cast.organizer) == [(1, "Masked"), (2, "Named")]


def test_the_private_board_counts_picks_or_else_the_best_public_entry(cast):
    use_split_phase(cast)
    cast.submit("14", method="Best in public")
    cast.submit("2356", method="Best in private")
    cast.submit("142", by=cast.rival, method="Not picked")
    change(cast.submit("25", by=cast.rival, method="Picked"), is_final=True)
    assert api_of(cast.participant).get(API, {"subset": "private"}).status_code == 404

    cast.change_phase(reveal_at=hours(-1))
    assert ranks() == [(1, "Picked"), (2, "Best in public")]
    assert len(ranks(subset="public")) == 4


def test_hiding_a_pick_does_not_bring_another_entry_onto_the_private_board(cast):
    use_split_phase(cast)
    cast.submit("142356", method="Not picked")
    pick = cast.submit("2", method="Picked")
    change(pick, is_final=True)
    cast.change_phase(reveal_at=hours(-1))

    change(pick.method, visibility="private")
    assert ranks() == []


def test_baselines_are_each_listed(cast):
    use_split_phase(cast)
    change(cast.task, board_rows="team")
    change(cast.rival_team, is_baseline=True)
    cast.submit("12", by=cast.rival, method="Small")
    cast.submit("1425", by=cast.rival, method="Large")
    cast.change_phase(reveal_at=hours(-1))

    assert ranks() == ranks(subset="public") == [(1, "Large"), (2, "Small")]


def test_a_post_competition_board_adds_its_entries_to_the_original_finals(cast):
    use_split_phase(cast)
    cast.submit("142")
    cast.submit("2356", method="Not final")
    cast.change_phase(reveal_at=hours(-1))
    later = make_phase(cast.task, "later", continues=cast.phase)
    cast.submit("235", phase=later)
    cast.submit("1425", phase=later, method="New")

    listed = [(item["method"], item["original"]) for item in items(phase="later")]
    assert listed == [("Reader", False), ("New", False), ("Reader", True)]
    assert ranks(phase="final") == [(1, "Reader")]


def test_a_frozen_board_leaves_out_later_entries_and_a_hidden_one_is_not_found(cast):
    cast.submit("1", method="Early")
    cast.change_phase(board="frozen", freeze_at=hours(0))
    cast.submit("123", method="Late")
    assert ranks(cast.participant) == [(1, "Early")]
    assert ranks(cast.organizer) == [(1, "Late"), (2, "Early")]

    cast.change_phase(board="hidden")
    assert api_of(cast.participant).get(API).status_code == 404


def test_a_rescored_board_can_be_ranked_before_the_switch(cast):
    cast.submit("12", method="Lucky")
    cast.submit("4", method="Wronged")
    adopt(cast.phase, create_setup(cast.phase, truth_files=[truth_file(WORDS | {"1": "x", "2": "x"})]))
    drain()

    phase = Phase.objects.get(pk=cast.phase.pk)
    rescored = Board(
        phase, phase.next_setup, BoardVisibility("public"), phase.next_setup.rankings[0]
    ).standings.places()
    names = dict(Score.objects.values_list("pk", "submission__method__name"))
    assert [(rank, names[score_id]) for score_id, rank in rescored] == [(1, "Wronged"), (2, "Lucky")]
    assert ranks() == [(1, "Lucky"), (2, "Wronged")]


@pytest.mark.parametrize("query", [{"ranking": "iv_ed"}, {"phase": "none"}, {"subset": "private"}])
def test_a_board_that_does_not_exist_is_not_found(cast, query):
    assert api_of(cast.organizer).get(API, query).status_code == 404
