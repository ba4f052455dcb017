"""A ranking across tasks. With the words "1" to "3" right, a score is 33.33, 66.67 or 100."""

import csv
import io

import pytest

from competitions.catalog.models import Competition, OverallRanking, Task
from competitions.leaderboards.recording import request_rankings
from competitions.organizing.bundles.exporting import export_bundle
from competitions.organizing.bundles.importing import import_bundle
from competitions.submissions.models import Submission
from tests.competitions.cast import WORDS, api_of, browser_of, make_phase, make_team
from tests.competitions.leaderboards.reading import hours, use_split_phase
from tests.competitions.organizing.admin.desk import Desk, text_of

API, PAGE = "/api/v1/competitions/signs/overall/all", "/c/signs/overall/all/ranking/"
CSV = "/c/signs/overall/all/ranking.csv"


@pytest.fixture(autouse=True)
def second(cast):
    task = Task.objects.create(competition=cast.competition, title="Crops", slug="crops", protocol="oov-cropped-words")
    return make_phase(task, daily_quota=None, total_quota=None)


def define(cast, second, metrics=("oov_crw", "oov_crw"), **settings):
    ranking, _ = cast.competition.overall_rankings.update_or_create(slug="all", defaults={"title": "All", **settings})
    ranking.set_boards(dict(zip((cast.phase, second), metrics, strict=True)))
    return ranking


def table(user=None, **query):
    items = api_of(user).get(API, query).json()["items"]
    return [(item["rank"], item["method"] or item["team"], item["mean"]) for item in items]


@pytest.fixture
def entries(cast, second):
    """Home has 1 and 1/3, Rival 2/3 and 2/3, and Third 1/3 in the first task alone."""
    make_team(cast.competition, "=Third", cast.outsider)
    cast.submit("123", method="A")
    cast.submit("12", method="B")
    cast.submit("1", method="B", phase=second)
    for phase in (cast.phase, second):
        cast.submit("12", method="R", by=cast.rival, phase=phase)
    cast.submit("1", method="T", by=cast.outsider)


def test_each_rule_gives_the_table_that_was_worked_out_on_paper(cast, second, entries):
    define(cast, second, mean="rank")
    assert table() == [(1, "Home team", 1.5), (1, "Rival team", 1.5), (3, "=Third", 3)]
    define(cast, second, rows="method")
    assert table() == [(1, "R", 1.5), (2, "A", 2), (2, "B", 2), (4, "T", 3.5)]
    define(cast, second, rows="team", mean="score", missing="worst")
    assert table()[2] == (3, "=Third", 33.33)
    define(cast, second, missing="zero")
    assert table()[2][2] == 16.665
    page = text_of(browser_of(None).get(PAGE))
    assert "A missing task counts as a score of 0." in page and "Missing: counts as 0.00" in page
    define(cast, second, missing="unranked")
    assert table()[2] == (None, "=Third", None)
    last = list(csv.DictReader(io.StringIO(browser_of(None).get(CSV).content.decode("utf-8-sig"))))[2]
    assert (last["rank"], last["team"], last["words.rank"], last["crops.score"]) == ("", "'=Third", "3", "")


def test_lower_is_better(cast, second):
    lower = next(column.key for column in cast.phase.setup.columns if not column.higher_is_better and column.can_rank)
    for phase in (cast.phase, second):
        Task.objects.filter(pk=phase.task_id).update(rankings=[lower, "oov_crw"])
        request_rankings(Task.objects.get(pk=phase.task_id))
    cast.submit("123", by=cast.rival)
    cast.submit("12")
    cast.submit("123", phase=second)
    cast.submit("123", by=cast.rival, phase=second)
    define(cast, second, (lower, lower), mean="score")
    # "x" is 8 edits from "Bradleys".
    assert table() == [(1, "Rival team", 0), (2, "Home team", len(WORDS["3"]) / 2)]
    define(cast, second, (lower, "oov_crw"), mean="rank")
    assert table() == [(1, "Rival team", 1), (2, "Home team", 1.5)]
    define(cast, second, (lower, "oov_crw"), mean="score")
    assert "only ranks can be averaged" in text_of(browser_of(None).get(PAGE))


def test_anonymous_methods_stand_alone_and_private_ones_are_left_out(cast, second):
    cast.submit("1", method="Named")
    cast.submit("123", method="Shy", visibility="anonymous", phase=second)
    cast.submit("12", method="Shyer", visibility="anonymous")
    cast.submit("123", method="Secret", visibility="private")
    define(cast, second)
    assert table(cast.organizer) == [(1, "Shyer", 1.5), (2, "Home team", 2), (2, "Shy", 2)]
    assert table(cast.rival) == [(1, "Anonymous method", 1.5), (2, "Home team", 2), (2, "Anonymous method", 2)]
    assert b"Shy" not in browser_of(None).get(PAGE).content + browser_of(cast.organizer).get(CSV).content
    assert b"Shy" in browser_of(cast.organizer).get(CSV, {"view": "full"}).content
    assert browser_of(cast.participant).get(CSV, {"view": "full"}).status_code == 404


def show(cast, entry, visibility):
    address = f"/api/v1/competitions/signs/methods/{entry.method_id}"
    return api_of(cast.participant).patch(address, {"visibility": visibility}, "application/json")


def close(*phases):
    for phase in phases:
        phase.closes_at = hours(0)
        phase.save()


@pytest.mark.parametrize("visibility", ["public", "anonymous"])
def test_after_the_last_deadline_showing_or_hiding_a_name_moves_no_rank(cast, second, visibility):
    define(cast, second)
    cast.submit("123", method="A")
    entry = cast.submit("123", method="B", visibility=visibility, phase=second)
    for phase in (cast.phase, second):
        cast.submit("12", method="R", by=cast.rival, phase=phase)
    close(cast.phase, second)
    if visibility == "public":
        assert "cannot become anonymous" in show(cast, entry, "anonymous").text
        assert table() == [(1, "Home team", 1), (2, "Rival team", 2)]
    else:
        for choice, name in (("public", "B"), ("anonymous", "Anonymous method")):
            assert show(cast, entry, choice).status_code == 200
            assert table() == [(1, "Home team", 2), (1, "Rival team", 2), (1, name, 2)]


def test_a_teams_only_method_can_become_anonymous_after_the_last_deadline(cast, second):
    define(cast, second)
    cast.submit("1", by=cast.rival)
    cast.submit("123", method="A")
    entry = cast.submit("123", method="A", phase=second)
    close(cast.phase, second)
    assert table() == [(1, "Home team", 1), (2, "Rival team", 2)]
    show(cast, entry, "anonymous")
    assert table() == [(1, "Anonymous method", 1), (2, "Rival team", 2)]


def test_a_method_that_was_private_after_the_last_deadline_returns_in_a_row_of_its_own(cast, second):
    define(cast, second)
    cast.submit("123", method="A")
    entry = cast.submit("123", method="B", phase=second)
    close(cast.phase, second)
    show(cast, entry, "private")
    assert table() == [(1, "Home team", 1)]
    show(cast, entry, "public")
    assert table() == [(1, "Home team", 1.5), (1, "B", 1.5)]


def test_a_method_that_is_named_before_the_last_deadline_joins_its_teams_row(cast, second):
    define(cast, second)
    entry = cast.submit("123", method="A", visibility="anonymous")
    cast.submit("123", method="B", phase=second)
    close(cast.phase)
    show(cast, entry, "public")
    close(second)
    assert table() == [(1, "Home team", 1)]


def test_a_hidden_board_hides_it_and_a_frozen_one_leaves_later_entries_out(cast, second):
    define(cast, second)
    cast.submit("1", method="Early", by=cast.rival)
    cast.change_phase(board="frozen", freeze_at=hours(0))
    cast.submit("123")
    assert table() == [(1, "Rival team", 1)]
    cast.change_phase(board="hidden", freeze_at=None)
    assert len(table(cast.organizer)) == 2
    assert (api_of(cast.participant).get(API).status_code, browser_of(cast.organizer).get(CSV).status_code) == (
        404,
        404,
    )
    assert "Rival team" not in browser_of(None).get(PAGE).text


def test_the_private_split_counts_from_its_reveal(cast, second):
    use_split_phase(cast)
    define(cast, second)
    cast.submit("1")
    cast.submit("23", by=cast.rival)
    public, private = [(1, "Home team", 1), (2, "Rival team", 2)], [(1, "Rival team", 1), (2, "Home team", 2)]
    assert (table(), table(cast.organizer, subset="private")) == (public, private)
    assert api_of(cast.rival).get(API, {"subset": "private"}).status_code == 404
    cast.change_phase(closes_at=hours(-1), reveal_at=hours(-1))
    assert (table(), table(subset="public")) == (private, public)


def test_it_can_be_of_one_division(cast, second, entries):
    cast.competition.fact_fields.create(label="Extra", key="extra", kind="yes_no", has_divisions=True)
    Submission.objects.filter(method__name__in=["B", "T"]).update(facts={"extra": False})
    define(cast, second)
    assert table(division="extra:no") == [(1, "Home team", 1), (2, "=Third", 2)]
    assert len(table()) == 3
    assert "signs-all-extra-no.csv" in browser_of(None).get(CSV, {"division": "extra:no"})["Content-Disposition"]


def test_the_admin_defines_it_and_a_bundle_carries_it(cast, second, tmp_path):
    desk, new = Desk(cast.organizer), f"/admin/catalog/overallranking/add/?competition={cast.competition.pk}"
    one = {f"task-{cast.task.pk}": f"{cast.phase.pk}:"}
    both = one | {f"task-{second.task_id}": f"{second.pk}:oov_crw"}
    assert "at least two tasks" in text_of(desk.fill(new, title="All", **one))
    assert "no score of 0" in text_of(desk.fill(new, title="All", missing="zero", **both))
    desk.fill(new, title="All", mean="score", **both)
    assert f'href="{PAGE}"' in browser_of(None).get("/c/signs/").text
    with (tmp_path / "bundle.zip").open("wb") as file:
        export_bundle(cast.competition, file, with_truth=False, with_data=False)
    Competition.objects.update(slug="earlier")
    copy = OverallRanking.objects.get(competition=import_bundle(tmp_path / "bundle.zip", organizer=None))
    assert (copy.mean, sorted(map(str, copy.boards.all()))) == ("score", ["crops/test/oov_crw", "words/test"])
