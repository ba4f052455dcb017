import pytest

from competitions.catalog.setups import create_setup
from competitions.leaderboards.models import Certificate
from competitions.organizing import moderation, rescoring
from competitions.organizing.admin.base import admin_url
from tests.competitions.cast import WORDS, browser_of, drain, truth_file
from tests.competitions.leaderboards.reading import hours, use_split_phase


def issue_all(cast):
    browser, address = browser_of(cast.organizer), admin_url(cast.competition, "certificates")
    browser.post(address, {"issue": browser.get(address).context["unissued"]})


def page(entry, user=None):
    return browser_of(user).get(entry.certificates.earliest("pk").get_absolute_url()).text


@pytest.fixture
def winner(cast, settings):
    settings.SENDS_MAIL = True
    entry = cast.submit("12345", method="Eagle", authors="First author")
    cast.submit("14", by=cast.rival, method="Zebra")
    cast.change_phase(closes_at=hours(0))
    issue_all(cast)
    return entry


def test_winner_is_mailed_a_link_that_anyone_can_verify(cast, winner):
    link = winner.certificates.earliest("pk").get_absolute_url()

    assert all(part in page(winner) for part in ("is valid", "First place", "Home team", "Eagle", "First author"))
    assert cast.competition.emails.filter(body__contains=link).get().recipient == cast.participant
    assert link in browser_of(cast.participant).get("/c/signs/team/").text
    assert link not in browser_of(cast.rival).get("/c/signs/team/").text


def test_issuing_twice_adds_nothing_and_a_withdrawn_link_is_dead(cast, winner):
    browser, address = browser_of(cast.organizer), admin_url(cast.competition, "certificates")
    (award, certificate), *others = browser.get(address).context["rows"]
    browser.post(address, {"issue": [award.key, f"{winner.pk}/1/made-up"]})
    assert Certificate.objects.count() == len(others) + 1
    browser.post(address, {"withdraw": award.key})
    assert browser_of(None).get(certificate.get_absolute_url()).status_code == 404


@pytest.mark.parametrize("change", ["entry disqualified", "team disqualified", "rescored", "private", "reopened"])
def test_certificate_whose_place_is_gone_says_so_and_names_nobody(cast, winner, change):
    assert "is valid" in page(winner)
    if change.endswith("disqualified"):
        moderation.disqualify(winner if "entry" in change else cast.team, reason="Copied", actor=cast.organizer)
    elif change == "rescored":
        truth = truth_file(WORDS | dict.fromkeys("2356", "x"))
        rescoring.adopt(cast.phase, create_setup(cast.phase, truth_files=[truth]))
        drain()
        cast.phase.refresh_from_db()
        rescoring.switch(cast.phase, actor=cast.organizer)
    elif change == "private":
        winner.method.visibility = "private"
        winner.method.save()
    else:
        cast.change_phase(closes_at=None)

    text = page(winner)
    assert "not valid now" in text
    assert [part for part in ("First place", "Home team", "Eagle", "Copied") if part in text] == []


def test_anonymous_winner_is_named_to_nobody(cast, winner):
    winner.method.visibility = "anonymous"
    winner.method.save()
    for text in (page(winner, user) for user in (None, cast.participant, cast.organizer)):
        assert ("First place" in text, "Anonymous method" in text) == (True, True)
        assert [part for part in ("Home team", "Eagle", "First author") if part in text] == []


def test_nothing_is_certified_until_the_phase_has_closed_and_is_revealed(cast):
    use_split_phase(cast)
    cast.submit()
    cast.submit(by=cast.rival)
    for change in ({}, {"closes_at": hours(0)}):
        cast.change_phase(**change)
        issue_all(cast)
        assert not Certificate.objects.exists()
    cast.change_phase(reveal_at=hours(0))
    issue_all(cast)
    assert "Joint first place" in page(Certificate.objects.earliest("pk").submission)


def test_a_division_and_an_overall_ranking_have_places_of_their_own(cast):
    cast.submit("12345")
    runner_up = cast.submit("14", by=cast.rival)
    cast.competition.fact_fields.create(label="Small", key="small", kind="yes_no", has_divisions=True)
    runner_up.facts = {"small": True}
    runner_up.save()
    cast.competition.overall_rankings.create(title="All tasks", slug="all").set_boards({cast.phase: ""})
    cast.change_phase(closes_at=hours(0))
    issue_all(cast)

    team_page = browser_of(cast.rival).get("/c/signs/team/").text
    assert "First place</a> in Words (Test; Small: Yes)" in team_page
    assert "Second place</a> in All tasks, by mean rank" in team_page
