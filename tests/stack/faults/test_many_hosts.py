"""Hosts that share Postgres, Redis and a bucket, and no disk."""

import httpx
import pytest

from tests.competitions.cast import result_file
from tests.competitions.catalog.stored import padded
from tests.stack.faults.stage import TASK
from tests.stack.object_store import ObjectStore
from tests.stack.services import free_port, wait_until
from tests.stack.site import Site

pytestmark = pytest.mark.stack


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with ObjectStore(tmp_path_factory.mktemp("seaweed")) as store:
            yield store


@pytest.fixture(scope="module")
def hosts(staging, store):
    with staging("production", **store.variables("live")) as stage:
        stage.site.start("web", "scheduler")
        yield stage


def start_host(stage, number, **variables):
    folder = stage.site.folder / f"host-{number}"
    stage.site.start(f"worker {number}", RUBRIC_DATA=str(folder), **variables)
    return folder


def test_two_workers_that_share_no_disk_score_correctly(hosts):
    with hosts.stream():
        first = start_host(hosts, 1)
        hosts.scored(hosts.upload(padding=9_000_000))
        gate = hosts.held()
        second = start_host(hosts, 2)
        hosts.site.kill("worker 1")
        gate.open()
    hosts.site.kill("worker 2")
    for folder in (first, second):
        assert list(folder.glob("cache/truth-*"))
    assert not list(hosts.site.folder.glob("*/files/*"))
    # Intervals come from tallies that one host stored and another may have had to fetch.
    assert hosts.ask("Evaluation.objects.filter(scores__low=None).count()") == 0


def test_objects_are_private_and_the_site_hands_them_to_their_owner(hosts, store):
    submission = hosts.upload("135")
    assert hosts.api.get(f"/submissions/{submission}/files").content == result_file("135").read()
    compressible = hosts.api.post(f"{TASK}/submissions", data={"method": "Padded"}, files={"files": padded()}).json()
    assert hosts.api.get(f"/submissions/{compressible['id']}/files").content == padded().read()
    assert httpx.get(f"{store.url}/rubric/live/{store.keys('live')[0]}").status_code == 403


def test_job_waits_while_its_worker_cannot_reach_the_bucket(hosts):
    submission = hosts.upload()
    start_host(hosts, 3, RUBRIC_S3_ENDPOINT=f"http://127.0.0.1:{free_port()}")
    postponed = "list(Job.objects.filter(note__contains='storage failed').values_list('faults', flat=True))"
    assert set(wait_until(lambda: hosts.ask(postponed), what="a job to be postponed")) == {0}
    hosts.site.kill("worker 3")
    start_host(hosts, 4)
    hosts.scored(submission)
    hosts.audit()
    hosts.site.kill("worker 4")


def test_backup_goes_from_a_bucket_to_a_disk_and_to_another_bucket(hosts, store, tmp_path):
    hosts.upload(padding=9_000_000)
    digests = """
import hashlib
from competitions.catalog.models import StoredFile
from competitions.catalog.storage import open_stored
answer = {file.key: hashlib.sha256(open_stored(file).read()).hexdigest() for file in StoredFile.objects.all()}
"""
    expected = dict(hosts.ask("list(StoredFile.objects.values_list('key', 'sha256'))"))
    hosts.site.rubric("backup", tmp_path / "backup.zip")
    for name, variables in [("disk", {}), ("bucket", store.variables("restored"))]:
        restored = Site(tmp_path / name, **variables)
        restored.rubric("restore", tmp_path / "backup.zip")
        assert restored.python(digests) == expected
    # Large enough to travel to and from the bucket in parts.
    assert max(path.stat().st_size for path in (tmp_path / "disk").glob("data/files/*/*")) > 9_000_000
    assert store.keys("restored") == sorted(set(hosts.ask("[file.location for file in StoredFile.objects.all()]")))
