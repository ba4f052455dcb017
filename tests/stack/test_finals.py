"""A team's finals in Chromium, from the pick to the name on the revealed board."""

import pytest
from playwright.sync_api import expect

from tests.stack.browser import sign_in

pytestmark = pytest.mark.stack

ENTER = """
from tests.competitions.cast import make_cast
from tests.competitions.leaderboards.reading import use_split_phase
cast = make_cast()
use_split_phase(cast)
cast.submit("12", by=cast.rival)
answer = [cast.submit("2356", method=name, visibility=name).pk for name in ("private", "anonymous", "public")]
"""
REVEAL = """
from competitions.accounts.models import User
from competitions.catalog.models import Phase
from competitions.organizing.schedule import reveal_now
reveal_now([Phase.objects.get(slug="final")], actor=User.objects.get(username="organizer"))
"""


def test_anonymous_pick_wins_and_adds_its_name_and_a_private_method_adds_no_row(site, page):
    private, anonymous, _ = site.python(ENTER)
    sign_in(page, site.url, "participant")

    def change(entry, visibility):
        page.goto(f"{site.url}/submissions/{entry}/")
        page.get_by_role("link", name="Edit method").click()
        page.check(f"[name=visibility][value={visibility}]")
        with page.expect_navigation():
            page.get_by_role("button", name="Save").click()

    def expect_rows(*methods):
        page.goto(f"{site.url}/c/signs/words/leaderboard/")
        expect(page.locator("tbody th > a")).to_have_text(list(methods))

    page.goto(f"{site.url}/submissions/{private}/")
    expect(page.get_by_role("button", name="Pick as final")).to_have_count(0)
    page.goto(f"{site.url}/submissions/{anonymous}/")
    with page.expect_navigation():
        page.get_by_role("button", name="Pick as final").click()
    site.python(REVEAL)
    expect_rows("Anonymous method", "Reader")

    change(anonymous, "private")
    expect(page.get_by_text("cannot become private")).to_be_visible()
    change(private, "public")
    change(anonymous, "public")
    expect_rows("anonymous", "Reader")
