"""What the admin's forms need a real browser for."""

import os

import pytest
from playwright.sync_api import expect

from tests.stack.browser import page_faults, sign_in, strict_page
from tests.stack.site import Site

pytestmark = pytest.mark.stack
ADMIN = "/admin/catalog"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")) as site:
        site.make_cast()
        site.start("web")
        yield site


def test_a_chosen_file_outlasts_an_error(site, page, tmp_path):
    (path := tmp_path / "images.txt").write_text("Images")
    sign_in(page, site.url, "organizer")
    page.goto(f"{site.url}{ADMIN}/download/add/?competition=1")
    page.fill("[name=title]", "Images")
    page.set_input_files("[name=upload]", path)
    page.fill("[name=path]", "/not/allowed")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was changed")
    assert page_faults(page) == []
    page.fill("[name=path]", "")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Images was saved.")
    expect(page.get_by_role("cell", name="images.txt")).to_be_visible()


def test_a_file_that_changed_after_it_was_chosen_is_asked_for_again(site, page, tmp_path):
    (path := tmp_path / "truth.json").write_text("{")
    # Chromium overlooks a change that comes within a second of the one before.
    os.utime(path, (0, path.stat().st_mtime - 60))
    sign_in(page, site.url, "organizer")
    page.goto(f"{site.url}{ADMIN}/phase/1/truth/")
    page.locator("[type=file]").first.set_input_files(path)
    send = page.locator("form[data-busy] button.button")
    send.click()
    expect(page.get_by_role("alert")).to_contain_text("truth.json")
    path.write_text("[{}]")
    send.click()
    expect(page.locator(".fault")).to_contain_text("choose it again")


def test_a_second_export_at_once_downloads_too(site, page):
    sign_in(page, site.url, "organizer")
    page.goto(f"{site.url}{ADMIN}/competition/1/export/")
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    for _ in range(2):
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        assert download.value.suggested_filename == "signs.zip"


def test_a_deadline_typed_in_aoe_is_read_with_the_readers_time_beside_it(site, page, browser):
    sign_in(page, site.url, "organizer")
    page.goto(f"{site.url}{ADMIN}/competition/1/change/")
    page.get_by_label("Time zone").select_option("AoE")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()
    page.goto(f"{site.url}{ADMIN}/phase/1/change/")
    page.get_by_label("Closes at (AoE)").fill("2099-03-01T23:59")
    with page.expect_navigation():
        page.get_by_role("button", name="Save").click()
    for zone, beside in [("Asia/Tokyo", " (2 Mar 2099, 20:59 your time)"), ("Etc/GMT+12", "")]:
        with strict_page(browser, timezone_id=zone) as reader:
            reader.goto(f"{site.url}/c/signs/")
            expect(reader.locator("time[data-local]").first).to_have_text(f"1 Mar 2099, 23:59 AoE{beside}")
