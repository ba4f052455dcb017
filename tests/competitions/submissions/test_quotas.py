from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.conf import settings
from django.db import connection

from competitions.catalog.models import StoredFile
from competitions.jobs.models import Job
from competitions.submissions import quotas
from competitions.submissions.models import QuotaGrant, Submission
from competitions.submissions.refusals import NotAccepted
from competitions.submissions.submitting import Entrant, cancel, submit
from tests.competitions.cast import api_of, drain, make_cast, make_phase, result_file
from tests.competitions.submissions.uploads import SUBMISSIONS, TASK, broken_file, in_minutes, upload


def left(cast):
    return api_of(cast.participant).get(f"{TASK}/quota").json()[0]


def stored_files():
    return {path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()}


@pytest.mark.django_db(transaction=True)
def test_twenty_parallel_uploads_against_a_quota_of_three_admit_exactly_three():
    cast = make_cast()
    cast.change_phase(daily_quota=3)
    clients = [api_of(cast.participant) for _ in range(20)]
    together = Barrier(len(clients))
    files_before, rows_before = stored_files(), StoredFile.objects.count()

    def send(client):
        together.wait()
        try:
            return client.post(SUBMISSIONS, {"method": "Reader", "files": result_file()}).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(len(clients)) as pool:
        assert Counter(pool.map(send, clients)) == {201: 3, 429: 17}
    assert (Submission.objects.count(), Job.objects.count(), cast.team.methods.count()) == (3, 3, 1)
    assert (len(stored_files() - files_before), StoredFile.objects.count() - rows_before) == (3, 3)


def test_daily_slot_opens_a_day_after_the_oldest_entry_that_fills_it(cast):
    cast.change_phase(daily_quota=2, total_quota=5)
    for hours_ago in (25, 23, 1):
        Submission.objects.filter(pk=cast.queue().pk).update(received_at=in_minutes(-60 * hours_ago))
    allowance = quotas.allowance(cast.team, cast.phase)
    assert (allowance.left_today, allowance.left_in_all) == (0, 2)
    assert (allowance.next_slot_at - in_minutes(60)).total_seconds() == pytest.approx(0, abs=30)
    assert "The next slot opens at" in left(cast)["refusal"]
    assert (upload(cast.participant).status_code, upload(cast.rival).status_code) == (429, 201)


def test_rejected_and_cancelled_uploads_cost_no_quota(cast):
    cast.change_phase(total_quota=1)
    cast.submit(files=[broken_file()])
    reply = api_of(cast.participant).post(f"/api/v1/submissions/{cast.queue().pk}/cancel")
    drain()
    assert (reply.json()["status"], left(cast)["left_in_all"]) == ("cancelled", 1)
    assert Submission.objects.get(pk=reply.json()["id"]).status == "cancelled"


def test_scored_submission_cannot_be_cancelled_for_a_refund(cast):
    with pytest.raises(NotAccepted, match="Only a queued submission"):
        cancel(cast.submit())


def test_grant_admits_its_extras_once_the_quota_is_spent(cast):
    cast.change_phase(daily_quota=1)
    QuotaGrant.objects.create(team=cast.team, phase=cast.phase, extra=2, reason="An outage")
    assert [upload(cast.participant).status_code for _ in range(4)] == [201, 201, 201, 429]
    cancel(Submission.objects.last())
    assert (left(cast)["left_today"], left(cast)["extras_left"], left(cast)["refusal"]) == (0, 1, None)


@pytest.mark.parametrize(
    ("closed", "started", "counts"), [(-1, -2, True), (-14, -60, True), (-16, -17, False), (-2, -1, False)]
)
def test_upload_counts_if_it_starts_before_the_deadline_and_ends_within_the_grace(cast, closed, started, counts):
    cast.change_phase(closes_at=in_minutes(closed))
    entrant = Entrant(cast.participant, cast.team, cast.phase)
    try:
        submit(entrant, method="Reader", files=[result_file()], started_at=in_minutes(started))
    except NotAccepted as refusal:
        assert "closed at" in str(refusal)
    drain()
    assert Submission.objects.filter(status="scored").exists() == counts


@pytest.mark.parametrize(
    ("fields", "words"), [({"status": "pending"}, "not approved"), ({"disqualification": "Copied"}, "Copied")]
)
def test_team_that_is_not_registered_is_told_why(cast, fields, words):
    type(cast.team).objects.filter(pk=cast.team.pk).update(**fields)
    reply = upload(cast.participant)
    assert (reply.status_code, words in reply.json()["detail"]) == (403, True)


def test_trial_phase_has_no_quota_but_an_hourly_pace(cast):
    trial = make_phase(cast.task, "trial", is_trial=True, daily_quota=1)
    first, *_ = [cast.queue(phase=trial) for _ in range(30)]
    with pytest.raises(NotAccepted, match="30 trial uploads in an hour"):
        cast.queue(phase=trial)
    Submission.objects.filter(pk=first.pk).update(received_at=in_minutes(-61))
    assert cast.queue(phase=trial).status == "queued"


def test_rejected_uploads_are_paced_and_valid_ones_are_not(cast):
    template = Submission.objects.values().get(pk=cast.queue().pk) | {"id": None}
    Submission.objects.bulk_create(Submission(**template | {"status": "scored"}) for _ in range(200))
    Submission.objects.bulk_create(Submission(**template | {"status": "rejected"}) for _ in range(99))
    cancel(cast.queue())
    assert upload(cast.participant).status_code == 429
