"""Crawls the demo, and holds each kind of page to axe, to a phone's width and to a quiet console."""

import io
from collections import deque
from urllib.parse import urldefrag, urlsplit

import httpx
import pikepdf
import pytest
from django.urls import resolve
from playwright.sync_api import expect

from tests.stack.browser import page_faults, strict_page
from tests.stack.demo import Demo
from tests.stack.latex import compile_body, compile_report
from tests.stack.site import outcome

pytestmark = [pytest.mark.stack, pytest.mark.timeout(1500)]

# The demo has none of these, and their pages would be left out or empty.
CONTENT = """
from tests.competitions.cast import make_team, make_user
oov = Competition.objects.get(slug="oov")
oov.terms = "Do not train on the test images."
oov.save()
oov.announcements.create(title="The test set is out", body="Find it under **Downloads**.")
oov.pages.create(title="Rules", slug="rules", body="| Teams | Quota |\\n|---|---|\\n| One a person | 3 a day |")
make_team(oov, "Waiting team", make_user("rival"), status="pending")
Phase.objects.filter(task__competition=oov).update(closes_at="2099-03-01T23:59Z")
"""
# The protocol behind each address that belongs to a task, by the address's start.
PROTOCOLS = """
answer = {}
for task in Task.objects.all():
    starts = [task.get_absolute_url(), f"/admin/catalog/task/{task.pk}/change/"]
    starts += [entry.get_absolute_url() for entry in Submission.objects.filter(phase__task=task)]
    answer |= dict.fromkeys(starts, f"{task.protocol} {task.accepts}")
"""
# Pages that a form or another site leads to.
UNLINKED = ["/submissions/1/versus/2/", "/c/oov/end-to-end/leaderboard/embed/"]
FOR_EACH_PROTOCOL = {"task", "leaderboard", "submission", "result", "result-gallery", "result-sample"}
REACHED = {
    "stranger": {"home", "competition", "page", "terms", "downloads", "account_signup", "comparison", "thread"},
    "participant": {"team", "leave", "submit", "method", "tokens", "mfa_activate_totp", "delete_account", "ask"},
    "organizer": {"join", "catalog_competition_control", "catalog_phase_truth", "participants_team_grant"},
}


class Crawl:
    """Checks each route once for each visitor, and once for each protocol."""

    def __init__(self, demo):
        self.demo = demo
        self.protocols = demo.python(PROTOCOLS)
        self.visitors_seen, self.protocols_seen = set(), set()

    def run(self, page, visitor, starts):
        """The names of the routes that were checked, and the faults."""
        names, faults = set(), []
        page.on("console", lambda line: line.type == "error" and faults.append(f"{page.url}: {line.text}"))
        waiting = deque(self.demo.url + path for path in starts)
        while waiting:
            url = waiting.popleft()
            match = resolve(urlsplit(url).path)
            if not self.take(url, match, visitor):
                continue
            reply = page.request.get(url)
            if not reply.ok:
                faults.append(f"{url}: a link to HTTP {reply.status}")
            elif reply.headers["content-type"].startswith("text/html"):
                page.goto(url)
                names.add(match.url_name)
                faults += page_faults(page)
                links = page.eval_on_selector_all("a[href]", "links => links.map(link => link.href)")
                waiting += [urldefrag(link).url for link in links if str(link).startswith(self.demo.url + "/")]
        return names, faults

    def take(self, url, match, visitor):
        """Whether the address is of a new kind, which from now on it is not."""
        path = urlsplit(url).path
        protocol = next((protocol for start, protocol in self.protocols.items() if path.startswith(start)), None)
        by_visitor, by_protocol = (match.route, visitor), (match.route, match.url_name, protocol)
        is_new = by_visitor not in self.visitors_seen or by_protocol not in self.protocols_seen
        self.visitors_seen.add(by_visitor)
        self.protocols_seen.add(by_protocol)
        return is_new


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Demo(tmp_path_factory.mktemp("demo")) as demo:
        demo.python(CONTENT)
        yield demo


@pytest.fixture
def own_submission(demo):
    sample = next((demo.folder / "data" / "samples" / "oov" / "end-to-end").iterdir())
    with demo.api("participant") as api:
        files = {"files": (sample.name, sample.read_bytes())}
        sent = api.post("/competitions/oov/tasks/end-to-end/submissions", data={"method": "Sample"}, files=files)
        return outcome(api, sent.raise_for_status().json()["id"])["id"]


def test_every_page_is_accessible_fits_a_phone_and_logs_no_error(demo, own_submission, browser):
    crawl, faults = Crawl(demo), []
    starts = {
        "stranger": ["/", *UNLINKED],
        "participant": ["/", f"/submissions/{own_submission}/"],
        "organizer": ["/", *(start for start in crawl.protocols if start.startswith("/admin/"))],
    }
    for visitor, expected in REACHED.items():
        with strict_page(browser) as page:
            if visitor != "stranger":
                demo.sign_in(page, visitor)
            names, found = crawl.run(page, visitor, starts[visitor])
        faults += found
        assert expected - names == set(), visitor
    assert faults == []
    reached = {(name, protocol) for _, name, protocol in crawl.protocols_seen}
    # A closed task shows the public no sample of its test set.
    with_open_samples = {protocol for protocol in crawl.protocols.values() if not protocol.endswith("programs")}
    assert {(name, protocol) for name in FOR_EACH_PROTOCOL for protocol in with_open_samples} - reached == set()


def test_the_page_for_a_wrong_address_is_as_good_as_any(demo, page):
    assert page.goto(f"{demo.url}/c/no-such-competition/").status == 404
    assert page_faults(page) == []


def test_the_demos_reports_and_board_tables_fit_an_lncs_page(demo, tmp_path):
    """It is here to share the demo, which is slow to start."""
    for slug in demo.python("answer = list(Competition.objects.values_list('slug', flat=True))"):
        demo.rubric("report", slug, tmp_path / "report.zip")
        assert "ranks first" in compile_report(tmp_path / "report.zip", tmp_path / slug)
    tasks = demo.python("answer = [task.get_absolute_url() for task in Task.objects.all()]")
    tables = [httpx.get(f"{demo.url}{task}leaderboard/export.tex").raise_for_status().text for task in tasks]
    assert compile_body("\n".join(tables), tmp_path).count("Ranked by") == len(tasks)


def test_the_demos_certificate_is_valid_and_prints_on_one_sheet(demo, page):
    page.goto(f"{demo.url}/c/past/")
    page.get_by_role("link", name="its certificate").click()
    expect(page.get_by_text("This certificate is valid.")).to_be_visible()
    assert page_faults(page) == []
    with pikepdf.open(io.BytesIO(page.pdf(prefer_css_page_size=True))) as printed:
        assert len(printed.pages) == 1
