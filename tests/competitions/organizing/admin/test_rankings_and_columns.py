import pytest
from bs4 import BeautifulSoup

from competitions.catalog.models import AuditEntry, Task
from competitions.jobs.models import Job
from competitions.jobs.queueing import LeaseLost, claim_next
from competitions.leaderboards.models import Score
from competitions.organizing.bundles.exporting import export_bundle
from competitions.organizing.bundles.importing import import_bundle
from competitions.submissions.models import Evaluation
from competitions.workers.handlers import boards
from competitions.workers.scheduler import run_housekeeping
from competitions.workers.tasks import work_once
from tests.competitions.cast import WORDS, api_of, browser_of, drain, truth_file
from tests.competitions.leaderboards.reading import API, PAGE, items, ranks


@pytest.fixture
def entries(cast):
    """Reading a word as "x" costs its length in edits: 4 for "park", and 5 for "ferry"."""
    cast.submit("12345", method="Loses ferry")
    cast.submit("12356", method="Loses park", by=cast.rival)


def rank_by_distance(desk, cast):
    desk.fill(cast.task, shown_rankings=["balanced_crw", "iv_ed"], first_ranking="iv_ed")


def headings():
    return [cell.get_text(strip=True) for cell in BeautifulSoup(browser_of(None).get(PAGE).content, "lxml").thead("th")]


def test_any_metric_ranks_earlier_and_later_entries_without_rescoring(cast, desk, entries, monkeypatch):
    monkeypatch.setattr(boards, "BATCH", 1)
    rank_by_distance(desk, cast)
    drain()
    cast.submit("123456", method="Perfect")
    assert ranks() == [(1, "Perfect"), (2, "Loses park"), (3, "Loses ferry")]
    assert [item["interval"] is not None for item in items()] == [True] * 3
    assert Evaluation.objects.count() == 3


def test_the_audit_log_lists_rankings_as_plain_text(cast, desk):
    Task.objects.update(rankings=["oov_crw"])
    rank_by_distance(desk, cast)
    assert "rankings: oov_crw → iv_ed, balanced_crw" in AuditEntry.objects.get().detail


def test_a_new_ranking_is_not_shown_while_it_lacks_entries(cast, desk, entries):
    rank_by_distance(desk, cast)
    assert api_of(None).get(API, {"ranking": "iv_ed"}).status_code == 404
    assert ranks() == [(1, "Loses ferry"), (1, "Loses park")]


def test_a_ranking_that_was_dropped_for_a_while_misses_no_entry(cast, desk, entries):
    rank_by_distance(desk, cast)
    desk.fill(cast.task, shown_rankings=["balanced_crw"])
    cast.submit("123456", method="Perfect")
    rank_by_distance(desk, cast)
    assert ranks() == [(1, "Perfect"), (2, "Loses park"), (3, "Loses ferry")]


def test_an_analysis_that_had_begun_is_done_again_for_the_new_ranking(cast, desk):
    cast.queue("12345")
    work_once("scoring")
    begun = claim_next("scoring")
    rank_by_distance(desk, cast)
    drain()
    with pytest.raises(LeaseLost):
        boards.analyse(begun)
    assert Score.objects.get(ranking="iv_ed").high > 0


def test_corrected_truth_keeps_the_chosen_ranking(cast, desk, entries):
    rank_by_distance(desk, cast)
    desk.fill(cast.phase, "truth", truth=truth_file(WORDS | {"6": "x"}))
    drain()
    desk.fill(cast.phase, "rescoring", decision="switch")
    assert ranks() == [(1, "Loses ferry"), (2, "Loses park")]


def test_housekeeping_adds_a_ranking_that_a_setup_has_missed(cast, entries):
    Task.objects.update(rankings=["iv_ed"])
    run_housekeeping()
    drain()
    run_housekeeping()
    assert (ranks(), Job.objects.count()) == ([(1, "Loses park"), (2, "Loses ferry")], 0)


def test_a_main_ranking_that_was_not_ticked_is_added(cast, desk):
    desk.fill(cast.task, shown_rankings=["balanced_crw"], first_ranking="iv_ed")
    assert Task.objects.get().rankings == ["iv_ed", "balanced_crw"]


def test_unticking_the_main_ranking_passes_its_place_to_the_next_in_order(cast, desk):
    Task.objects.update(rankings=["balanced_crw", "iv_ed", "oov_crw"])
    desk.fill(cast.task, shown_rankings=["oov_crw", "iv_ed"])
    assert Task.objects.get().rankings == ["iv_ed", "oov_crw"]


def test_a_leader_of_many_rankings_gets_one_badge(cast, desk):
    desk.fill(cast.task, shown_rankings=["balanced_crw", "oov_crw", "iv_crw", "oov_ed", "iv_ed"])
    cast.submit("123456", method="Perfect")
    badges = BeautifulSoup(browser_of(None).get(PAGE).content, "lxml").select(".badge.top")
    assert [badge.get_text() for badge in badges] == ["★ 5 rankings"]


def test_hidden_columns_leave_the_page_but_not_the_api(cast, desk, entries):
    assert sum("ED" in heading for heading in headings()) >= 2
    desk.fill(cast.task, columns=["oov_crw"])
    assert [sum(label in heading for heading in headings()) for label in ("ED", "CRW")] == [0, 2]
    assert items()[0]["metrics"]["iv_ed"] == 5


def test_saving_the_form_untouched_leaves_the_choice_to_the_protocol(cast, desk):
    desk.fill(cast.task, title="Renamed")
    assert Task.objects.values_list("title", "rankings", "shown_columns").get() == ("Renamed", [], {})


def test_the_choice_travels_in_a_bundle(cast, desk, tmp_path):
    desk.fill(cast.task, shown_rankings=["iv_ed"], columns=["oov_crw"])
    with (tmp_path / "signs.zip").open("wb") as target:
        export_bundle(cast.competition, target, with_truth=False)
    copy = import_bundle(tmp_path / "signs.zip", organizer=None, slug="copy").tasks.get()
    assert (copy.rankings, copy.shown_columns["iv_ed"]) == (["iv_ed"], False)


def test_the_scatter_plot_follows_the_chosen_rankings_and_columns(cast, desk, entries):
    desk.fill(cast.task, shown_rankings=["oov_crw", "iv_ed"], first_ranking="oov_crw", columns=["oov_crw", "iv_ed"])
    drain()
    assert "<title>OOV CRW against IV ED</title>" in browser_of(None).get(PAGE + "plots/contrast.svg").text

    desk.fill(cast.task, shown_rankings=["oov_crw"])
    assert browser_of(None).get(PAGE + "plots/contrast.svg").status_code == 404
