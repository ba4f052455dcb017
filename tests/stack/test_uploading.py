"""The submit page in Chromium, and early refusals over a real connection."""

import pytest
from playwright.sync_api import expect

from tests.competitions.cast import result_file
from tests.competitions.submissions.uploads import broken_file
from tests.stack.browser import page_faults, sign_in, strict_page

pytestmark = pytest.mark.stack

MAKE_TRANSFER = """(files) => {
    const transfer = new DataTransfer();
    for (const [name, text] of files) transfer.items.add(new File([text], name));
    return transfer;
}"""


@pytest.fixture(scope="module")
def submit_url(site):
    site.make_cast()
    site.python("from competitions.catalog.models import Task; Task.objects.update(limits={'upload_megabytes': 1})")
    return f"{site.url}/c/signs/words/submit/"


@pytest.fixture
def form(site, submit_url, page):
    sign_in(page, site.url, "participant")
    page.goto(submit_url)
    return page


def drop(page, files):
    transfer = page.evaluate_handle(MAKE_TRANSFER, list(files.items()))
    for event in ("dragover", "drop"):
        page.dispatch_event(".dropzone", event, {"dataTransfer": transfer})


def test_dropped_files_are_checked_then_submitted_and_the_page_follows_them(site, form):
    drop(form, {"results.json": broken_file().read().decode()})
    form.get_by_role("button", name="Check my file").click()
    expect(form.locator(".problems")).to_contain_text("results.json, [0]", timeout=30_000)
    assert page_faults(form) == []

    answers = {"a.json": ("1", "Taronga"), "b.json": ("4", "park")}
    drop(form, {name: f'[{{"text_id": "{key}", "transcription": "{text}"}}]' for name, (key, text) in answers.items()})
    expect(form.locator(".chosen")).to_contain_text("a.json, b.json")
    form.get_by_label("Method name").fill("Dropped")
    site.kill("worker")
    form.get_by_role("button", name="Submit").click()
    expect(form.locator("#waiting")).to_contain_text("number 1 in the queue")
    site.start("worker")
    # One word in three is right, in and out of vocabulary.
    expect(form.locator(".tiles dd").first).to_have_text("33.33", timeout=60_000)


def test_file_past_the_limit_is_never_sent(form):
    sent = []
    form.on("request", lambda request: sent.append(request.url))
    drop(form, {"results.json": " " * (2**20 + 1)})
    form.get_by_label("Method name").fill("Large")
    form.get_by_role("button", name="Submit").click()
    expect(form.get_by_role("alert")).to_have_text("The upload is 1.1 MB; the limit is 1 MB.")
    assert [url for url in sent if "/submit/" in url] == []


def test_upload_works_without_javascript(site, submit_url, browser):
    with strict_page(browser, java_script_enabled=False) as page:
        sign_in(page, site.url, "rival")
        page.goto(submit_url)
        file = {"name": "results.json", "mimeType": "application/json", "buffer": result_file().read()}
        page.get_by_label("Result files").set_input_files(file)
        page.get_by_label("Method name").fill("Plain")
        page.get_by_role("button", name="Submit").click()
        expect(page.locator(".tiles dd").first).to_have_text("100.00", timeout=60_000)


def test_client_that_is_still_sending_hears_why_it_was_refused(site, submit_url):
    with site.api("participant") as api:
        files = {"files": ("results.json", b" " * 50 * 2**20)}
        reply = api.post("/competitions/signs/tasks/words/submissions", data={"method": "Large"}, files=files)
    assert (reply.status_code, reply.json()["detail"]) == (413, "The upload is 50.1 MB; the limit is 1 MB.")


def test_one_click_checks_or_sends_a_refused_file_again_in_its_encoding(site, form):
    content = '[{"text_id": "1", "transcription": "Привет"}, {"text_id": "4", "transcription": "park"}]'
    file = {"name": "results.json", "mimeType": "application/json", "buffer": content.encode("cp1251")}
    form.set_input_files("#id_files", file)
    form.get_by_role("button", name="Check my file").click()
    form.get_by_role("listitem").filter(has_text="Привет").get_by_role("button").click()
    expect(form.locator("#outcome")).to_contain_text("The format is right")
    expect(form.get_by_label("Text encoding")).to_have_value("windows-1251")

    form.get_by_label("Text encoding").select_option("")
    form.get_by_label("Method name").fill("Cyrillic")
    form.get_by_role("button", name="Submit").click()
    right_line = form.get_by_role("listitem").filter(has_text="Привет")
    expect(right_line).to_contain_text("Cyrillic (Windows-1251)")
    assert page_faults(form) == []
    right_line.get_by_role("button").click()
    expect(form.get_by_role("link", name="See the leaderboard")).to_be_visible()


def test_second_file_joins_the_first_or_says_that_it_took_its_place(form):
    drop(form, {"a.json": "[]"})
    drop(form, {"b.json": "[]"})
    expect(form.locator(".chosen")).to_have_text("a.json, b.json (0.1 KB)")
    form.get_by_label("Result files").set_input_files({"name": "c.json", "mimeType": "text/plain", "buffer": b"[]"})
    expect(form.locator(".replaced")).to_contain_text("In place of a.json, b.json.")
    form.get_by_role("button", name="Keep both").click()
    assert form.evaluate("[...id_files.files].map(file => file.name)") == ["c.json", "a.json", "b.json"]
    form.get_by_role("button", name="Clear").click()
    assert form.evaluate("id_files.files.length") == 0


def test_back_brings_an_empty_form_and_a_long_name_leaves_the_score_in_view(form):
    form.set_viewport_size({"width": 390, "height": 800})
    drop(form, {"results.json": result_file("1").read().decode()})
    form.get_by_label("Method name").fill("Long" * 25)
    form.get_by_role("button", name="Submit").click()
    expect(form.locator(".entry .badge.scored")).to_be_visible()
    form.go_back()
    form.get_by_role("button", name="Submit").click()
    assert form.evaluate("id_files.files.length") == 0
    form.reload()
    score = form.locator(".history tbody td.number").first.bounding_box()
    assert score["x"] + score["width"] <= 390


def test_enter_keeps_the_invitation_link_and_the_button_copies_it(site, form):
    form.context.grant_permissions(["clipboard-read", "clipboard-write"])
    form.goto(f"{site.url}/c/signs/team/")
    link = form.get_by_label("Invitation link").input_value()
    form.get_by_label("Invitation link").press("Enter")
    form.get_by_role("button", name="Copy the link").click()
    expect(form.get_by_role("button", name="Copied")).to_be_visible()
    assert form.evaluate("navigator.clipboard.readText()") == link
    form.reload()
    expect(form.get_by_label("Invitation link")).to_have_value(link)


def test_long_username_keeps_the_teams_page_within_a_phone(site, form):
    site.python(
        "from tests.competitions.cast import make_user; team = Team.objects.get(name='Home team')\n"
        "team.memberships.create(competition=team.competition, user=make_user('colleague_' * 6))"
    )
    form.set_viewport_size({"width": 390, "height": 800})
    form.goto(f"{site.url}/c/signs/team/")
    assert form.evaluate("document.documentElement.scrollWidth") == 390
