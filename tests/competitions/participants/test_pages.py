from datetime import UTC, datetime, timedelta

import pytest
from bs4 import BeautifulSoup
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from competitions.catalog.models import Competition, Phase, Task
from competitions.participants.schedule import schedule_of
from tests.competitions.cast import api_of, browser_of, make_phase, make_user

DAY = timedelta(days=1)


def test_empty_site_tells_the_operator_how_to_begin_until_there_is_a_superuser(db):
    assert "rubric manage createsuperuser" in browser_of(None).get("/").text
    operator = make_user("operator", is_staff=True, is_superuser=True)
    assert "createsuperuser" not in browser_of(None).get("/").text
    assert "New competition" in browser_of(operator).get("/").text


def test_unpublished_competition_is_for_its_organizers_alone(cast):
    Competition.objects.update(published=False)
    for path in ("", "terms/", "downloads/", "join/", "team/", f"team/invitation/{cast.team.invitation_code}/"):
        assert browser_of(cast.participant).get(f"/c/signs/{path}").status_code == 404
    assert "Signs" not in browser_of(cast.participant).get("/").text
    assert api_of(None).get("/api/v1/competitions").json() == {"items": [], "count": 0}
    assert api_of(cast.participant).get("/api/v1/me").json()["teams"] == []
    assert "Draft" in browser_of(cast.organizer).get("/").text


@pytest.mark.parametrize("path", ["/", "/c/signs/"])
def test_deadline_shows_in_utc_with_a_countdown(cast, path):
    cast.change_phase(closes_at=datetime(2099, 3, 1, 23, 59, tzinfo=UTC))
    page = browser_of(None).get(path).text
    assert "1 Mar 2099, 23:59 UTC" in page
    assert 'data-countdown="2099-03-01T23:59:00+00:00"' in page


def test_competition_state_follows_its_ranked_phases(cast):
    def state():
        return schedule_of(Competition.objects.get()).state

    make_phase(cast.task, "trial", is_trial=True)
    assert state() == "open"
    cast.change_phase(opens_at=timezone.now() + DAY)
    assert state() == "upcoming"
    cast.change_phase(opens_at=None, closes_at=timezone.now() - DAY)
    assert state() == "closed"
    make_phase(cast.task, "after", continues=cast.phase)
    assert state() == "post-competition"


def test_pages_and_announcements_are_not_even_named_before_they_may_be_read(cast):
    competition = cast.competition
    competition.pages.create(slug="rules", title="Team rules", body="Be **fair**", audience="registered")
    competition.announcements.create(title="Team news", body="More images", audience="registered")
    competition.announcements.create(title="Winners", body="To come", release_at=timezone.now() + DAY)
    for user, expected in [(cast.outsider, []), (cast.participant, ["Team rules", "Team news"])]:
        for reply in (browser_of(user).get("/c/signs/"), api_of(user).get("/api/v1/competitions/signs")):
            assert [title for title in ("Team rules", "Team news", "Winners") if title in reply.text] == expected
    assert browser_of(cast.outsider).get("/c/signs/pages/rules/").status_code == 404
    assert "Be <strong>fair</strong>" in browser_of(cast.participant).get("/c/signs/pages/rules/").text


def test_markdown_cannot_carry_a_script(cast):
    Competition.objects.update(terms="<script>alert(1)</script> [link](javascript:alert(1))")
    page = browser_of(None).get("/c/signs/terms/").text
    assert "&lt;script&gt;alert(1)" in page
    assert 'href="javascript' not in page


def test_many_tasks_share_one_tab(cast):
    def tabs():
        page = BeautifulSoup(browser_of(cast.participant).get("/c/signs/").text, "lxml")
        return [tab.text for tab in page.select("nav[aria-label=Competition] a")]

    assert tabs() == ["Overview", "Words", "Questions", "My team"]
    for number in range(5):
        Task.objects.create(competition=cast.competition, title=f"Task {number}", slug=f"task-{number}")
    cast.competition.downloads.create(title="Images")
    assert tabs() == ["Overview", "Tasks", "Downloads", "Questions", "My team"]


@pytest.mark.parametrize(
    "path", ["/", "/c/signs/", "/c/signs/downloads/", "/api/v1/competitions", "/api/v1/competitions/signs"]
)
def test_query_count_does_not_grow_with_the_rows(cast, path):
    def add_rows(number):
        for competition in (cast.competition, Competition.objects.create(slug=f"other-{number}", published=True)):
            task = Task.objects.create(competition=competition, slug=f"task-{number}")
            first = Phase.objects.create(task=task, slug="first", setup=cast.phase.active_setup)
            Phase.objects.create(task=task, slug="after", continues=first)
            for items in (competition.announcements, competition.downloads):
                items.create(title="Item", audience="submitted")
            competition.pages.create(slug=f"page-{number}", audience="registered")

    def queries():
        with CaptureQueriesContext(connection) as captured:
            assert client.get(path).status_code == 200
        return len(captured)

    client = api_of(cast.participant) if "api" in path else browser_of(cast.participant)
    add_rows(0)
    few = queries()
    for number in range(1, 5):
        add_rows(number)
    assert queries() == few
