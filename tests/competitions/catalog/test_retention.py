"""What housekeeping reclaims, and what the site then says."""

import csv
import io
import json
import zipfile
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from competitions.catalog.models import StoredFile
from competitions.catalog.setups import create_setup
from competitions.catalog.time_zones import time_text
from competitions.leaderboards.models import Replicates
from competitions.organizing.archive import archive_chunks
from competitions.organizing.rescoring import adopt, discard, switch
from competitions.submissions import evaluations
from competitions.submissions.models import Submission
from competitions.submissions.retention import FILES_REMOVED, removal_note
from competitions.submissions.submitting import cancel
from competitions.workers.scheduler import run_housekeeping
from competitions.workers.tasks import work_once
from tests.competitions.cast import WORDS, api_of, browser_of, drain, truth_file
from tests.competitions.catalog.stored import padded, refused


def age(days):
    Submission.objects.update(received_at=timezone.now() - timedelta(days=days))


def without_files():
    run_housekeeping()
    return list(Submission.objects.filter(FILES_REMOVED).order_by("pk"))


def begin_rescoring(cast):
    adopt(cast.phase, create_setup(cast.phase, truth_files=[truth_file(WORDS | {"1": "Zoo"})]))


@pytest.mark.parametrize(("decide", "shown"), [(switch, 83.33), (discard, 100)])
def test_results_that_nothing_shows_go_and_their_metrics_stay(held, cast, decide, shown):
    entry = cast.submit()
    begin_rescoring(cast)
    drain()
    run_housekeeping()
    both = set(entry.evaluations.values_list("scored__location", flat=True))
    assert len(both & held().keys()) == 2
    decide(cast.phase)
    run_housekeeping()
    [left] = entry.evaluations.exclude(scored=None)
    assert (both & held().keys(), round(left.metrics["public"]["balanced_crw"], 2)) == ({left.scored.location}, shown)
    assert sorted(round(each.metrics["public"]["balanced_crw"]) for each in entry.evaluations.all()) == [83, 100]
    assert set(Replicates.objects.values_list("score__evaluation", flat=True)) == {left.pk}
    assert browser_of(cast.organizer).get(f"/submissions/{entry.pk}/result/").status_code == 200


def test_no_interval_is_owed_for_a_result_that_has_gone(cast, caplog):
    cast.submit()
    begin_rescoring(cast)
    work_once("scoring")
    discard(cast.phase)
    run_housekeeping()
    drain()
    assert caplog.messages == []


def test_rejected_and_cancelled_uploads_go_after_30_days(held, cast):
    scored, rejected, cancelled = cast.submit(), cast.submit(files=[refused()]), cast.queue(files=[padded()])
    cancel(cancelled)
    locations = [each.files.get().location for each in (scored, rejected, cancelled)]
    age(29)
    assert without_files() == []
    age(31)
    assert without_files() == [rejected, cancelled]
    assert [location in held() for location in locations] == [True, False, False]


def test_a_team_keeps_only_its_newest_rejected_megabytes(cast, settings):
    settings.REJECTED_MEGABYTES = 1
    cast.submit(by=cast.rival, files=[refused("a", size=600_000)])
    own = [cast.submit(files=[refused(mark, size=600_000)]) for mark in "abcd"]
    assert without_files() == own[:2]


def test_another_team_keeps_the_same_content(cast):
    expired = cast.submit(files=[refused()])
    age(31)
    recent = cast.submit(by=cast.rival, files=[refused()])
    assert without_files() == [expired]
    assert api_of(cast.rival).get(f"/api/v1/submissions/{recent.pk}/files").getvalue() == refused().read()


def test_what_was_carried_over_gets_its_days_anew_whatever_its_size(cast, settings):
    settings.REJECTED_MEGABYTES = 1
    earlier = [cast.submit(files=[refused(mark, size=600_000)]) for mark in "abc"]
    age(400)
    upgraded_at = timezone.now() - timedelta(days=29)
    StoredFile.objects.update(carried_over_at=upgraded_at)
    later = [cast.submit(files=[refused(mark, size=600_000)]) for mark in "def"]
    assert without_files() == later[:1]
    page = browser_of(cast.participant).get(earlier[0].get_absolute_url())
    assert f"The files are kept until {time_text(upgraded_at + timedelta(days=30))}." in page.text
    settings.REJECTED_DAYS = 28
    assert without_files() == [*earlier, later[0]]


def test_an_old_upload_stays_for_a_rescoring_that_has_yet_to_queue_it(cast, monkeypatch):
    monkeypatch.setattr(evaluations, "BATCH", 1)
    cast.submit()
    answers = [{"text_id": key, "transcription": text} for key, text in (WORDS | {"7": "Zoo"}).items()]
    rejected = cast.submit(files=[ContentFile(json.dumps(answers).encode(), name="results.json")])
    age(31)
    adopt(cast.phase, create_setup(cast.phase, truth_files=[truth_file(WORDS | {"7": "Zoo"})]))
    assert (rejected.status, rejected.evaluations.count(), without_files()) == ("rejected", 1, [])
    drain()
    assert without_files() == []
    switch(cast.phase)
    assert without_files() == []
    drain()
    rejected.refresh_from_db()
    assert rejected.status == "scored"


def test_an_upload_that_a_rescoring_refuses_too_stays_until_that_is_decided(cast):
    rejected = cast.submit(files=[refused()])
    age(31)
    begin_rescoring(cast)
    drain()
    assert without_files() == []
    assert removal_note(rejected) == "The files are kept for as long as a rescoring may accept them."
    discard(cast.phase)
    assert without_files() == [rejected]


@pytest.mark.parametrize(
    ("status", "stays"), [("queued", True), ("scored", True), ("failed", True), ("rejected", False)]
)
def test_an_upload_during_a_rescoring_stays_while_that_may_accept_it(cast, settings, status, stays):
    settings.REJECTED_DAYS = 0
    cast.submit()
    begin_rescoring(cast)
    rejected = cast.submit(files=[refused()])
    assert rejected.evaluations.filter(setup=cast.phase.next_setup).update(status=status) == 1
    assert without_files() == ([] if stays else [rejected])


def test_an_entry_that_once_had_a_score_stays(cast):
    cast.submit(files=[refused()])
    Submission.objects.update(spent_quota=True)
    age(31)
    assert (without_files(), removal_note(Submission.objects.get())) == ([], None)


def test_downloads_say_that_the_files_are_gone_and_the_receipt_stays(cast):
    entry = cast.submit(files=[refused("a"), refused("b")])
    file, api = entry.files.first(), api_of(cast.participant)
    receipt = api.get(f"/api/v1/submissions/{entry.pk}").json()["receipt"]["files"]
    age(31)
    run_housekeeping()
    replies = [
        api.get(f"/api/v1/submissions/{entry.pk}/files"),
        browser_of(cast.participant).get(f"/submissions/{entry.pk}/files/"),
        browser_of(cast.participant).post(f"/submissions/{entry.pk}/again/", {"encoding": "windows-1252"}),
        browser_of(cast.organizer).get(f"/admin/submissions/submission/{entry.pk}/download/?file={file.pk}"),
    ]
    assert [(reply.status_code, b"have been removed" in reply.content) for reply in replies] == [(410, True)] * 4
    assert api.get(f"/api/v1/submissions/{entry.pk}").json()["receipt"]["files"] == receipt
    assert api_of(cast.rival).get(f"/api/v1/submissions/{entry.pk}/files").status_code == 404


@pytest.mark.parametrize("is_under_way", [False, True])
def test_download_all_says_which_files_are_gone(cast, is_under_way):
    scored, rejected = cast.submit(files=[padded()]), cast.submit(files=[refused()])
    age(31)
    begun = archive_chunks(cast.competition)
    run_housekeeping()
    archive = zipfile.ZipFile(io.BytesIO(b"".join(begun if is_under_way else archive_chunks(cast.competition))))
    assert archive.namelist()[1:] == [f"words/test/{scored.pk}/results.json", f"words/test/{rejected.pk}/REMOVED.txt"]
    assert archive.read(archive.namelist()[1]) == padded().read()
    index = csv.DictReader(io.StringIO(archive.read("index.csv").decode("utf-8-sig")))
    assert [row["files_removed"] for row in index] == ["no", "no" if is_under_way else "yes"]
