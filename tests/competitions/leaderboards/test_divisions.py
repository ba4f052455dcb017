"""Divisions and filters: a board narrowed by the fact sheet."""

import csv
import io
import re
from html import unescape
from itertools import product

import pytest
from lxml import html

from competitions.leaderboards import rank_ranges
from competitions.submissions.models import Submission
from tests.competitions.cast import api_of, browser_of, drain
from tests.competitions.leaderboards.reading import API, PAGE, hours, items, ranks, use_split_phase
from tests.competitions.organizing.admin.desk import Desk, text_of


@pytest.fixture(autouse=True)
def fact_sheet(cast):
    add = cast.competition.fact_fields.create
    add(label="Extra data", key="extra", kind="yes_no", has_divisions=True, on_leaderboard=True)
    add(label="Parameters", key="parameters", kind="number", on_leaderboard=True)
    add(label="Hardware", key="hardware")
    add(label="Budget", key="budget", organizers_only=True, on_leaderboard=True)


def enter(cast, right, method, facts, **options):
    entry = cast.queue(right, method=method, **options)
    Submission.objects.filter(pk=entry.pk).update(facts=facts)
    drain()
    return entry


def exported(user=None, **query):
    content = browser_of(user).get(PAGE + "export.csv", query).getvalue().decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(content)))


@pytest.fixture
def entries(cast):
    enter(cast, "123456", "Big", {"extra": True, "parameters": 900.0, "hardware": "8 A100", "budget": "Lavish"})
    enter(cast, "12", "Small", {"extra": False, "parameters": 20.0}, by=cast.rival)
    enter(cast, "1", "Big", {"extra": False, "parameters": 900.0})
    enter(cast, "", "Silent", {})


def test_a_division_numbers_its_own_ranks_and_lists_each_best_entry_within_it(cast, entries):
    assert ranks() == [(1, "Big"), (2, "Small"), (3, "Silent")]
    assert ranks(division="extra:no") == [(1, "Small"), (2, "Big")]
    assert ranks(division="extra:Yes") == [(1, "Big")]
    cast.task.board_rows = "team"
    cast.task.save()
    assert ranks(division="extra:No") == [(1, "Small"), (2, "Big")]
    assert [(row["rank"], row["method"]) for row in exported(division="extra:No")] == [("1", "Small"), ("2", "Big")]
    assert [row["method"] for row in exported()] == ["Big", "Small"]
    page = text_of(browser_of(None).get(PAGE, {"division": "extra:Yes"}))
    assert ("Extra data: No" in page, "Big" in page, "Small" in page) == (True, True, False)


def test_a_worker_gives_a_long_division_rank_ranges_of_its_own(cast, monkeypatch):
    monkeypatch.setattr(rank_ranges, "MOST_ROWS_FOR_A_PAGE", 0)
    enter(cast, "123456", "Big", {"extra": True})
    enter(cast, "12", "Small", {"extra": False})
    assert [item["rank_range"] for item in items(division="extra:no")] == [[1, 1]]


@pytest.mark.parametrize("choice", ["true", "null", "1", "a: b & c", "Größe " * 30 + "x"])
def test_any_choice_can_be_a_division(cast, choice):
    cast.competition.fact_fields.create(key="contains", kind="choice", choices=[choice, "Other"], has_divisions=True)
    enter(cast, "1", "Inside", {"contains": choice})
    enter(cast, "12", "Outside", {"contains": "Other"})
    assert [row["method"] for row in exported(division=f"contains:{choice}")] == ["Inside"]


def test_a_filter_hides_rows_and_keeps_ranks(entries):
    assert ranks(**{"fact.parameters": "20"}) == [(2, "Small")]
    assert ranks(**{"fact.hardware": "a100", "fact.extra": "yes"}) == [(1, "Big")]
    assert ranks(division="extra:no", **{"fact.parameters": "19.5"}) == []
    assert [row["rank"] for row in exported(**{"fact.parameters": "100"})] == ["2"]
    assert [row["rank"] for row in exported(**{"fact.parameters": "1000"})] == ["1", "2"]
    assert api_of(None).get(API, {"fact.parameters": "100"}).json()["count"] == 1
    assert "No row passes" in text_of(browser_of(None).get(PAGE, {"fact.parameters": "1"}))


def test_a_text_filter_overlooks_accents_as_the_search_does(cast):
    enter(cast, "1", "Found", {"hardware": "Jülich cluster"})
    enter(cast, "12", "Silent", {})
    assert ranks(**{"fact.hardware": "JULICH"}) == [(2, "Found")]


def test_the_form_shows_the_filter_that_applies_however_it_was_spelt(entries):
    page = html.fromstring(browser_of(None).get(PAGE, {"fact.extra": "false"}).text)
    assert page.xpath("//select[@name='fact.extra']/option[@selected]/@value") == ["No"]


def test_an_organizers_embed_links_leave_out_the_filters_that_the_public_lacks(cast, entries):
    page = browser_of(cast.organizer).get(PAGE, {"fact.budget": "lavish", "fact.parameters": "900"}).text
    links = [unescape(link) for link in re.findall(f'{PAGE}embed/[^"]*', page)]
    assert [browser_of(None).get(link).status_code for link in links] == [200, 200]
    assert all("fact.parameters=900" in link for link in links)


def test_an_odd_query_is_answered_or_not_found(cast):
    enter(cast, "1", "M", {"parameters": 1.0})
    names = "division", "fact.parameters", "fact.hardware", "fact.", "entry"
    for name, text in product(names, (":", "nan", "9" * 400, "²", "\u0301")):
        assert browser_of(None).get(PAGE, {name: text}).status_code in (200, 404)


def test_a_column_of_answers_sorts_the_rows(entries):
    def order(sort):
        page = text_of(browser_of(None).get(PAGE, {"sort": sort})).partition("Date")[2]
        return sorted(["Big", "Small", "Silent"], key=page.index)

    assert order("fact.parameters") == ["Small", "Big", "Silent"]
    assert order("-fact.parameters") == ["Big", "Small", "Silent"]


def test_an_anonymous_entry_is_ranked_in_its_division_and_no_filter_tells_its_answers(cast):
    enter(cast, "1", "Shy", {"extra": False, "hardware": "A100"}, visibility="anonymous")
    [item] = items(division="extra:no")
    assert (item["method"], item["team"], item["facts"]) == ("Anonymous method", "Anonymous", {})
    assert ranks(cast.organizer, **{"fact.hardware": "A100"}) == [(1, "Shy")]
    assert ranks(**{"fact.hardware": "A100"}) == []


def test_a_field_for_organizers_is_no_column_filter_or_export_for_others(cast, entries):
    assert items(cast.organizer, **{"fact.budget": "lavish"})[0]["facts"]["budget"] == "Lavish"
    assert exported(cast.organizer, view="full")[0]["fact.budget"] == "Lavish"
    assert "budget" not in items(cast.rival)[0]["facts"]
    assert "fact.budget" not in exported(cast.organizer)[0]
    assert "Lavish" not in browser_of(cast.rival).get(PAGE).text
    assert api_of(cast.rival).get(API, {"fact.budget": "lavish"}).status_code == 404


def test_a_divisions_private_split_holds_finals_alone_and_waits_for_the_reveal(cast):
    use_split_phase(cast)
    enter(cast, "14", "Final", {"extra": True})
    enter(cast, "2356", "Not the final", {"extra": False})
    assert api_of(None).get(API, {"division": "extra:yes", "subset": "private"}).status_code == 404
    cast.change_phase(closes_at=hours(-1), reveal_at=hours(-1))
    assert (ranks(division="extra:yes"), ranks(division="extra:no")) == ([(1, "Final")], [])


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"division": "extra:maybe"}, "division: Expected one of: Yes, No."),
        ({"division": "hardware:x"}, 'division: There is no field "hardware" for this. Expected one of: extra.'),
        ({"fact.parameters": "many"}, "fact.parameters: Enter a number."),
    ],
)
def test_the_api_says_what_is_on_offer(query, message):
    assert api_of(None).get(API, query).json() == {"detail": message}


def test_the_admin_keeps_divisions_sound(cast):
    desk, fields = Desk(cast.organizer), cast.competition.fact_fields
    size = fields.create(label="Size", key="size", kind="choice", choices=["S", "M", "L"], has_divisions=True)
    enter(cast, "1", "M", {"size": "S"})
    assert 'The division "S" has entries' in text_of(desk.fill(size, choices="M\nL"))
    assert "was saved" in desk.fill(size, choices="S\nM").text
    assert "cannot be for organizers only" in text_of(desk.fill(size, organizers_only="on"))
    assert "Only a field of several choices" in text_of(desk.fill(fields.get(key="hardware"), has_divisions="on"))
