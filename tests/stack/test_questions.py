"""A question is asked and answered in a real browser, and then read from an archive with the server gone."""

import pytest
from playwright.sync_api import expect

from tests.stack.browser import page_faults, sign_in, strict_page
from tests.stack.site import Site

pytestmark = pytest.mark.stack

CONTENT = """
from tests.competitions.cast import make_cast
make_cast().submit()
"""


def test_answered_question_and_the_board_outlive_the_server(tmp_path, browser):
    with Site(tmp_path / "site") as site:
        site.python(CONTENT)
        site.start("web")
        with strict_page(browser) as asker, strict_page(browser) as organizer:
            sign_in(asker, site.url, "participant")
            asker.goto(f"{site.url}/c/signs/")
            asker.get_by_role("link", name="Questions").click()
            asker.get_by_role("link", name="Ask a question").click()
            asker.get_by_label("Title").fill("Is case ignored?")
            asker.get_by_label("Text", exact=True).fill("With $n$ words: ![my plot](https://example.org/plot.png)")
            asker.get_by_role("button", name="Preview").click()
            expect(asker.get_by_role("link", name="my plot")).to_be_visible()
            asker.get_by_role("button", name="Post question").click()
            expect(asker.get_by_role("heading", name="Is case ignored?")).to_be_visible()
            sign_in(organizer, site.url, "organizer")
            organizer.goto(asker.url)
            organizer.get_by_label("Your reply").fill("No, it counts.")
            organizer.get_by_role("button", name="Post reply").click()
            expect(organizer.locator(".answer")).to_contain_text("No, it counts.")
    site.rubric("archive", "signs", str(tmp_path / "archive"))

    with strict_page(browser, offline=True) as page:
        failed = []
        page.on("requestfailed", lambda request: failed.append(request.url))
        page.goto((tmp_path / "archive" / "index.html").as_uri())
        page.get_by_role("link", name="Leaderboard").first.click()
        plot = page.get_by_role("img", name="Plot").first
        plot.scroll_into_view_if_needed()
        expect(plot).not_to_have_js_property("naturalWidth", 0)
        page.get_by_role("table").get_by_role("link", name="Reader").click()
        page.get_by_role("link", name="Questions").click()
        page.get_by_role("link", name="Is case ignored?").click()
        expect(page.locator(".answer")).to_contain_text("No, it counts.")
        assert failed == []
        assert page_faults(page) == []
