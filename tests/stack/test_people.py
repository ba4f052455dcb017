"""Joining, teams and accounts in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.competitions.accounts.provider import serving_provider
from tests.stack.browser import page_faults, sign_in, strict_page
from tests.stack.site import Site

pytestmark = pytest.mark.stack

CONTENT = """
from datetime import UTC, datetime
from tests.competitions.cast import make_cast

cast = make_cast()
signs = cast.competition
signs.terms = "Do not train on the test images."
signs.save()
cast.change_phase(closes_at=datetime(2099, 3, 1, 23, 59, tzinfo=UTC))
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serving_provider() as provider, Site(tmp_path_factory.mktemp("site"), **provider) as site:
        site.python(CONTENT)
        site.start("web")
        yield site


def test_newcomer_joins_and_a_colleague_follows_the_invitation_through_single_sign_on(site, page, browser):
    page.goto(f"{site.url}/c/signs/")
    page.get_by_role("link", name="Join this competition").click()
    page.get_by_role("link", name="Create an account").click()
    page.get_by_label("Username").fill("newcomer")
    page.get_by_label("Email").fill("newcomer@example.org")
    page.get_by_label("Password").fill("vellum and oak gall")
    page.get_by_role("button", name="Sign up").click()
    page.get_by_label("I accept").check()
    page.get_by_role("button", name="Join").click()
    page.get_by_role("link", name="My team").click()
    with strict_page(browser) as colleague:
        colleague.goto(page.get_by_label("Invitation link").input_value())
        colleague.get_by_role("link", name="Continue with University").click()
        colleague.get_by_role("button", name="Continue").click()
        colleague.get_by_label("I accept").check()
        assert page_faults(colleague) == []
        colleague.get_by_role("button", name="Join the team").click()
        expect(colleague.get_by_text('You are in the team "newcomer"')).to_be_visible()
    page.reload()
    expect(page.get_by_role("listitem")).to_contain_text(["newcomer", "scholar"])


def test_deadline_shows_in_the_readers_zone_too(site, browser):
    with strict_page(browser, timezone_id="Asia/Tokyo") as page:
        page.goto(site.url)
        expect(page.locator("time")).to_have_text("1 Mar 2099, 23:59 UTC (2 Mar 2099, 08:59 your time)")
        expect(page.locator("[data-countdown]")).to_contain_text("min left")


def test_page_opened_earlier_keeps_newer_changes_and_shows_a_conflict(site, page, browser):
    sign_in(page, site.url, "organizer")
    page.goto(f"{site.url}/admin/catalog/competition/1/change/")
    with strict_page(browser) as colleague:
        sign_in(colleague, site.url, "organizer")
        colleague.goto(page.url)
        colleague.get_by_label("Summary").fill("Theirs")
        colleague.get_by_label("Description").fill("Two\nlines")
        colleague.get_by_label("Allow private methods").uncheck()
        colleague.get_by_role("button", name="Save").click()
        expect(colleague.get_by_text("Signs was saved")).to_be_visible()
    page.get_by_label("Summary").fill("Mine")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".errorlist")).to_contain_text(["It is now: “Theirs”."])
    assert page_faults(page) == []
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Signs was saved")).to_be_visible()
    saved = "answer = Competition.objects.values_list('summary', 'description', 'allow_private_methods').get()"
    assert site.python(f"from competitions.catalog.models import Competition; {saved}") == [
        "Mine",
        "Two\r\nlines",
        False,
    ]
