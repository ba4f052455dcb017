"""Resumable uploads over real connections: from Chromium and `rubric submit`, on a disk and in a bucket."""

import hashlib
import random
import subprocess

import pytest
from playwright.sync_api import expect

from competitions.checksums import BLOCK_BYTES
from tests.competitions.submissions.programs.closed import CLASSIFY
from tests.competitions.submissions.test_resuming import TUS, announcing, checksum_of
from tests.evaluation.programs.building import zipped
from tests.stack.browser import page_faults, sign_in
from tests.stack.faults.test_many_hosts import store
from tests.stack.site import RUBRIC, Site

__all__ = ["store"]
pytestmark = pytest.mark.stack

ADD_TASK = """
from tests.competitions.cast import make_cast
from tests.competitions.submissions.programs.closed import add_closed_task
add_closed_task(make_cast().competition)
"""
DIGESTS = "from competitions.catalog.models import StoredFile as F; answer = [f.sha256 for f in F.objects.all()]"


def program(folder, blocks):
    path = folder / "model.zip"
    path.write_bytes(zipped({"run.sh": CLASSIFY, "model.bin": random.Random(0).randbytes(blocks * BLOCK_BYTES)}))
    return path


def test_the_page_and_the_admin_go_on_after_a_cut_and_a_reload(tmp_path, page):
    path, offsets = program(tmp_path, blocks=4), []

    def cutting(route):
        if route.request.method == "PATCH":
            offsets.append(int(route.request.headers["upload-offset"]))
            if offsets[-1] and "reloaded" not in page.url:
                return route.abort()
        return route.continue_()

    with Site(tmp_path / "site") as site:
        site.python(ADD_TASK)
        site.start("web")
        sign_in(page, site.url, "participant")
        page.route(f"{site.url}/uploads/*", cutting)

        def submit(query):
            page.goto(f"{site.url}/c/signs/closed/submit/?{query}")
            page.set_input_files("#id_files", path)
            page.get_by_label("Method name").fill("Large")
            page.get_by_role("button", name="Submit").click()

        submit("")
        expect(page.locator(".upload-progress")).to_contain_text("The connection was cut")
        assert page_faults(page) == []
        submit("reloaded")
        page.wait_for_url("**/submissions/*/")
        assert (offsets.count(0), set(offsets)) == (1, {0, 4 * BLOCK_BYTES})

        # Leave the page that polls, whose replies could set a cookie again.
        page.goto("about:blank")
        page.context.clear_cookies()
        sign_in(page, site.url, "organizer")
        page.goto(f"{site.url}/admin/catalog/download/add/?competition=1&reloaded")
        # With its timers stopped, the guard against a second click outlasts the upload, as on a fast network.
        page.clock.install(time=0)
        page.clock.pause_at(3600)
        page.fill("[name=title]", "Model")
        page.set_input_files("[name=upload]", path)
        with page.expect_navigation():
            page.press("[name=title]", "Enter")
        assert offsets.count(0) == 2
        assert site.python(DIGESTS).count(hashlib.sha256(path.read_bytes()).hexdigest()) == 2


def test_the_command_finishes_on_one_host_what_another_began(tmp_path, postgres, store):
    path = program(tmp_path, blocks=2)
    content = path.read_bytes()
    shared = {"DATABASE_URL": postgres.new_database(), **store.variables("large")}
    with Site(tmp_path / "first", **shared) as first, Site(tmp_path / "second", **shared) as second:
        first.python(ADD_TASK)
        first.start("web")
        second.start("web")
        api = first.api("participant")

        def begun(name):
            headers = announcing(len(content), name, checksum_of(content, BLOCK_BYTES))
            address = (
                first.url + api.post("/competitions/signs/tasks/closed/uploads", headers=headers).headers["Location"]
            )
            headers = TUS | {"Upload-Offset": "0", "Content-Type": "application/offset+octet-stream"}
            assert api.patch(address, content=content[:BLOCK_BYTES], headers=headers).status_code == 204
            return address

        begun("model.zip")
        assert api.delete(begun("other.zip"), headers=TUS).status_code == 204
        first.kill("web")

        token = api.headers["Authorization"].split()[1]
        command = [RUBRIC, "submit", "signs", "closed", path, "--method=Large", "--wait=0", f"--token={token}"]
        done = subprocess.run(command, env=second.environment, capture_output=True, text=True)
        assert (done.returncode, done.stderr.splitlines()[0]) == (0, "Resuming at 16 of 32 MB.")
        assert second.api("participant").get("/submissions/1/files").content == content
        assert store.client.list_multipart_uploads(Bucket="rubric", Prefix="large/").get("Uploads", []) == []
