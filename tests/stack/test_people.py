"""Joining, teams and accounts in a real browser."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.competitions.accounts.provider import serving_provider
from tests.stack.browser import sign_in, strict_page
from tests.stack.site import Site

pytestmark = pytest.mark.stack

CONTENT = """
from datetime import UTC, datetime
from django.core.files.base import ContentFile
from competitions.catalog.storage import store
from tests.competitions.cast import make_cast, make_phase

cast = make_cast()
signs = cast.competition
signs.title, signs.summary = "Reading Street Signs", "Read words that no training set contains."
signs.description = "Most readers lean on a vocabulary. This competition measures **how far** they get without it."
signs.terms = "Do not train on the test images."
signs.save()
cast.change_phase(closes_at=datetime(2099, 3, 1, 23, 59, tzinfo=UTC))
for number in range(2, 7):
    task = signs.tasks.create(title=f"Task {number}: scripts", slug=f"t{number}", protocol=cast.task.protocol)
    make_phase(task, opens_at=datetime(2099, 1, 1, tzinfo=UTC))
signs.announcements.create(title="The test set is out", body="Find it under Downloads.")
signs.pages.create(title="Rules", slug="rules", body="One team a person.")
for title, audience in [("Training set", "public"), ("Test set", "submitted")]:
    file = store(ContentFile(b"pixels", name="scans.zip"))
    signs.downloads.create(title=title, description="Photographs of signs.", audience=audience, file=file)
"""
COMPETITION_PAGES = ["", "pages/rules/", "downloads/", "team/"]
ACCOUNT_PAGES = ["tokens/", "email/", "password/change/", "2fa/", "2fa/totp/activate/", "3rdparty/", "delete/"]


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
        colleague.get_by_role("button", name="Join the team").click()
        expect(colleague.get_by_text('You are in the team "newcomer"')).to_be_visible()
    page.reload()
    expect(page.get_by_role("listitem")).to_contain_text(["newcomer", "scholar"])


def test_deadline_shows_in_the_readers_zone_too(site, browser):
    with strict_page(browser, timezone_id="Asia/Tokyo") as page:
        page.goto(site.url)
        expect(page.locator("time")).to_have_text("2 Mar 2099, 08:59 GMT+9 (1 Mar 2099, 23:59 UTC)")
        expect(page.locator("[data-countdown]")).to_contain_text("min left")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_pages_pass_axe_and_fit_a_phone(site, browser, scheme):
    visits = {
        None: ["/", "/accounts/login/", "/accounts/signup/", "/accounts/password/reset/"],
        "outsider": ["/c/signs/join/", *(f"/accounts/{path}" for path in ACCOUNT_PAGES)],
        "participant": [f"/c/signs/{path}" for path in COMPETITION_PAGES],
    }
    for username, paths in visits.items():
        with strict_page(browser, color_scheme=scheme, viewport={"width": 375, "height": 700}) as page:
            if username:
                sign_in(page, site.url, username)
            for path in paths:
                assert page.goto(site.url + path).ok, path
                assert page.evaluate("document.documentElement.scrollWidth") <= 375, path
                findings = Axe().run(page)
                assert findings.violations_count == 0, f"{path}: {findings.generate_report()}"
