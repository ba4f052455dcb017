"""An image from upload to leaderboard, on a site's real processes."""

import pytest
from playwright.sync_api import expect

from tests.evaluation.programs.containers import CLASSIFY, gzipped, image, script_image
from tests.stack.browser import page_faults, sign_in
from tests.stack.site import outcome
from tests.stack.test_programs import SET_UP, board, send

pytestmark = pytest.mark.stack


def test_image_goes_through_a_trial_and_a_closed_phase_and_a_broken_one_is_free(site, page):
    site.python(SET_UP)
    content = gzipped(script_image(f"{CLASSIFY}echo $MODEL loaded", Env=["MODEL=Strokes"]))
    sign_in(page, site.url, "participant")
    page.goto(f"{site.url}/c/signs/closed/submit/?phase=trial")
    upload = {"name": "entry.tar.gz", "mimeType": "application/gzip", "buffer": content}
    page.get_by_label("Program", exact=True).set_input_files(upload)
    page.get_by_label("Method name").fill("Trial")
    page.get_by_role("button", name="Submit").click()
    expect(page.locator(".run-log")).to_contain_text("Strokes loaded", timeout=60_000)
    expect(page.locator(".tiles dd").first).to_have_text("50.00", timeout=60_000)
    assert page_faults(page) == []

    with site.api("participant") as api:
        closed = outcome(api, send(api, "entry.tar.gz", content))
        assert (closed["program"]["log"], board(api)["entry.tar.gz"]["accuracy"]) == (None, 75)
        broken = outcome(api, send(api, "base.tar", image({"a": ""}, Cmd=["bash"])))
    assert (broken["program"]["cause"], broken["program"]["spent_quota"]) == ("not-started", False)
    assert "has no ENTRYPOINT" in str(broken["errors"])
