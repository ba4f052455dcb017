"""Programs as baselines, and in an imported archive."""

import pytest
from django.core.files.base import ContentFile

from competitions.organizing.archive import archive_chunks
from competitions.submissions.models import Submission
from tests.competitions.leaderboards.reading import hours
from tests.competitions.organizing.admin.desk import Desk
from tests.competitions.organizing.history.old_boards import bring
from tests.competitions.submissions.programs.closed import CLASSIFY, read, text_file, work

pytestmark = pytest.mark.stack


def test_a_baseline_program_runs_before_the_phase_opens_and_again_when_imported(cast, task):
    task.phases.update(opens_at=hours(5))
    desk = Desk(cast.organizer)
    desk.fill(task.phases.get(slug="test"), "baseline", method="Base", results=text_file(CLASSIFY, "entry.sh"))
    work()
    baseline = Submission.objects.get()
    scores = read(None, baseline.pk)["metrics"]
    archive = ContentFile(b"".join(archive_chunks(cast.competition)), name="all.zip")
    desk.fill(baseline, "remove")
    assert bring(cast, archive).queued == 1
    work()
    again = read(None, Submission.objects.get(is_program=True, origin="imported").pk)["metrics"]
    timeless = {"seconds_per_1000_images": None}
    assert again | timeless == scores | timeless != timeless
