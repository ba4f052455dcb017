"""Where a board's links lead, and what they carry along."""

from urllib.parse import parse_qsl, urlsplit

import pytest
from lxml import html

from competitions.catalog.models import Task
from competitions.leaderboards.models import Replicates, Score
from tests.competitions.cast import browser_of, make_phase
from tests.competitions.leaderboards.reading import PAGE, hours, use_split_phase
from tests.competitions.leaderboards.test_pages import methods, text

CHOICES = {"phase": "final", "subset": "public", "ranking": "oov_crw", "search": "reader", "sort": "-date"}


def opened(address, user=None, **query):
    reply = browser_of(user).get(address, query or None, follow=True)
    assert reply.status_code == 200
    return html.fromstring(reply.text)


def link(page, label):
    return page.xpath("//a[normalize-space() = $label]/@href", label=label)[0]


def query_of(address):
    return dict(parse_qsl(urlsplit(address).query))


def test_choices_last_through_a_comparison_and_back(cast):
    use_split_phase(cast)
    cast.change_phase(details="everyone")
    cast.submit("14"), cast.submit("1", method="Other reader")
    board = opened(PAGE, **CHOICES)
    fields = dict(board.get_element_by_id("compare").form_values())

    comparison = opened("/compare/", **fields, entry=board.xpath("//input[@name='entry']/@value"))
    assert comparison.xpath("//h3/text()") == ["OOV only", "Balanced"]
    swapped = opened(link(comparison, "Swap sides"))
    gallery = opened(link(opened(link(swapped, "See where they differ most")), "See all 2 words"))
    for page, label in [(comparison, "Back to the leaderboard"), (swapped, "Leaderboard"), (gallery, cast.task.title)]:
        assert any(query_of(each) == CHOICES for each in page.xpath("//a[. = $label]/@href", label=label)), label


def test_embed_code_downloads_and_phase_tabs_carry_the_choices(cast):
    use_split_phase(cast)
    cast.submit()
    board = opened(PAGE, **CHOICES)

    assert query_of(html.fromstring(board.get_element_by_id("embed-code").text).get("src")) == CHOICES
    assert query_of(link(board, "CSV")) == {"phase": "final", "subset": "public", "ranking": "oov_crw"}
    other_phase = board.xpath("//nav[@aria-label='Phase']/a/@href")[0]
    assert query_of(other_phase) == {"phase": "test", "ranking": "oov_crw", "search": "reader", "sort": "-date"}


def test_one_ticked_entry_is_kept_while_the_reader_looks_for_a_second(cast):
    first, second = cast.submit("12", method="Alpha"), cast.submit("1", method="Beta")
    board = opened(link(opened("/compare/", entry=first.pk), "Pick one on the leaderboard"))
    assert board.xpath("//tbody//input[@checked]/@value") == [str(first.pk)]

    found = opened(PAGE, **dict(board.forms[-2].form_values()) | {"search": "beta"})
    assert found.xpath("//form[@id='compare']/label//bdi/text()") == ["Alpha"]
    assert found.xpath("//input[@type='checkbox']/@value") == [str(first.pk), str(second.pk)]


def test_a_team_compares_entries_that_no_board_lists(cast):
    first, second, best = (cast.submit(right) for right in ("1", "12", "123"))
    cast.submit(by=cast.rival, method="Theirs")

    choice = opened(link(opened(first.get_absolute_url(), cast.participant), "Compare"), cast.participant)
    offered = choice.xpath("//main//li/a/@href")
    assert offered == [f"/submissions/{first.pk}/versus/{other.pk}/?phase=test" for other in (best, second)]
    assert opened(offered[1], cast.participant).xpath("//dd/text()")[:2] == ["16.67", "33.33"]
    assert opened("/compare/", entry=first.pk).xpath("//main//li/a") == []


def test_a_ticked_entry_tells_nothing_that_the_reader_may_not_see(cast):
    private = cast.submit(by=cast.rival, method="Secret", visibility="private")
    anonymous = cast.submit(by=cast.rival, method="Zebra", visibility="anonymous")

    assert "Secret" in text(cast.rival, entry=private.pk)
    assert "Secret" not in text(entry=private.pk) + text(cast.participant, entry=private.pk)
    assert "Zebra" not in text(entry=anonymous.pk, search="x") + opened("/compare/", entry=anonymous.pk).text_content()
    assert browser_of(None).get("/compare/", {"entry": private.pk}).status_code == 404
    assert methods(entry="9" * 99) == methods(entry="x") == ["Anonymous method"]


def test_a_reader_lands_on_the_last_board_that_they_may_see(cast):
    cast.submit(method="Live")
    cast.phase = make_phase(cast.task, "final", board="hidden", reveal_at=hours(1))
    cast.submit(method="Hidden")

    assert methods() == methods(view="embed/") == methods(cast.participant) == ["Live"]
    assert methods(cast.organizer) == ["Hidden"]
    assert "This leaderboard is hidden" in text(phase="final")


@pytest.mark.parametrize("page", ["", "leaderboard/", "submit/"])
def test_another_tasks_tab_leads_to_the_same_kind_of_page(cast, page):
    Task.objects.create(competition=cast.competition, title="Lines", slug="lines", protocol="transcription")
    assert link(opened(f"/c/signs/words/{page}", cast.participant), "Lines") == f"/c/signs/lines/{page}"


def test_search_and_order_ignore_accents(cast):
    names = ["Zebra", "Müller", "Łukasz Strauß", "Émile", "文字"]
    for name in names:
        cast.submit(method=name)

    found = [methods(search=typed) for typed in ("muller", "MU\u0308LLER", "lukasz strauss", "字")]
    assert found == [["Müller"], ["Müller"], ["Łukasz Strauß"], ["文字"]]
    assert methods(sort="method") == ["Émile", "Łukasz Strauß", "Müller", "文字", "Zebra"]


def test_a_board_says_that_intervals_are_on_their_way(cast):
    cast.submit()
    assert "still being computed" not in text()

    Replicates.objects.all().delete()
    Score.objects.update(low=None, high=None)
    assert "still being computed" in text(sort="rank")
