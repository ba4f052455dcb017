"""docs/organizers.md, followed in a browser. Each page is checked, and its picture left in the test's folder."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.competitions.cast import WORDS, result_file, truth_file
from tests.stack.browser import sign_in
from tests.stack.site import outcome

pytestmark = pytest.mark.stack
PEOPLE = """
from tests.competitions.cast import make_user
make_user("organizer", is_staff=True, is_superuser=True), make_user("participant"), make_user("rival")
"""
JOINING = """
from competitions.participants.teams import found_team
for name in ("participant", "rival"):
    found_team(User.objects.get(username=name), Competition.objects.get(), name=f"Team {name}")
"""


class Tour:
    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        self.faults = []
        page.on("console", lambda line: line.type == "error" and self.faults.append(line.text))

    def follow(self, link, *, check=""):
        self.page.get_by_role("link", name=link, exact=True).first.click()
        self.check(check)

    def press(self, button, *, check=""):
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=button, exact=True).first.click()
        self.check(check)

    def attach(self, label, file):
        self.page.get_by_label(label).set_input_files({"name": file.name, "mimeType": "", "buffer": file.read()})

    def check(self, name):
        self.page.wait_for_load_state()
        for scheme, width in [("dark", 375), ("light", 1200)] if name else []:
            self.page.emulate_media(color_scheme=scheme)
            self.page.set_viewport_size({"width": width, "height": 700})
            self.page.screenshot(path=self.folder / f"{name}-{scheme}.png", full_page=True)
            if self.page.evaluate("document.documentElement.scrollWidth > innerWidth"):
                self.faults.append(f"{name} overflows at {width} px")
            for violation in Axe().run(self.page).response["violations"]:
                self.faults.append(f"{name}, {scheme}: {violation['id']} at {violation['nodes'][0]['html']}")


def test_an_organizer_runs_a_competition_from_an_empty_site(site, page, tmp_path):
    site.python(PEOPLE)
    sign_in(page, site.url, "organizer")
    tour = Tour(page, tmp_path)
    open_a_competition(tour)
    site.python(JOINING)
    page.reload()
    tour.check("waiting")
    tour.press("Approve")
    tour.press("Approve")
    for name, right in [("participant", "123456"), ("rival", "3456")]:
        api, file = site.api(name), result_file(right)
        address = "/competitions/street-signs/tasks/words/submissions"
        sent = api.post(address, data={"method": "Reader"}, files={"files": (file.name, file.read())})
        assert outcome(api, sent.raise_for_status().json()["id"])["status"] == "scored"
    correct_and_reveal(tour)
    board = site.api().get("/competitions/street-signs/tasks/words/leaderboard").json()
    assert [item["team"] for item in board["items"]] == ["Team rival", "Team participant"]
    look_around(tour)
    assert tour.faults == []


def open_a_competition(tour):
    page = tour.page
    tour.follow("Organize", check="empty")
    tour.follow("New competition", check="start")
    page.get_by_label("Title").fill("Street signs")
    tour.press("Create", check="protocols")
    tour.follow("Out-of-Vocabulary: cropped word recognition", check="task")
    page.get_by_label("Title").fill("Words")
    tour.press("Save, and add a phase", check="phase")
    page.get_by_label("Closes at").fill("2099-01-01T12:00")
    page.get_by_label("Hidden until the reveal").check()
    tour.press("Save, and upload truth")
    tour.attach("Truth files", truth_file())
    tour.press("Check and save", check="truth")
    tour.follow("Go on to the overview", check="overview")
    tour.press("Publish")


def correct_and_reveal(tour):
    tour.follow("Close now", check="close")
    tour.press("Close now")
    tour.follow("Truth")
    tour.attach("Truth files", truth_file(WORDS | {"1": "x", "2": "x"}))
    tour.press("Check and save")
    expect(tour.page.get_by_text("2 of 2 ranks would change")).to_be_visible(timeout=60_000)
    tour.check("rescoring")
    tour.press("Switch")
    tour.follow("Reveal now")
    tour.press("Reveal now")


def look_around(tour):
    tour.follow("Teams", check="teams")
    tour.follow("Team rival", check="team")
    tour.follow("Submissions", check="submissions")
    tour.follow("1", check="submission")
    with tour.page.expect_download() as download:
        tour.page.get_by_role("link", name="results.json").click()
    assert download.value.path().read_bytes() == result_file().read()
    tour.follow("Downloads", check="downloads")
    tour.follow("Add download", check="download")
    tour.follow("Audit log", check="audit")
    tour.follow("Mail", check="mail")
    tour.follow("Settings", check="settings")
    tour.follow("Your competitions", check="index")
    tour.follow("Users", check="users")
    tour.follow("rival", check="user")
