"""Runs that are followed and stopped, on a site's real processes."""

import subprocess
import sys
import uuid

import pytest
from playwright.sync_api import expect

from tests.competitions.submissions.programs.closed import CLASSIFY
from tests.evaluation.programs.building import built, zipped
from tests.evaluation.sandbox.workers import processes_marked
from tests.stack.browser import page_faults, sign_in
from tests.stack.services import wait_until
from tests.stack.site import outcome
from tests.stack.test_programs import api, send, truth_path  # noqa: F401 (fixtures)

pytestmark = pytest.mark.stack
# ruff: noqa: F811 (the tests ask for those fixtures by name)


def hanging(mark, first=""):
    return zipped({"run.sh": f"{first}\nexec ./hang {mark}", "hang": built("last_words", "linux", "-static", "-DHANG")})


def program(api, submission):
    return api.get(f"/submissions/{submission}").json()["program"]


def test_page_follows_a_trial_from_the_queue_and_stops_it(site, api, page):
    mark = uuid.uuid4().hex
    ahead = send(api, "ahead.zip", hanging(mark), phase="trial")
    wait_until(lambda: program(api, ahead)["is_running"])
    submission = send(api, "hang.zip", hanging(mark, "seq 100; sleep 1"), phase="trial")
    sign_in(page, site.url, "participant")
    page.goto(f"{site.url}/submissions/{submission}/")
    expect(page.get_by_role("status")).to_contain_text("behind 1 run")
    api.post(f"/submissions/{ahead}/stop").raise_for_status()
    expect(page.locator(".run-log")).to_contain_text("Loaded 42 weights", timeout=60_000)
    assert page_faults(page) == []
    page.get_by_role("button", name="Stop the run").click()
    expect(page.get_by_text("Its team stopped the run.")).to_be_visible()
    wait_until(lambda: not processes_marked(mark))
    assert outcome(api, send(api, "good.sh", CLASSIFY))["status"] == "scored"


@pytest.mark.parametrize(("first", "is_spent"), [("", False), ("ls /images", True)])
def test_stopped_closed_run_counts_if_it_has_looked(site, api, first, is_spent):
    mark = uuid.uuid4().hex
    submission = send(api, "hang.zip", hanging(mark, first))
    wait_until(lambda: processes_marked(mark))

    api.post(f"/submissions/{submission}/stop").raise_for_status()
    wait_until(lambda: not processes_marked(mark))
    # The one worker has recorded the stop before it takes the next.
    assert outcome(api, send(api, "good.sh", CLASSIFY))["status"] == "scored"
    found = program(api, submission)
    assert (found["cause"], found["spent_quota"], found["log"]) == ("stopped", is_spent, None)


def test_command_prints_a_trials_log_before_it_ends(site, api, tmp_path):
    (tmp_path / "hang.zip").write_bytes(hanging(""))
    token = api.headers["Authorization"].removeprefix("Bearer ")
    words = ["submit", "signs", "closed", tmp_path / "hang.zip", "--phase", "trial", "--method", "Hang"]
    command = [sys.executable, "-m", "portal.cli", *words, "--url", site.url, "--token", token]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        first_lines = [process.stdout.readline() for _ in range(2)]
        [latest] = api.get("/competitions/signs/tasks/closed/submissions?limit=1").json()["items"]
        api.post(f"/submissions/{latest['id']}/stop").raise_for_status()
        assert "Its team stopped the run." in process.stdout.read()
    assert (first_lines, process.returncode) == (["--- ClassifyAllScripts\n", "Loaded 42 weights\n"], 4)
