"""`rubric submit` with a file of several blocks."""

import errno

import pytest
from django.core.files.base import ContentFile

from competitions import checksums
from competitions.catalog.disk_storage import DurableStorage
from competitions.catalog.models import Phase
from competitions.catalog.storage import stored_chunks
from competitions.jobs.isolation import Outage
from competitions.submissions.models import Submission
from portal.cli import resuming
from tests.portal.cli.test_submit import cast, run

__all__ = ["cast", "run"]
CONTENT = bytes(range(250)) * 26


@pytest.fixture
def send(run, monkeypatch):
    monkeypatch.setattr(checksums, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(resuming, "PAUSES", (0,))
    return lambda: run(ContentFile(CONTENT), "--method", "Large", "--wait", "0")


def failing_storage(monkeypatch, faults):
    """`faults` has an offset's errors, which are raised in turn. Returns the offsets that are written."""
    write, written = DurableStorage.write_part, []

    def write_part(self, upload, content):
        if faults.get(upload.offset):
            raise faults[upload.offset].pop()
        written.append(upload.offset)
        return write(self, upload, content)

    monkeypatch.setattr(DurableStorage, "write_part", write_part)
    return written


def test_it_tries_again_while_it_gets_further_and_a_second_command_sends_only_the_rest(send, monkeypatch):
    written = failing_storage(monkeypatch, {1000: [Outage()], 3000: [Outage()], 5000: [Outage()] * 3})
    assert (send().exit_code, written) == (3, [0, 1000, 2000, 3000, 4000])
    assert (send().exit_code, written) == (0, [0, 1000, 2000, 3000, 4000, 5000, 6000])
    assert b"".join(stored_chunks(Submission.objects.get().files.get())) == CONTENT


def test_a_full_disk_ends_it_at_once(send, monkeypatch):
    failing_storage(monkeypatch, {1000: [OSError(errno.ENOSPC, "Full")]})
    assert "The server has no room" in send().stderr


def test_a_spent_quota_is_told_before_anything_is_sent(send, monkeypatch):
    written = failing_storage(monkeypatch, {})
    Phase.objects.update(total_quota=0)
    result = send()
    assert (result.exit_code, result.stderr, written) == (
        3,
        "Refused: Your team has used its quota for this phase.\n",
        [],
    )
