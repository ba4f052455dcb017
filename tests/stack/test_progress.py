"""An organizer sees an audit and a report go on, in the browser and in a terminal."""

import io
import subprocess
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from tests.stack.browser import page_faults, sign_in
from tests.stack.site import Site

pytestmark = pytest.mark.stack
ADMIN = "/admin/catalog"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """With one scored entry, and no worker."""
    with Site(tmp_path_factory.mktemp("site"), TTY_COMPATIBLE="1", TERM="xterm") as site:
        site.python("from tests.competitions.cast import drain, make_cast; make_cast().queue(); drain()")
        site.start("web", options=["--processes=1"])
        yield site


def test_an_audits_bar_moves_without_a_reload_and_gives_way_to_the_result(site, page):
    sign_in(page, site.url, "organizer")
    page.goto(f"{site.url}{ADMIN}/phase/1/audit/")
    page.get_by_role("button", name="Audit the truth").click()
    expect(page.get_by_role("progressbar", name="Waiting for a worker")).to_be_visible()
    site.python("from competitions.catalog.models import TruthAudit; TruthAudit.objects.update(done=20, total=50)")
    expect(page.get_by_role("progressbar", name="20 of 50 entries read")).to_have_attribute("value", "20")
    site.python("from tests.competitions.cast import drain; drain()")
    expect(page.get_by_role("main")).to_contain_text("Suspects need entries of at least 2 teams")


def test_a_bar_shows_until_the_report_is_saved(site, page):
    sign_in(page, site.url, "organizer")
    page.goto(f"{site.url}{ADMIN}/competition/1/control/")
    bar, held = page.get_by_role("progressbar", name="Writing the report"), []
    page.route("**/report/", lambda route: held.append(route))
    expect(bar).to_be_hidden()
    with page.expect_request("**/report/"):
        page.get_by_role("link", name="Download the report").click()
    expect(bar).to_be_visible()
    assert page_faults(page) == []
    with page.expect_download() as download:
        held[0].continue_()
    expect(bar).to_be_hidden()
    assert download.value.suggested_filename == "signs-report.zip"
    assert "report.tex" in ZipFile(io.BytesIO(download.value.path().read_bytes())).namelist()


def test_the_report_command_shows_its_steps_in_a_terminal(site, tmp_path):
    command = [*site.command, "report", "signs", tmp_path / "report.zip"]
    done = subprocess.run(command, env=site.environment, capture_output=True, text=True, check=True)
    assert ("Drawing tables and figures" in done.stderr, done.stdout[:5]) == (True, "Wrote")
