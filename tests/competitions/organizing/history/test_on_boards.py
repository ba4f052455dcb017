"""Reported and imported rows beside uploaded ones."""

import csv
import io
import re

from competitions.catalog.setups import Split, create_setup
from competitions.organizing import rescoring
from competitions.organizing.history import editing
from competitions.participants.teams import create_team
from competitions.submissions.models import Submission
from competitions.submissions.quotas import allowance
from tests.competitions.cast import SEED, WORDS, api_of, browser_of, drain, truth_file
from tests.competitions.leaderboards.reading import PAGE, hours, items, ranks, use_split_phase
from tests.competitions.organizing.history.old_boards import HEADER, bring, bring_files


def download(address, user=None):
    return b"".join(browser_of(user).get(PAGE + address).streaming_content).decode("utf-8-sig")


def test_a_reported_row_is_marked_everywhere_and_has_no_statistics(cast):
    real = cast.submit("1456")
    bring(cast)
    first, _, last = items()
    assert (first["origin"], first["interval"], first["rank_range"]) == ("reported", None, None)
    assert (last["origin"], last["rank"], last["rank_range"], len(last["interval"])) == ("uploaded", 3, [3, 3], 2)
    visitor, entry = browser_of(None), first["submission"]
    for address in (PAGE, PAGE + "embed/"):
        assert visitor.get(address).text.count(">Reported</span>") == 2
    assert f'name="entry" value="{entry}"' not in visitor.get(PAGE).text
    assert [row["origin"] for row in csv.DictReader(io.StringIO(download("export.csv")))][1:] == [
        "reported",
        "uploaded",
    ]
    assert "ASTER (reported) &" in download("export.tex")
    assert "Reported: ASTER" in visitor.get(PAGE + "plots/intervals.svg").text
    assert "with reported scores" in visitor.get(PAGE + "plots/history.svg").text
    assert "<small>Reported</small>" in visitor.get(PAGE).text
    assert "This site has not checked them" in visitor.get(f"/submissions/{entry}/").text
    for address in (f"/api/v1/submissions/{entry}/versus/{real.pk}", f"/submissions/{entry}/result/"):
        assert browser_of(cast.organizer).get(address).status_code == 404


def test_a_year_or_a_month_is_shown_as_no_more_than_that(cast):
    bring(cast, HEADER + "A,Year,2017,90\nA,Month,March 2018,80\nA,Day,2019-01-01,70\n")
    visitor = browser_of(None)
    assert re.findall('class="date opens">(.*?)<', visitor.get(PAGE).text) == ["2017", "Mar 2018", "1 Jan 2019"]
    assert "Test · 2017</p>" in visitor.get(f"/submissions/{items()[0]['submission']}/").text
    header, *rows = csv.reader(io.StringIO(download("export.csv?view=full", cast.organizer)))
    assert [row[header.index("submitted_at")] for row in rows] == ["2017", "2018-03", "2019-01-01T00:00:00+00:00"]
    assert header[-4:] == ["original", "anonymous", "view", "origin"]


def test_a_date_with_an_offset_keeps_its_day_on_pages_and_in_files(cast):
    east, west = "2019-01-01T00:30:00+09:00", "2019-06-30T23:59:00-12:00"
    bring(cast, HEADER + f"A,East,{east},90\nA,West,{west},80\n")
    visitor = browser_of(None)
    assert re.findall('class="date opens">(.*?)<', visitor.get(PAGE).text) == ["1 Jan 2019", "30 Jun 2019"]
    assert "Test · 1 Jan 2019</p>" in visitor.get(f"/submissions/{items()[0]['submission']}/").text
    assert items()[0]["submitted_at"] == "2018-12-31T15:30:00Z"
    assert [row["submitted_at"] for row in csv.DictReader(io.StringIO(download("export.csv")))] == [east, west]
    assert bring(cast, download("export.csv")).existing == 2


def test_a_rank_range_spans_the_reported_rows_between_its_rivals_and_no_others(cast):
    cast.submit("123456", method="Best")
    cast.submit("12345", method="Near")
    bring(cast, HEADER + "A,Between,2017-01-01,90\nA,Far,2017-01-01,2\n")
    assert [item["rank_range"] for item in items()] == [[1, 3], None, [1, 3], None]


def test_an_imported_name_is_not_the_team_of_that_name(cast):
    cast.submit("1", visibility="anonymous")
    bring(cast, HEADER + "Home team,Reader,2017-01-01,90\nNewcomers,M,2017-01-01,5\n")
    assert ranks() == [(1, "Reader"), (2, "Anonymous method"), (3, "M")]
    assert cast.team.submissions.count() == 1
    assert create_team(cast.outsider, cast.competition, name="Newcomers").submissions.count() == 0


def test_the_full_view_of_a_board_imports_with_its_anonymous_rows_masked(cast):
    cast.submit(visibility="anonymous")
    assert bring(cast, download("export.csv?view=full", cast.organizer)).warnings == []
    assert ranks() == [(1, "Anonymous method")] * 2


def test_hidden_and_frozen_boards_go_by_the_rows_own_dates(cast):
    bring(cast)
    cast.change_phase(board="frozen", freeze_at="2018-01-01T00:00Z")
    assert ranks() == [(1, "CRNN")]
    cast.change_phase(board="hidden", freeze_at=None)
    assert {api_of(None).get(f"/api/v1/submissions/{each.pk}").status_code for each in Submission.objects.all()} == {
        404
    }


def test_a_rescoring_keeps_reported_scores_and_scores_imported_files_again(cast):
    bring(cast, HEADER + "A,Before,2017-01-01,70\n")
    bring_files(cast, ("B", "Files", "123456"))
    truth, split = truth_file(dict.fromkeys(WORDS, "other")), Split(share=0.5, seed=SEED)
    rescoring.adopt(cast.phase, create_setup(cast.phase, truth_files=[truth], split=split))
    bring(cast, HEADER + "A,During,2017-01-01,60\n")
    drain()
    rescoring.switch(cast.phase)
    for subset in ("public", "private"):
        found = items(cast.organizer, ranking="balanced_crw", subset=subset)
        assert [(item["method"], item["metrics"]["balanced_crw"]) for item in found] == [
            ("Before", 70),
            ("During", 60),
            ("Files", 0),
        ]


def test_a_row_that_was_handed_over_is_offered_for_comparison_with_no_more_than_its_date(cast):
    own = cast.submit("12")
    bring_files(cast, ("Old lab", "Old", "123456"))
    Submission.objects.filter(origin="imported").update(partial_date="2017")
    old = Submission.objects.get(origin="imported")
    editing.hand_over(old.method, to=cast.team, actor=cast.organizer)
    page = browser_of(cast.participant).get("/compare/", {"entry": own.pk})
    assert f'<span class="muted">{old.received_at.year}</span>' in page.text


def test_a_row_that_was_handed_over_uses_no_quota_and_replaces_no_final(cast):
    use_split_phase(cast)
    cast.change_phase(total_quota=2)
    cast.task.board_rows = "team"
    cast.task.save()
    own = cast.submit("12")
    bring_files(cast, ("Old lab", "Old", "123456"), phase=cast.phase)
    old = Submission.objects.get(origin="imported")
    editing.hand_over(old.method, to=cast.team, actor=cast.organizer)
    api = api_of(cast.participant)
    assert allowance(cast.team, cast.phase).left_in_all == 1
    assert api.put(f"/api/v1/submissions/{old.pk}/final").status_code == 409
    assert api.put(f"/api/v1/submissions/{own.pk}/final").status_code == 200
    assert api.get(f"/api/v1/submissions/{old.pk}/files").status_code == 200
    cast.change_phase(closes_at=hours(-1), reveal_at=hours(-1))
    assert [(item["team"], item["method"]) for item in items()] == [("Home team", "Old"), ("Home team", "Reader")]
    assert bring_files(cast, ("Old lab", "Old", "123456"), phase=cast.phase).existing == 1
