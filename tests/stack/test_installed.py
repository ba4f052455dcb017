"""Rubric as users install it: outside the checkout, in an environment of its own."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest

from portal.demo.installing import planned_tasks
from tests.stack.services import free_port, wait_until
from tests.stack.site import ROOT, clean_environment, outcome

pytestmark = [pytest.mark.stack, pytest.mark.timeout(900)]


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def from_wheel(folder):
    # With no --wheel, the wheel is built from the source archive, which is thereby tested too.
    run(sys.executable, "-m", "build", "--outdir", folder / "dist", ROOT)
    return next((folder / "dist").glob("*.whl"))


def from_git(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin"


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_the_installed_demo_scores_every_sample_and_stops_cleanly(programs, source, tmp_path):
    run(programs / "pip", "uninstall", "--quiet", "--yes", "rubric-portal")
    run(programs / "pip", "install", "--quiet", "--constraint", ROOT / "requirements.txt", source(tmp_path))
    port, data, log = free_port(), tmp_path / "data", tmp_path / "log"
    elsewhere = {"cwd": tmp_path, "env": clean_environment(RUBRIC_DATA=str(data))}
    with log.open("w") as output:
        server = psutil.Popen([programs / "rubric", "serve", "--demo", f"--port={port}"], stdout=output, **elsewhere)
    try:
        wait_until(lambda: server.poll() is not None or "Ctrl+C" in log.read_text(), seconds=120, what="the demo")
        passwords = json.loads((data / "demo-logins.json").read_text())
        assert all(f"{port}/" in log.read_text() and password in log.read_text() for password in passwords.values())
        token = run(programs / "rubric", "manage", "create_token", "participant", **elsewhere).strip()
        api = httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1", headers={"Authorization": f"Bearer {token}"})
        folders = sorted((data / "samples").glob("*/*"))
        assert sorted(f"{each.parent.name}/{each.name}" for each in folders) == sorted(map(str, planned_tasks()))
        for folder in folders:
            assert_sample_is_ranked(api, folder)
        assert_page_has_its_assets(f"http://127.0.0.1:{port}", "/c/oov/end-to-end/leaderboard/")
        children = server.children(recursive=True)
    finally:
        server.send_signal(signal.SIGTERM)
        exit_code = server.wait(30)
    _, alive = psutil.wait_procs(children, timeout=5)
    assert (exit_code, [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]) == (0, [])


def assert_sample_is_ranked(api, folder: Path):
    task = f"/competitions/{folder.parent.name}/tasks/{folder.name}"
    files = [("files", (path.name, path.read_bytes())) for path in folder.iterdir()]
    reply = api.post(f"{task}/submissions", data={"method": "From the sample"}, files=files)
    assert reply.status_code == 201, reply.text
    assert outcome(api, reply.json()["id"], seconds=120)["status"] == "scored"
    assert "From the sample" in [item["method"] for item in api.get(f"{task}/leaderboard").json()["items"]]


def assert_page_has_its_assets(url, path):
    assets = re.findall(r'"(/static/[^"]+)"', httpx.get(url + path).raise_for_status().text)
    assert {httpx.get(url + asset).status_code for asset in assets} == {200}
