"""The release kept rejected uploads for good, so their days count from the upgrade or the restore."""

from zipfile import ZipFile

from tests.released.test_opening import RELEASE
from tests.stack.site import Site

AGE = """
from datetime import timedelta
from django.utils import timezone
Submission.objects.update(received_at=timezone.now() - timedelta(days=400))
"""
DAYS_LEFT = """
from competitions.catalog.time_zones import time_text
from competitions.submissions.retention import removal_note
from competitions.workers.scheduler import run_housekeeping
run_housekeeping()
rejected = Submission.objects.get(status="rejected")
expiry = rejected.files.get().carried_over_at + timedelta(days=30)
assert removal_note(rejected) == f"The files are kept until {time_text(expiry)}."
answer = [round((expiry - timezone.now()) / timedelta(days=1)), StoredFile.objects.filter(location="").count()]
"""


def test_an_old_rejected_upload_outlives_the_upgrade_and_a_later_restore(tmp_path):
    with ZipFile(RELEASE / "data-folder.zip") as archive:
        archive.extractall(tmp_path / "data")
    upgraded = Site(tmp_path)
    upgraded.rubric("manage", "migrate")
    assert upgraded.python(AGE + DAYS_LEFT) == [30, 0]
    upgraded.python(AGE + "answer = StoredFile.objects.update(carried_over_at=timezone.now() - timedelta(days=400))")
    upgraded.rubric("backup", tmp_path / "backup.zip")
    restored = Site(tmp_path / "restored")
    restored.rubric("restore", tmp_path / "backup.zip")
    assert restored.python(AGE + DAYS_LEFT) == [30, 0]
