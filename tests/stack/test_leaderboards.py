"""The leaderboard and the comparison in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.competitions.cast import result_file
from tests.stack.browser import strict_page
from tests.stack.site import outcome

pytestmark = pytest.mark.stack
ADD_FILTER_AND_OVERALL = """
from competitions.catalog.models import Competition, Phase
competition = Competition.objects.get()
competition.fact_fields.create(label="Size", key="size", kind="number", on_leaderboard=True)
competition.overall_rankings.create(title="All", slug="all", rows="method").set_boards({Phase.objects.get(): ""})
"""


def upload(api, method, right):
    files = {"files": ("results.json", result_file(right).read())}
    fields = {"method": method, "fact.size": "1"}
    reply = api.post("/competitions/signs/tasks/words/submissions", data=fields, files=files)
    return outcome(api, reply.raise_for_status().json()["id"])


@pytest.fixture(scope="module")
def api(site):
    site.make_cast()
    site.python(ADD_FILTER_AND_OVERALL)
    with site.api("participant") as api:
        upload(api, "Strong reader", "12345")
        upload(api, "Weak reader", "14")
        upload(api, "Weakest reader", "4")
        yield api


@pytest.fixture
def board_url(site, api):
    return f"{site.url}/c/signs/words/leaderboard/"


def test_an_open_board_shows_a_new_entry_by_itself(api, board_url, page):
    page.goto(board_url)
    upload(api, "Newcomer", "123456")

    expect(page.locator("tbody tr").first).to_contain_text("Newcomer", timeout=15_000)
    expect(page.locator(".plots img").first).to_have_js_property("naturalWidth", 440)


def test_a_third_tick_replaces_the_oldest(board_url, page):
    page.goto(board_url)
    for method in ("Weakest reader", "Weak reader", "Strong reader"):
        page.get_by_label(f"Compare {method}").check()
    page.get_by_role("button", name="Compare").click()

    expect(page.locator(".comparison").first).to_contain_text("Strong reader leads Weak reader by 50.00")


def test_sorting_searching_and_comparing_need_no_javascript(board_url, browser):
    with strict_page(browser, java_script_enabled=False) as page:
        page.goto(board_url)
        page.get_by_role("link", name="Rank", exact=True).click()
        page.get_by_role("searchbox").fill("weak")
        page.get_by_role("button", name="Search").click()
        expect(page.locator("tbody th > a")).to_have_text(["Weakest reader", "Weak reader"])

        for box in page.get_by_role("checkbox").all():
            box.check()
        page.get_by_role("button", name="Compare").click()
        expect(page.locator(".comparison").first).to_contain_text("Weak reader leads Weakest reader by 16.66")


def test_a_tick_comes_along_to_another_search_and_the_board_refreshes_after_back(api, board_url, page):
    page.goto(board_url + "?search=strong&ranking=oov_crw")
    page.get_by_label("Compare Strong reader").check()
    page.get_by_role("searchbox").fill("weak")
    page.get_by_role("button", name="Search").click()
    page.get_by_label("Compare Weak reader").check()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".comparison").first).to_contain_text("Strong reader leads Weak reader")

    page.go_back()
    upload(api, "Weak newcomer", "1")
    expect(page.locator("tbody")).to_contain_text("Weak newcomer", timeout=15_000)
    expect(page.get_by_label("Strong reader")).to_be_checked()


def test_a_filtered_board_refreshes_too(api, board_url, page):
    page.goto(board_url + "?fact.size=5")
    upload(api, "Small newcomer", "2")

    expect(page.locator("tbody")).to_contain_text("Small newcomer", timeout=15_000)


def test_a_phone_keeps_an_overall_rankings_headings_ranks_names_and_means_in_view(site, api, browser):
    with strict_page(browser, viewport={"width": 320, "height": 200}) as page:
        page.goto(f"{site.url}/c/signs/overall/all/ranking/")
        page.locator(".table-frame").evaluate("frame => { frame.scrollIntoView(); frame.scrollTo(1000, 1000); }")

        for selector in ("thead .method", "td.rank", "tbody .method", "td.ranked"):
            expect(page.locator(selector).last).to_be_in_viewport(ratio=0.9)


def test_a_phone_keeps_rank_name_tick_and_ranked_score_beside_the_sorted_column(board_url, browser):
    with strict_page(browser, viewport={"width": 390, "height": 400}) as page:
        page.goto(board_url + "?ranking=oov_crw")
        page.get_by_role("link", name="Date").click()
        page.wait_for_url("**#sorted")
        page.locator(".table-frame").evaluate("frame => { frame.scrollIntoView(); frame.scrollTop = 1000; }")

        for selector in ("#sorted", "td.rank input", "tbody .method > a", "td.ranked", "td.date"):
            expect(page.locator(selector).last).to_be_in_viewport(ratio=0.9)
        expect(page.get_by_text("Scroll sideways")).to_be_visible()


def test_headings_stay_in_view_as_a_desktop_page_scrolls(board_url, page):
    page.set_viewport_size({"width": 1280, "height": 200})
    page.goto(board_url)
    page.locator("tbody tr").nth(1).evaluate("row => row.scrollIntoView()")

    expect(page.get_by_role("link", name="Rank", exact=True)).to_be_in_viewport()
    expect(page.get_by_text("Scroll sideways")).to_be_hidden()
