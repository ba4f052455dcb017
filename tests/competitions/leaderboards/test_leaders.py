"""The leaders and the count of teams, on the home page and the overview."""

import pytest
from bs4 import BeautifulSoup
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from competitions.catalog.models import Competition, Task
from competitions.catalog.setups import Split
from competitions.catalog.storage import store
from competitions.participants import teams
from competitions.participants.models import Team
from competitions.submissions.models import Submission
from tests.competitions.cast import api_of, browser_of, make_phase, make_team, make_user
from tests.competitions.organizing.admin.desk import text_of
from tests.competitions.submissions.programs.closed import text_file
from tests.competitions.submissions.uploads import broken_file, in_minutes


def leaders(user=None):
    """Both pages must agree."""
    pages = (BeautifulSoup(browser_of(user).get(path).text, "lxml") for path in ("/", "/c/signs/"))
    home, overview = (
        [[part.text for part in leader(recursive=False)][:3] for leader in page.select(".leader")] for page in pages
    )
    assert home == overview
    return home


def test_the_leader_follows_the_board(cast):
    assert leaders() == []
    cast.submit("", method="Blank")
    assert leaders() == [["Blank", "0.00", "Home team leads"]]
    cast.submit("123456", by=cast.rival, method="Secret", visibility="private")
    cast.submit("124", by=cast.rival, method="Half")
    assert leaders() == [["Half", "50.00", "Rival team leads"]]
    cast.submit("124", method="Equal")
    assert leaders() == [["Half", "50.00", "Rival team shares the lead"]]
    cast.submit("123456", method="Masked", visibility="anonymous")
    assert leaders() == leaders(cast.organizer) == [["Anonymous method", "100.00", "Anonymous leads"]]


def test_equal_baselines_share_the_lead_of_a_board_of_teams(cast):
    Task.objects.update(board_rows="team")
    cast.submit(method="First")
    cast.submit(method="Second")
    assert leaders()[0][2] == "Home team leads"
    Team.objects.filter(pk=cast.team.pk).update(is_baseline=True)
    cast.submit(method="Third")
    assert leaders()[0][2] == "Home team shares the lead"


def test_a_frozen_board_shows_its_leader_at_the_freeze_and_a_hidden_or_closed_one_none(cast):
    cast.submit("124", method="Early")
    cast.change_phase(board="frozen", freeze_at=timezone.now())
    cast.submit("123456", by=cast.rival, method="Late")
    assert leaders() == leaders(cast.organizer) == [["Early", "50.00", "Home team leads (frozen)"]]
    cast.change_phase(board="hidden", freeze_at=None)
    assert leaders() == leaders(cast.organizer) == []
    cast.change_phase(board="live", closes_at=timezone.now())
    assert leaders() == []


def test_late_entries_lead_on_the_private_split_only_after_its_reveal(cast):
    cast.change_phase(closes_at=in_minutes(-1))
    phase = make_phase(cast.task, "final", split=Split(private_list=store(text_file("1\n4\n"))))
    make_phase(cast.task, "after", continues=phase)
    cast.submit(phase=phase)
    assert [leader[2] for leader in leaders()] == ["Home team leads (public split)"]
    phase.closes_at = phase.reveal_at = timezone.now()
    phase.save()
    [row] = api_of(None).get("/api/v1/competitions/signs/tasks/words/leaderboard?phase=after").json()["items"]
    assert leaders() == [[row["method"], "100.00", "Home team leads"]]


def test_only_ranked_teams_are_counted(cast):
    make_team(cast.competition, "Waiting", make_user("waiting"), status="pending")
    for name, value in [
        ("is_baseline", True),
        ("is_imported", True),
        ("has_organizer", True),
        ("disqualification", "x"),
    ]:
        Team.objects.filter(pk=make_team(cast.competition, name, make_user(name)).pk).update(**{name: value})
    assert "2 teams take part" in text_of(browser_of(None).get("/c/signs/"))
    assert "2 teams" in text_of(browser_of(None).get("/"))


def test_an_empty_team_is_counted_only_if_it_has_an_entry(cast):
    cast.submit(files=[broken_file()])
    cast.submit(by=cast.rival)
    for user in (cast.participant, cast.rival):
        teams.leave(user, cast.competition)
    assert "1 team takes part" in text_of(browser_of(None).get("/c/signs/"))


def test_a_reported_leader_is_marked(cast):
    cast.submit()
    Submission.objects.update(origin="reported")
    assert leaders() == [["Reader", "100.00", "Home team leads (reported, not checked here)"]]


def test_each_board_has_its_own_leader(cast):
    cast.submit("124", method="Half")
    other = make_phase(Task.objects.create(competition=cast.competition, slug="other", protocol=cast.task.protocol))
    cast.submit("124", phase=other, by=cast.rival, method="Second")
    cast.submit(phase=other, method="Whole")
    assert leaders() == [["Half", "50.00", "Home team leads"], ["Whole", "100.00", "Home team leads"]]


@pytest.mark.parametrize("path", ["/", "/c/signs/"])
def test_queries_do_not_grow_with_the_boards_that_have_a_leader(cast, path):
    def queries():
        Competition.objects.get().save()
        with CaptureQueriesContext(connection) as captured:
            shown = browser_of(None).get(path).text.count('class="leader"')
        return len(captured), shown

    cast.submit()
    few, _ = queries()
    for slug in "abc":
        task = Task.objects.create(competition=cast.competition, slug=slug, protocol=cast.task.protocol)
        cast.submit(phase=make_phase(task))
    assert queries() == (few, 4)
