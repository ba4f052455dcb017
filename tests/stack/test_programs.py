"""Programs from upload to leaderboard, on a site's real processes."""

import socket
import uuid

import pytest
from playwright.sync_api import expect

from tests.competitions.cast import result_file
from tests.competitions.submissions.programs.closed import CLASSIFY, TASK
from tests.evaluation.programs.building import built, zipped
from tests.evaluation.sandbox.workers import processes_marked
from tests.stack.browser import page_faults, sign_in
from tests.stack.services import wait_until
from tests.stack.site import outcome

pytestmark = pytest.mark.stack

SET_UP = """
from competitions.catalog.storage import local_path
from tests.competitions.cast import make_cast, make_phase
from tests.competitions.submissions.programs.closed import add_closed_task, text_file, TRUTH
competition = make_cast().competition
task = add_closed_task(competition)
caps = {"seconds": 3, "memory_megabytes": 64, "processes": 20, "disk_megabytes": 8}
add_closed_task(competition, slug="tight", program_caps=caps)
answer = str(local_path(task.phases.get(slug="test").setup.truth.files.get().key))
"""
RESCORE = """
import time
from competitions.catalog.models import Phase
from competitions.catalog.setups import create_setup
from competitions.organizing import rescoring
from tests.competitions.submissions.programs.closed import TRUTH, text_file
phase = Phase.objects.get(task__slug="closed", slug="test")
setup = create_setup(phase, truth_files=[text_file(TRUTH.replace("| Ori", "| Eng"))])
rescoring.adopt(phase, setup)
while setup.evaluations.filter(status__in=["queued", "scoring"]).exists():
    time.sleep(0.1)
rescoring.switch(phase)
"""
TIGHT = "/competitions/signs/tasks/tight"


@pytest.fixture(scope="module")
def truth_path(site):
    return site.python(SET_UP)


@pytest.fixture(scope="module")
def api(site, truth_path):
    with site.api("participant") as client:
        yield client


def send(api, name, content, *, task=TASK, **fields):
    reply = api.post(f"{task}/submissions", data={"method": name, **fields}, files={"files": (name, content)})
    return reply.raise_for_status().json()["id"]


def board(api):
    return {row["method"]: row["metrics"] for row in api.get(f"{TASK}/leaderboard").json()["items"]}


def assert_worker_runs_a_good_program(api):
    assert outcome(api, send(api, "good.sh", CLASSIFY, task=TIGHT))["metrics"]["accuracy"] == 75


@pytest.mark.parametrize(("system", "name"), [("linux", "classify"), ("windows", "Classify.exe")])
def test_compiled_program_reaches_the_leaderboard_with_its_time(api, system, name):
    assert outcome(api, send(api, name, built("classify", system)), seconds=200)["status"] == "scored"
    metrics = board(api)[name]
    assert (metrics["accuracy"], metrics["seconds_per_1000_images"] > 0) == (75, True)


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ("loop", "time"),
        ("eat-in-several", "memory"),
        ("fork", "processes"),
        ("fill", "disk"),
        ("crash", "crashed"),
        ("nothing", "no-output"),
    ],
)
def test_misbehaving_program_is_rejected_with_its_cause_and_leaves_nothing_behind(api, how, cause):
    mark = uuid.uuid4().hex
    upload = zipped({"run.sh": f"ls /images; exec ./misbehave {how} {mark}", "misbehave": built("misbehave")})
    report = outcome(api, send(api, "bad.zip", upload, task=TIGHT))
    assert (report["status"], report["program"]["cause"], report["program"]["spent_quota"]) == ("rejected", cause, True)
    assert processes_marked(mark) == []
    assert_worker_runs_a_good_program(api)


def test_output_that_links_to_the_truth_is_no_output(api, truth_path):
    report = outcome(api, send(api, "link.sh", f'ln -s {truth_path} "$2"', task=TIGHT))
    assert (report["status"], report["program"]["cause"]) == ("rejected", "no-output")
    assert_worker_runs_a_good_program(api)


def test_program_finds_no_secret_and_reaches_no_server(site, api, truth_path):
    planted = site.folder / "data" / "planted.txt"
    planted.write_text("planted-secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        script = f"env; cat {planted} {truth_path}; echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        report = outcome(api, send(api, "look.sh", script, task=TIGHT, phase="trial"))
        with pytest.raises(BlockingIOError):
            server.accept()
    log = report["program"]["log"]
    assert (report["status"], report["program"]["cause"]) == ("rejected", "crashed")
    assert (log.count("No such file"), "Connection refused" in log) == (2, True)
    assert [secret for secret in ("planted-secret", "| Hin", "DATABASE_URL") if secret in log] == []
    assert_worker_runs_a_good_program(api)


def test_program_is_sent_from_the_page_and_its_trial_shows_the_log(site, api, page):
    sign_in(page, site.url, "participant")
    page.goto(f"{site.url}/c/signs/closed/submit/?phase=trial")
    script = {"name": "entry.sh", "mimeType": "text/plain", "buffer": f"echo Loaded\n{CLASSIFY}".encode()}
    page.get_by_label("Program", exact=True).set_input_files(script)
    page.get_by_label("Method name").fill("Script")
    page.get_by_role("button", name="Submit").click()
    expect(page.locator(".run-log")).to_contain_text("Loaded", timeout=30_000)
    expect(page.locator(".tiles dd").first).to_have_text("50.00", timeout=30_000)
    assert page_faults(page) == []


def test_uploads_and_rescoring_go_on_while_the_program_worker_is_busy(site, api):
    """The long run holds the only program worker, so a rescoring that ran any program again could not end."""
    outcome(api, send(api, "short.sh", CLASSIFY))
    before = board(api)["short.sh"]
    long_run = send(api, "long.sh", "sleep 250")
    wait_until(lambda: api.get(f"/submissions/{long_run}").json()["status"] == "scoring", what="the long run")
    upload = send(api, "results.json", result_file().read(), task="/competitions/signs/tasks/words")
    assert outcome(api, upload)["status"] == "scored"
    site.python(RESCORE)
    after = board(api)["short.sh"]
    assert (before["accuracy"], after["accuracy"]) == (75, 100)
    assert after["seconds_per_1000_images"] == before["seconds_per_1000_images"]
    assert api.get(f"/submissions/{long_run}").json()["status"] == "scoring"
