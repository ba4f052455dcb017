"""Which entries the private split ranks. Words 1 and 4 are public; 2, 3, 5 and 6 are private."""

import csv
import io
from importlib import import_module
from zipfile import ZipFile

import pytest
from django.apps import apps

from benchmarks.inputs.entries import fill_phase
from competitions.catalog.models import Phase
from competitions.catalog.setups import Split, create_setup
from competitions.leaderboards.boards import Board
from competitions.organizing import moderation, schedule
from competitions.organizing.archive import archive_chunks
from competitions.organizing.rescoring import adopt, switch
from competitions.participants.access import BoardVisibility
from competitions.submissions import finals
from competitions.submissions.finals import record_all_finals
from competitions.submissions.models import Evaluation, Final, Method, Submission
from competitions.submissions.submitting import Entrant, submit
from competitions.workers.scheduler import run_housekeeping
from tests.competitions.cast import WORDS, api_of, browser_of, drain, result_file, truth_file
from tests.competitions.leaderboards.reading import hours, items, ranks, use_split_phase
from tests.competitions.organizing.admin.desk import Desk
from tests.competitions.submissions.uploads import broken_file, in_minutes


@pytest.fixture(autouse=True)
def split(cast):
    use_split_phase(cast)


@pytest.fixture(params=[record_all_finals, lambda: None], ids=["scheduler up", "scheduler down"])
def scheduler(request):
    return request.param


def show(cast, entry, visibility):
    address = f"/api/v1/competitions/signs/methods/{entry.method_id}"
    return api_of(cast.participant).patch(address, {"visibility": visibility}, "application/json")


def pick(cast, entry, verb="PUT"):
    return api_of(cast.participant).generic(verb, f"/api/v1/submissions/{entry.pk}/final")


def change_phase(cast, **fields):
    cast.phase = Phase.objects.get(pk=cast.phase.pk)
    cast.change_phase(**fields)


def close(cast, minutes_ago=20):
    change_phase(cast, closes_at=in_minutes(-minutes_ago))


def reveal(cast):
    schedule.reveal_now([Phase.objects.get(pk=cast.phase.pk)], actor=cast.organizer)


def private_board(cast, **query):
    return [item["submission"] for item in items(cast.organizer, subset="private", **query)]


def counts_as_final(cast):
    listed = api_of(cast.participant).get("/api/v1/competitions/signs/tasks/words/submissions").json()["items"]
    return [item["counts_as_final"] for item in reversed(listed)]


def rescore(cast, words):
    """Begins it, and returns the phase."""
    phase = Phase.objects.get(pk=cast.phase.pk)
    split = Split(private_list=phase.setup.private_list)
    adopt(phase, create_setup(phase, truth_files=[truth_file(WORDS | words)], split=split))
    drain()
    return Phase.objects.get(pk=phase.pk)


def test_team_with_no_pick_has_one_final_its_best_named_entry(cast, scheduler):
    cast.submit("14", method="Masked", visibility="anonymous")
    cast.submit("2356", method="Weak")
    named = cast.submit("1", method="Named")
    close(cast)
    scheduler()
    assert private_board(cast) == [named.pk]


def test_best_anonymous_entry_counts_where_none_is_named_and_can_add_its_name(cast, scheduler):
    cast.submit("14", method="Secret", visibility="private")
    winner = cast.submit("1", method="Masked", visibility="anonymous")
    other = cast.submit("2356", method="Other", visibility="anonymous")
    reveal(cast)
    scheduler()

    assert (show(cast, other, "public").status_code, ranks()) == (200, [(1, "Anonymous method")])
    assert (show(cast, winner, "public").status_code, ranks()) == (200, [(1, "Masked")])
    assert (show(cast, winner, "anonymous").status_code, private_board(cast)) == (200, [winner.pk])


def test_one_entry_stands_under_every_ranking_chosen_by_the_tasks_first(cast):
    in_vocabulary, out_of_it = cast.submit("4", method="IV"), cast.submit("1", method="OOV")
    assert private_board(cast) == private_board(cast, ranking="oov_crw") == [in_vocabulary.pk]

    cast.task.rankings = ["oov_crw", "balanced_crw"]
    cast.task.save()
    assert private_board(cast) == private_board(cast, ranking="balanced_crw") == [out_of_it.pk]


def test_entry_that_is_not_in_the_first_ranking_stands_only_if_no_other_does(cast):
    partial = cast.submit("14", method="Partial")
    partial.scores.filter(ranking="balanced_crw").delete()
    assert (private_board(cast, ranking="oov_crw"), counts_as_final(cast)) == ([partial.pk], [True])
    whole = cast.submit("", method="Whole")
    assert (private_board(cast, ranking="oov_crw"), counts_as_final(cast)) == ([whole.pk], [False, True])


def test_private_entry_cannot_be_picked_nor_a_pick_made_private(cast):
    secret, shown = cast.submit(method="Secret", visibility="private"), cast.submit()
    refusal = pick(cast, secret)
    assert (refusal.status_code, "private method's entry cannot be a final" in refusal.text) == (409, True)
    assert "Pick as final" not in browser_of(cast.participant).get(secret.get_absolute_url()).text

    pick(cast, shown)
    refusal = show(cast, shown, "private")
    assert (refusal.status_code, "Unpick it first" in refusal.text) == (422, True)
    assert (pick(cast, shown, "DELETE").status_code, show(cast, shown, "private").status_code) == (200, 200)


def test_private_pick_from_before_it_was_refused_gives_way_and_can_be_unpicked(cast):
    secret, shown = cast.submit(method="Secret", visibility="private"), cast.submit("1")
    Submission.objects.filter(pk=secret.pk).update(is_final=True)
    assert (private_board(cast), counts_as_final(cast)) == ([shown.pk], [False, True])
    assert pick(cast, secret, "DELETE").status_code == 200


def test_method_that_was_private_at_the_deadline_adds_no_row(cast, scheduler):
    secret = cast.submit(method="Secret", visibility="private")
    reveal(cast)
    for visibility in ("public", "private", "anonymous"):
        scheduler()
        assert (show(cast, secret, visibility).status_code, ranks()) == (200, [])


@pytest.mark.parametrize("is_picked", [True, False])
def test_final_cannot_be_hidden_after_the_deadline_but_another_method_can(cast, scheduler, is_picked):
    final, other = cast.submit("14"), cast.submit("2356", method="Other")
    if is_picked:
        pick(cast, final)
    close(cast)
    scheduler()

    refusal = show(cast, final, "private")
    assert (refusal.status_code, "cannot become private" in refusal.text) == (422, True)
    assert [show(cast, other, visibility).status_code for visibility in ("private", "public")] == [200, 200]
    assert private_board(cast) == [final.pk]


def test_hiding_a_name_adds_no_row_to_a_board_of_teams(cast, scheduler):
    cast.task.board_rows = "team"
    cast.task.save()
    change_phase(cast, final_count=2)
    better, worse = cast.submit("2356", method="Better"), cast.submit("2", method="Worse")
    assert [pick(cast, entry).status_code for entry in (better, worse)] == [200, 200]
    reveal(cast)
    scheduler()
    assert (show(cast, worse, "anonymous").status_code, ranks()) == (200, [(1, "Better")])


def test_entry_that_was_queued_at_the_deadline_counts_by_its_visibility_then(cast, scheduler):
    cast.submit("1", method="Early")
    queued = cast.queue("14", method="Queued")
    close(cast)
    scheduler()

    assert api_of(cast.participant).post(f"/api/v1/submissions/{queued.pk}/cancel").status_code == 409
    assert [show(cast, queued, visibility).status_code for visibility in ("private", "anonymous")] == [422, 200]
    drain()
    scheduler()
    assert private_board(cast) == [queued.pk]


def test_queued_pick_holds_its_place_and_gives_it_up_if_rejected(cast, scheduler):
    fallback, broken = cast.submit("1"), cast.queue(files=[broken_file()])
    pick(cast, broken)
    close(cast)
    scheduler()
    assert private_board(cast) == []
    drain()
    scheduler()
    assert private_board(cast) == [fallback.pk]


def test_failed_entry_is_waited_for(cast):
    fallback, failed = cast.submit("1"), cast.queue("14")
    for rows in (Submission.objects.filter(pk=failed.pk), Evaluation.objects.filter(submission=failed)):
        rows.update(status="failed")
    close(cast)
    record_all_finals()
    assert (private_board(cast), Final.objects.count()) == ([fallback.pk], 0)


@pytest.mark.parametrize(
    ("before", "after", "counts"),
    [("public", "anonymous", True), ("private", "public", False), ("public", "private", False)],
)
def test_upload_that_ends_in_the_grace_counts_unless_its_method_was_private(cast, scheduler, before, after, counts):
    earlier, spare = cast.submit("1"), cast.submit("", method="Late", visibility=before)
    close(cast, minutes_ago=2)
    scheduler()
    assert show(cast, spare, after).status_code == 200

    entrant = Entrant(cast.participant, cast.team, cast.phase)
    late = submit(entrant, method="Late", files=[result_file("14")], started_at=in_minutes(-5))
    drain()
    reveal(cast)
    scheduler()
    assert show(cast, spare, "public").status_code == 200
    assert private_board(cast) == [late.pk if counts else earlier.pk]


def test_reopened_phase_takes_its_finals_anew(cast, scheduler):
    first, second = cast.submit("1"), cast.submit("14", method="Secret", visibility="private")
    close(cast)
    show(cast, second, "public")
    scheduler()
    close(cast, minutes_ago=18)
    assert private_board(cast) == [first.pk]

    change_phase(cast, closes_at=hours(1))
    assert private_board(cast) == [second.pk]
    close(cast)
    scheduler()
    assert private_board(cast) == [second.pk]


@pytest.mark.parametrize(("final_count", "expected"), [(0, [0]), (1, [2]), (2, [2, 1]), (3, [2, 1])])
def test_no_more_picks_count_than_are_allowed(cast, scheduler, final_count, expected):
    change_phase(cast, final_count=3)
    entries = [cast.submit(right, method=right) for right in ("14", "2", "23")]
    for entry in entries[1:]:
        pick(cast, entry)
    change_phase(cast, final_count=final_count)
    close(cast)
    scheduler()
    assert private_board(cast) == [entries[index].pk for index in expected]


@pytest.mark.parametrize("has_closed", [True, False])
def test_rescoring_changes_a_default_final_only_before_the_deadline(cast, scheduler, has_closed):
    old_best, new_best = cast.submit("14"), cast.submit("4", method="Other")
    if has_closed:
        close(cast)
    scheduler()
    phase = rescore(cast, {"1": "x"})
    expected = old_best if has_closed else new_best

    finals.record_finals(phase)
    ((previewed, _),) = Board(
        phase, phase.next_setup, BoardVisibility("private"), phase.next_setup.rankings[0]
    ).standings.places()
    assert expected.scores.filter(pk=previewed).exists()


def test_switch_after_the_deadline_keeps_the_finals(cast):
    final, _ = cast.submit("14"), cast.submit("4", method="Other")
    close(cast)
    switch(rescore(cast, {"1": "x"}))
    assert private_board(cast) == [final.pk]


def test_other_first_ranking_after_the_deadline_keeps_the_finals(cast):
    final, _ = cast.submit("4", method="IV"), cast.submit("1", method="OOV")
    close(cast)
    Desk(cast.organizer).fill(cast.task, first_ranking="oov_crw")
    cast.task.refresh_from_db()
    assert (cast.task.rankings[0], private_board(cast)) == ("oov_crw", [final.pk])


def test_housekeeping_records_the_final_that_organizers_see_marked(cast):
    _, final = cast.submit("1"), cast.submit("14")
    close(cast)
    run_housekeeping()
    assert Final.objects.get().submission == final
    with ZipFile(io.BytesIO(b"".join(archive_chunks(cast.competition)))) as archive:
        index = csv.DictReader(io.StringIO(archive.read("index.csv").decode("utf-8-sig")))
    assert [row["final"] for row in index] == ["no", "yes"]


def test_disqualified_final_is_not_replaced_and_returns_when_reinstated(cast, scheduler):
    final, _ = cast.submit("14"), cast.submit("2356", method="Other")
    reveal(cast)
    scheduler()
    moderation.disqualify(Submission.objects.get(pk=final.pk), reason="Copied", actor=cast.organizer)
    assert (ranks(), counts_as_final(cast)) == ([], [False, False])
    moderation.reinstate(Submission.objects.get(pk=final.pk), actor=cast.organizer)
    assert private_board(cast) == [final.pk]


def test_team_that_was_disqualified_at_the_deadline_returns_with_its_final(cast, scheduler):
    final = cast.submit()
    moderation.disqualify(cast.team, reason="Copied", actor=cast.organizer)
    close(cast)
    scheduler()
    assert private_board(cast) == []
    moderation.reinstate(cast.team, actor=cast.organizer)
    assert private_board(cast) == [final.pk]


def test_baseline_can_join_a_board_whose_finals_are_recorded(cast):
    reveal(cast)
    for name, right in [("Small", "2"), ("Large", "235")]:
        phase = Phase.objects.get(pk=cast.phase.pk)
        moderation.enter_baseline(phase, method=name, files=[result_file(right)], details={}, actor=cast.organizer)
        drain()
        record_all_finals()
    assert ranks() == [(1, "Large"), (2, "Small")]


def test_recording_takes_the_lock_for_a_few_teams_at_a_time_and_changes_no_row(cast, monkeypatch):
    monkeypatch.setattr(finals, "TEAMS_PER_LOCK", 3)
    fill_phase(cast.phase, 40)
    close(cast, minutes_ago=0)
    before = private_board(cast)
    record_all_finals()
    assert not Final.objects.exists()

    close(cast)
    record_all_finals()
    record_all_finals()
    assert (len(before), private_board(cast)) == (10, before)
    assert sorted(Final.objects.values_list("submission", flat=True)) == sorted(before)


def test_team_sees_its_final_and_others_do_not(cast):
    best, other = cast.submit("14"), cast.submit("1")

    def card(entry, user=cast.participant):
        return " ".join(browser_of(user).get(entry.get_absolute_url()).text.split())

    assert counts_as_final(cast) == [True, False]
    assert "As things stand, your team's final is <strong>this entry</strong>." in card(best)
    pick(cast, other)
    close(cast)
    assert counts_as_final(cast) == [False, True]
    assert f'Your team\'s final is <a href="/submissions/{other.pk}/">' in card(best)
    assert api_of(cast.rival).get(f"/api/v1/submissions/{other.pk}").json()["counts_as_final"] is None
    assert not any(mark in card(other, cast.rival) for mark in ("Picked", "team's final"))


@pytest.mark.parametrize("board", ["hidden", "frozen"])
def test_default_final_tells_nothing_of_hidden_scores(cast, board):
    change_phase(cast, board=board, freeze_at=hours(-1) if board == "frozen" else None)
    entries = cast.submit("14"), cast.submit("", method="Other")
    assert counts_as_final(cast) == [None, None]
    pick(cast, entries[1])
    assert counts_as_final(cast) == [False, True]

    pick(cast, entries[1], "DELETE")
    close(cast)
    record_all_finals()
    assert [show(cast, entry, "private").status_code for entry in entries] == [422, 422]


class TestBoardThatWasRevealedBeforeFinalsWereRecorded:
    def migrate(self, cast):
        reveal(cast)
        import_module("competitions.leaderboards.migrations.0004_revealed_finals").record_revealed_finals(apps, None)
        record_all_finals()

    def test_keeps_a_final_for_each_ranking_and_an_anonymous_one(self, cast):
        balanced, oov = cast.submit("42", method="IV"), cast.submit("12", method="OOV")
        masked = cast.submit("1423", method="Masked", visibility="anonymous")
        self.migrate(cast)
        assert show(cast, masked, "public").status_code == 200
        assert private_board(cast) == [masked.pk, balanced.pk]
        assert private_board(cast, ranking="oov_crw") == [masked.pk, oov.pk]

    def test_gets_no_row_from_a_team_with_a_private_pick(self, cast):
        secret, _ = cast.submit(method="Secret", visibility="private"), cast.submit("1")
        Submission.objects.filter(pk=secret.pk).update(is_final=True)
        self.migrate(cast)
        show(cast, secret, "public")
        assert (Method.objects.get(name="Secret").visibility, ranks()) == ("public", [])
