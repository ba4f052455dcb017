"""A running site with a competition, a stream of uploads, and an audit of what became of them."""

import io
import itertools
import os
import threading
import uuid
from collections import Counter
from contextlib import contextmanager, suppress
from zipfile import ZipFile

import httpx
import psutil
from pytest import approx

from tests.competitions.cast import result_file
from tests.stack.services import wait_until
from tests.stack.site import outcome

TASK = "/competitions/signs/tasks/words"
SERVICES = ("web", "worker", "scheduler")
ANSWERS = ("123456", "1", "12", "456", "2345", "")
MOST_STREAMED = 400
RANKINGS = 2


class Gate:
    """Holds the scorers of one upload until it is opened."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.submission = None

    def scorers(self):
        return [int(path.name.removeprefix("scorer-")) for path in self.folder.glob("scorer-*")]

    def wait_for_scorers(self, count):
        wait_until(lambda: len(self.scorers()) >= count, what=f"{count} scorers")

    def open(self):
        (self.folder / "open").touch()


class Stage:
    def __init__(self, site, *, postgres=None, redis=None):
        self.site, self.postgres, self.redis = site, postgres, redis
        self.gates = site.folder / "gates"
        self.gates.mkdir()
        site.environment["UNRULY_GATES"] = str(self.gates)
        token = self.ask("open_competition('unruly-words')")
        self.headers = {"Authorization": f"Bearer {token}"}
        self.api = httpx.Client(base_url=f"{site.url}/api/v1", headers=self.headers, timeout=60)
        # The words that each accepted upload has right, by submission.
        self.accepted = {}
        # The status that each upload which gets no score should end with.
        self.unscored = {}

    def ask(self, expression):
        return self.site.python(f"from tests.stack.faults.books import *; answer = {expression}")

    def start_missing(self):
        if missing := [name for name in SERVICES if name not in self.site.processes]:
            self.site.start(*missing)

    def post(self, right="12", *, name="results", padding=0):
        upload = f"{name}.json", result_file(right).read()
        files = {"files": zipped_with_noise(*upload, padding) if padding else upload}
        reply = self.api.post(f"{TASK}/submissions", data={"method": uuid.uuid4().hex}, files=files)
        if reply.status_code == 201:
            self.accepted[reply.json()["id"]] = right
        return reply

    def upload(self, right="12", **options):
        return self.post(right, **options).raise_for_status().json()["id"]

    def read(self, submission):
        return self.api.get(f"/submissions/{submission}").raise_for_status().json()

    def scored(self, submission):
        assert outcome(self.api, submission)["status"] == "scored"

    def quota_left(self):
        return self.api.get(f"{TASK}/quota").json()[0]["left_in_all"]

    def gated(self, order="hold"):
        gate = Gate(self.gates / f"{order}-{uuid.uuid4().hex}")
        gate.submission = self.upload(name=gate.folder.name)
        return gate

    def held(self):
        """An upload that is in mid-score."""
        gate = self.gated()
        gate.wait_for_scorers(1)
        return gate

    def open_gates(self):
        for gate in self.gates.iterdir():
            (gate / "open").touch()

    @contextmanager
    def stream(self):
        """Uploads flow through the block, and the books must then balance."""
        with self.uploading():
            yield
        self.audit()

    @contextmanager
    def uploading(self):
        """Uploads are accepted before the block and after it, and are tried all through it."""
        done = threading.Event()
        thread = threading.Thread(target=self._upload_until, args=[done])
        thread.start()
        try:
            self.wait_for_uploads()
            yield
            self.wait_for_uploads()
        finally:
            done.set()
            thread.join()

    def wait_for_uploads(self):
        wanted = len(self.accepted) + 2
        wait_until(lambda: len(self.accepted) >= wanted, what="uploads to be accepted")

    def audit(self):
        """Each accepted upload has ended once, with the score that its words earn."""
        books = self.settled_books()
        statuses = {row["id"]: row["status"] for row in books["submissions"]}
        wanted = {pk: self.unscored.get(pk, "scored") for pk in statuses | self.accepted}
        assert statuses == wanted
        assert max(Counter(row["method__name"] for row in books["submissions"]).values()) == 1
        scored = [row for row in books["evaluations"] if row["status"] == "scored"]
        assert books["recordings"] == len(scored)
        assert {row["rows"] for row in scored} == {RANKINGS}
        assert self.quota_left() == 100_000 - len(statuses) + len(self.unscored)
        self.check_scores(scored)

    def check_scores(self, scored):
        for row in scored:
            if (right := self.accepted.get(row["submission"])) is not None:
                assert row["metrics"]["public"]["balanced_crw"] == approx(100 * len(right) / 6)

    def settled_books(self):
        books = self.ask("read_books_when_idle(seconds=180)")
        assert books["jobs"] == 0, self.site.log()[-5000:]
        return books

    def _upload_until(self, done):
        for count, right in zip(range(MOST_STREAMED), itertools.cycle(ANSWERS), strict=False):
            with suppress(httpx.TransportError):
                self.post(right)
            # It slackens, so that a loaded machine catches up.
            if done.wait(0.1 * (count + 1)):
                return


def zipped_with_noise(name, content, size):
    """An upload that is this large in storage too, since noise cannot be compressed."""
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        archive.writestr(name, content)
        archive.writestr("noise.bin", os.urandom(size))
    return "results.zip", buffer.getvalue()


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True
