"""A protocol's version changes under a running competition."""

import json
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.utils import timezone

from competitions.catalog.models import Email, Phase, ScoringSetup
from competitions.catalog.setups import Split, create_setup
from competitions.jobs.models import Job, Queue
from competitions.leaderboards.models import Replicates
from competitions.organizing import rescoring
from competitions.submissions import evaluations
from competitions.submissions.models import Evaluation, Submission
from competitions.submissions.quotas import allowance
from competitions.workers.tasks import work_once
from competitions.workers.upgrading import SchedulerState, upgrade_protocols
from evaluation import registry
from evaluation.findings import Refusal
from evaluation.protocols.oov.cropped_words import CroppedWords
from tests.competitions.cast import WORDS, api_of, browser_of, drain, make_phase, result_file, truth_file
from tests.competitions.organizing.admin.desk import Desk, audit_actions, text_of
from tests.competitions.organizing.history.old_boards import HEADER, bring

TASK = "/api/v1/competitions/signs/tasks/words"
BEFORE = [("Home team", 100), ("Rival team", 50)]
AFTER = [("Home team", 10), ("Rival team", 5)]


class Tenths(CroppedWords):
    """The next version, whose scores are a tenth as large."""

    version = CroppedWords.version + 1

    def compute(self, totals):
        return {key: value / 10 for key, value in super().compute(totals).items()}


class NoX(Tenths):
    def read_submission(self, files, truth, findings):
        answers = super().read_submission(files, truth, findings)
        return findings.refuse("", "", "x is no reading") if "x" in answers else answers


class BreaksOnX(Tenths):
    def score(self, truth, answers):
        assert "x" not in answers
        return super().score(truth, answers)


class Broken(Tenths):
    def score(self, truth, answers):
        raise RuntimeError("A library is missing.")


class NoFerry(Tenths):
    def read_truth(self, files, findings):
        truth = super().read_truth(files, findings)
        return findings.refuse("truth.json", "", "ferry is no word") if "ferry" in truth.texts else truth


class Entry:
    def __init__(self, protocol):
        self.load = lambda: protocol


@pytest.fixture
def install(monkeypatch):
    return lambda protocol: monkeypatch.setitem(registry._entry_points(), "oov-cropped-words", Entry(protocol))


@pytest.fixture
def entries(cast, settings):
    settings.SENDS_MAIL = True
    return cast.submit("123456"), cast.submit("456", by=cast.rival)


def work():
    """Also what has been put off, once."""
    for _ in range(2):
        Job.objects.update(available_at=timezone.now() - timedelta(seconds=1))
        drain()


def finish_upgrade():
    for _ in range(2):
        upgrade_protocols()
        work()


def board():
    return [
        (row["team"], row["metrics"]["balanced_crw"]) for row in api_of(None).get(f"{TASK}/leaderboard").json()["items"]
    ]


def report(cast, submission):
    return api_of(cast.organizer).get(f"/api/v1/submissions/{submission.pk}").json()


def emails():
    return list(Email.objects.order_by("pk").values_list("subject", flat=True))


@pytest.mark.parametrize("batch", [500, 1])
def test_an_upgrade_rescores_and_switches_by_itself(cast, entries, install, batch, monkeypatch):
    monkeypatch.setattr(evaluations, "BATCH", batch)
    install(Tenths)
    upgrade_protocols()
    assert work_once(Queue.SCORING)
    upgrade_protocols()
    assert board() == BEFORE
    assert "is being rescored under the installed version" in text_of(
        Desk(cast.organizer).open(cast.competition, "control")
    )
    work()
    finish_upgrade()
    assert board() == AFTER
    assert audit_actions(cast.competition) == ["Began an upgrade", "Switched to upgraded scores"]
    assert (emails(), Job.objects.count(), ScoringSetup.objects.count()) == ([], 0, 2)


def test_an_upgrade_keeps_reported_scores_also_those_that_come_in_meanwhile(cast, entries, install):
    bring(cast, HEADER + "Before,M,2017,70\n")
    install(Tenths)
    upgrade_protocols()
    bring(cast, HEADER + "During,M,2018,60\n")
    assert board() == [BEFORE[0], ("Before", 70), ("During", 60), BEFORE[1]]
    finish_upgrade()
    assert board() == [("Before", 70), ("During", 60), *AFTER]


def test_a_phase_with_no_entries_moves_at_once(cast, install):
    install(Tenths)
    upgrade_protocols()
    assert Phase.objects.get().setup.protocol_version == Tenths.version


def test_a_worker_with_another_version_records_no_score_and_no_interval(cast, install):
    cast.queue()
    assert work_once(Queue.SCORING)
    waiting = cast.queue("456", by=cast.rival)
    install(Tenths)
    work()
    assert (report(cast, waiting)["status"], Replicates.objects.count()) == ("queued", 0)
    assert list(Job.objects.values_list("claims", "faults")) == [(0, 0), (0, 0)]
    install(CroppedWords)
    work()
    assert board() == BEFORE
    assert Replicates.objects.exists()


def test_an_old_worker_leaves_the_upgrade_to_a_new_one(cast, entries, install):
    old_scheduler = SchedulerState()
    install(Tenths)
    upgrade_protocols()
    install(CroppedWords)
    work()
    upgrade_protocols(old_scheduler)
    assert list(Phase.objects.get().setup.successor.evaluations.values_list("status", flat=True)) == ["queued"] * 2
    install(Tenths)
    finish_upgrade()
    assert board() == AFTER


def test_uploads_during_an_upgrade_go_first_and_join_the_board_with_the_switch(cast, entries, install):
    early = cast.queue("1456", method="Early")
    install(Tenths)
    upgrade_protocols()
    late, garbled = cast.queue("12456", method="Late"), cast.queue(files=[ContentFile(b"{", name="results.json")])
    for _ in range(3):
        work_once(Queue.SCORING)
    assert [report(cast, each)["status"] for each in (early, late, garbled)] == ["scored", "scored", "rejected"]
    assert round(report(cast, late)["metrics"]["balanced_crw"], 2) == 8.33
    assert "every entry is being rescored" in text_of(browser_of(cast.participant).get(late.get_absolute_url()))
    listed = api_of(cast.participant).get(f"{TASK}/submissions").json()["items"]
    assert sorted(row["metrics"].get("balanced_crw", 0) for row in listed) == [0, 6.67, 8.33, 100]
    assert board() == BEFORE
    finish_upgrade()
    assert [score for _, score in board()] == [10, 8.33, 6.67, 5]


def test_result_pages_wait_for_the_upgrade_and_say_so(cast, entries, install):
    address, browser = f"/submissions/{entries[0].pk}/result/", browser_of(cast.organizer)
    install(Tenths)
    page = browser.get(address)
    assert (page.status_code, "is being rescored" in page.text) == (503, True)
    finish_upgrade()
    assert browser.get(address).status_code == 200


@pytest.mark.parametrize(("protocol", "status"), [(NoX, "rejected"), (BreaksOnX, "failed")])
def test_organizers_hear_of_an_entry_that_lost_its_score(cast, entries, install, protocol, status):
    cast.change_phase(total_quota=1)
    install(protocol)
    finish_upgrade()
    assert (board(), report(cast, entries[1])["status"]) == (AFTER[:1], status)
    assert allowance(cast.rival_team, cast.phase).left_in_all == 0
    assert emails()[-1] == "Entries lost their score in an upgrade"
    assert f"Submission {entries[1].pk}: {status}" in cast.competition.audit_entries.first().detail
    overview = Desk(cast.organizer).open(cast.competition, "control")
    assert ("An upgraded protocol refuses 1 submission" in text_of(overview)) == (status == "rejected")
    assert overview.context["dashboard"].failure_count == (status == "failed")


def test_a_version_that_fails_on_every_entry_leaves_the_board_until_it_is_mended(cast, entries, install):
    install(Broken)
    finish_upgrade()
    assert (board(), emails()) == (BEFORE, ["A submission could not be scored"])
    install(Tenths)
    assert "Queued again: 2 evaluations" in text_of(Desk(cast.organizer).post(cast.competition, "retry"))
    finish_upgrade()
    assert board() == AFTER


def test_an_undecided_rescoring_is_neither_approved_nor_lost(cast, entries, install):
    rescoring.adopt(cast.phase, create_setup(cast.phase, truth_files=[truth_file(WORDS | {"1": "x", "2": "x"})]))
    work()
    install(Tenths)
    with pytest.raises(ValidationError, match="is installed"):
        rescoring.switch(cast.phase)
    finish_upgrade()
    assert board() == AFTER
    rescoring.switch(cast.phase)
    assert board() == [("Rival team", 8.33), ("Home team", 6.67)]


def test_an_upload_during_an_upgrade_never_shows_a_score_under_discarded_truth(cast, entries, install):
    install(Tenths)
    upgrade_protocols()
    rescoring.adopt(cast.phase, create_setup(cast.phase, truth_files=[truth_file(WORDS | {"1": "x"})]))
    late = cast.submit()
    rescoring.discard(cast.phase)
    assert report(cast, late)["metrics"]["balanced_crw"] == 10


def test_truth_that_the_new_version_refuses_pauses_scoring_until_it_is_corrected(cast, entries, install):
    install(NoFerry)
    finish_upgrade()
    waiting, desk = cast.submit("12345", method="Later"), Desk(cast.organizer)
    assert (board(), emails(), waiting.status) == (BEFORE, ["Scoring has stopped after an upgrade"], "queued")
    assert "Scoring is paused" in report(cast, waiting)["notice"]
    check = api_of(cast.participant).post(f"{TASK}/checks", {"files": result_file()})
    assert (check.status_code, "Scoring is paused" in check.json()["detail"]) == (503, True)
    assert "cannot be scored since an upgrade" in text_of(desk.open(cast.competition, "control"))
    assert "truth.json: ferry is no word" in text_of(desk.open(cast.phase, "rescoring"))

    desk.fill(cast.phase, "truth", truth=truth_file(WORDS | {"6": "x"}))
    finish_upgrade()
    desk.fill(cast.phase, "rescoring", decision="switch")
    assert [score for _, score in board()] == [10, 8.33, 3.33]
    assert report(cast, waiting)["notice"] is None


def test_a_paused_upload_makes_way_for_other_work(cast, entries, install):
    install(NoFerry)
    finish_upgrade()
    waiting = cast.submit("12345", method="Later")
    assert Job.objects.get().available_at > waiting.received_at + timedelta(minutes=1)


def test_a_sample_that_the_new_version_refuses_can_be_dropped(cast, entries, install):
    desk = Desk(cast.organizer)
    assert "Dropped samples" not in text_of(desk.open(cast.phase, "truth"))
    install(NoFerry)
    finish_upgrade()
    desk.fill(cast.phase, "truth", truth=truth_file(dict(list(WORDS.items())[:5])), dropped_samples="5\r\n 6 \r\n")
    finish_upgrade()
    desk.fill(cast.phase, "rescoring", decision="switch")
    assert (board(), Phase.objects.get().setup.truth.dropped_samples) == (AFTER, ["6"])


def test_correcting_unreadable_truth_moves_no_image_across_the_split(cast, install):
    def truth(**words):
        rows = [
            {"text_id": f"{image}-{key}", "image_id": image, "transcription": text, "oov": image % 2}
            for image in range(40)
            for key, text in words.items()
        ]
        return [ContentFile(json.dumps(rows).encode(), name="truth.json")]

    split = Split(share=0.5, seed="seed")
    phase = make_phase(cast.task, "split", truth=truth(b="ferry", c="park"), split=split)
    install(NoFerry)
    first_words = [f"{image}-b" for image in range(40)]
    with pytest.raises(Refusal, match="second correction"):
        create_setup(phase, truth_files=truth(c="park"), split=split, dropped_samples=first_words)
    with pytest.raises(Refusal, match="second correction"):
        create_setup(phase, truth_files=truth(a="gate", b="boat", c="park"), split=split)
    assert create_setup(phase, truth_files=truth(b="boat", c="park"), split=split).sample_count == 80


def test_a_restarted_scheduler_tries_refused_truth_again(cast, entries, install):
    install(NoFerry)
    scheduler = SchedulerState()
    upgrade_protocols(scheduler)
    install(Tenths)
    upgrade_protocols(scheduler)
    assert audit_actions(cast.competition) == ["Could not upgrade"]
    finish_upgrade()
    assert board() == AFTER


def test_an_undecided_rescoring_whose_truth_is_refused_stays_and_says_why(cast, install):
    rescoring.adopt(cast.phase, create_setup(cast.phase, truth_files=[truth_file(WORDS | {"6": "boat"})]))
    cast.submit()
    rescoring.adopt(cast.phase, create_setup(cast.phase, truth_files=[truth_file()]))
    install(NoFerry)
    finish_upgrade()
    assert board() == [("Home team", 8.33)]
    page = text_of(Desk(cast.organizer).open(cast.phase, "rescoring"))
    assert "This rescoring cannot go on" in page and "ferry is no word" in page


@pytest.mark.parametrize("has_switched", [False, True])
def test_a_downgrade_brings_the_earlier_scores_back(cast, entries, install, has_switched):
    early = cast.queue("1456", method="Early")
    install(Tenths)
    upgrade_protocols()
    work()
    if has_switched:
        upgrade_protocols()
    install(CroppedWords)
    finish_upgrade()
    assert [score for _, score in board()] == [100, 66.67, 50]
    assert round(report(cast, early)["metrics"]["balanced_crw"], 2) == 66.67
    assert not Evaluation.objects.filter(status__in=["queued", "scoring"]).exists()


def test_uploads_wait_for_a_protocol_that_is_not_installed(cast, entries, monkeypatch):
    waiting = cast.queue("1456", method="Later")
    with monkeypatch.context() as uninstalled:
        uninstalled.delitem(registry._entry_points(), "oov-cropped-words")
        finish_upgrade()
        assert (board(), emails()) == (BEFORE, ["Scoring has stopped after an upgrade"])
        assert Submission.objects.get(pk=waiting.pk).status == "queued"
        assert browser_of(cast.participant).get("/c/signs/words/").status_code == 503
    finish_upgrade()
    assert (report(cast, waiting)["status"], report(cast, waiting)["notice"]) == ("scored", None)
