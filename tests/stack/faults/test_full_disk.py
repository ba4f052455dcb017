"""The site's data folder is a small tmpfs, in a mount namespace that its processes enter."""

import random
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.stack.faults.stage import TASK
from tests.stack.services import wait_until

pytestmark = pytest.mark.stack
MOUNT = 'mount -t tmpfs -o size=24m tmpfs "$0" && echo mounted && read line'


@pytest.fixture(scope="module", params=["production", "embedded"])
def cramped(request, staging, tmp_path_factory):
    """A stage, whose `disk` is where this process sees its data folder."""
    folder = tmp_path_factory.mktemp("disk")
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n", "This test needs user namespaces."
        launcher = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        with staging(request.param, launcher=launcher, RUBRIC_DATA=str(folder)) as stage:
            stage.disk = Path(f"/proc/{holder.pid}/root{folder}")
            stage.start_missing()
            yield stage


@contextmanager
def filled(disk, *, leaving=0):
    ballast = disk / "ballast"
    with ballast.open("wb", buffering=0) as stream:
        with suppress(OSError):
            while True:
                stream.write(bytes(4096))
        stream.truncate(stream.tell() - leaving)
    try:
        yield
    finally:
        ballast.unlink()


def stored(disk):
    return {path for folder in ("files", "uploading") for path in (disk / folder).rglob("*") if path.is_file()}


def test_uploads_are_refused_clearly_and_leave_nothing(cramped):
    cramped.scored(cramped.upload())
    cramped.audit()
    before = stored(cramped.disk), cramped.quota_left()
    # Small uploads are held in memory until they are stored; large ones go to the disk as they arrive.
    for leaving, size in [(0, 100), (500_000, 2_000_000), (500_000, 6_000_000)]:
        with filled(cramped.disk, leaving=leaving):
            incompressible = {"files": ("results.json", random.Random(0).randbytes(size))}
            reply = cramped.api.post(f"{TASK}/submissions", data={"method": "Large"}, files=incompressible)
            assert reply.status_code == 507
            assert "no room for the upload" in reply.json()["detail"]
            assert (stored(cramped.disk), cramped.quota_left()) == before
    cramped.scored(cramped.upload(padding=6_000_000))


def test_score_that_finds_the_disk_full_is_recorded_once_there_is_room(cramped):
    with cramped.stream():
        gate = cramped.held()
        logged = len(cramped.site.log())
        with filled(cramped.disk):
            gate.open()
            signs = ("Job score", "The database is away")
            wait_until(lambda: any(sign in cramped.site.log()[logged:] for sign in signs), what="recording to fail")
            assert cramped.read(gate.submission)["status"] == "scoring"
        cramped.scored(gate.submission)
    # A commit that reports an error may have happened, so its file is left to housekeeping.
    known = cramped.ask("accounted_keys()")
    assert stored(cramped.disk) <= {cramped.disk / "files" / key for key in known}
