import pytest
from django.core.files.base import ContentFile

from competitions.catalog.models import Phase, ScoringSetup, StoredFile
from competitions.catalog.storage import local_path
from competitions.jobs.models import Job
from competitions.jobs.queueing import claim_next
from competitions.submissions.evaluations import current_evaluation
from competitions.submissions.models import Submission
from competitions.workers.handlers.score import give_up
from tests.competitions.cast import WORDS, drain, truth_file
from tests.competitions.organizing.admin.desk import audit_actions, text_of

# The cast's wrong answer is "x", which this truth makes right.
CORRECTED = WORDS | {"1": "x", "2": "x"}


@pytest.fixture
def entries(cast):
    return cast.submit("123456"), cast.submit("3456", by=cast.rival)


def fresh(submission):
    return Submission.objects.get(pk=submission.pk)


def oov_score(submission):
    return round(current_evaluation(fresh(submission)).metrics["public"]["oov_crw"], 2)


def decide(desk, phase, decision):
    return desk.fill(phase, "rescoring", decision=decision)


def test_corrected_truth_is_previewed_and_then_switched_in_one_step(cast, desk, entries):
    assert "0 of 2 entries rescored" in text_of(desk.fill(cast.phase, "truth", truth=truth_file(CORRECTED)))
    assert "Rescoring has not finished" in text_of(decide(desk, cast.phase, "switch"))
    drain()
    assert "+1 1 2 Rival team Reader 100.00 66.67 -1 2 1 Home team Reader 66.67 100.00" in text_of(
        desk.open(cast.phase, "rescoring")
    )
    assert list(map(oov_score, entries)) == [100, 33.33]
    decide(desk, cast.phase, "switch")
    assert list(map(oov_score, entries)) == [33.33, 100]
    record = text_of(desk.open(entries[0]))
    assert "Truth version 2, no split In use" in record
    assert "Truth version 1, no split On record" in record
    assert "OOV CRW 33.3333333333" in record
    assert audit_actions(cast.competition) == ["Uploaded truth", "Switched to new scores"]


def test_discarding_leaves_the_board_and_no_job(cast, desk, entries):
    desk.fill(cast.phase, "truth", truth=truth_file(CORRECTED))
    decide(desk, cast.phase, "discard")
    assert (list(map(oov_score, entries)), Job.objects.filter(kind="score").count()) == ([100, 33.33], 0)


def test_a_decision_on_a_replaced_rescoring_is_refused(cast, desk, entries):
    seen = desk.fill(cast.phase, "truth", truth=truth_file(CORRECTED))
    desk.fill(cast.phase, "truth", truth=truth_file(WORDS | {"6": "x"}))
    drain()
    assert "has ended or was replaced" in text_of(desk.send(seen, decision="switch"))
    assert Phase.objects.get().setup.truth.number == 1


def test_entries_that_wrong_truth_refuses_come_back_with_right_truth(cast, desk, entries):
    desk.fill(cast.phase, "truth", truth=truth_file({"0": "Taronga", "7": "park"}))
    drain()
    assert "Would have no score: 2 refused, 0 failed" in text_of(desk.open(cast.phase, "rescoring"))
    decide(desk, cast.phase, "switch")
    assert fresh(entries[0]).status == "rejected"
    desk.fill(cast.phase, "truth", truth=truth_file())
    drain()
    decide(desk, cast.phase, "switch")
    assert (fresh(entries[0]).status, oov_score(entries[0])) == ("scored", 100)


def test_a_failure_shows_its_fault_and_can_be_tried_again(cast, desk):
    submission = cast.queue()
    give_up(claim_next("scoring"), "The scorer <broke>")
    assert "The scorer <broke>" in text_of(desk.open(cast.competition, "control"))
    assert "Queued again: 1 evaluation" in text_of(desk.post(cast.competition, "retry"))
    drain()
    assert (fresh(submission).status, oov_score(submission)) == ("scored", 100)


def test_a_failure_under_replaced_truth_is_tried_under_the_new(cast, desk):
    submission = cast.queue()
    give_up(claim_next("scoring"), "Broken")
    desk.fill(cast.phase, "truth", truth=truth_file(CORRECTED))
    desk.post(cast.competition, "retry")
    drain()
    assert oov_score(submission) == 33.33
    assert desk.open(cast.competition, "control").context["dashboard"].failure_count == 0


def test_a_failure_in_a_rescoring_is_tried_again_there(cast, desk, entries):
    desk.fill(cast.phase, "truth", truth=truth_file(CORRECTED))
    give_up(claim_next("scoring"), "Broken")
    drain()
    assert "0 refused, 1 failed" in text_of(desk.open(cast.phase, "rescoring"))
    desk.post(cast.competition, "retry", phase=cast.phase.pk)
    assert fresh(entries[0]).status == "scored"
    drain()
    decide(desk, cast.phase, "switch")
    assert list(map(oov_score, entries)) == [33.33, 100]


def test_another_protocol_version_is_on_the_checklist_until_the_scheduler_sees_it(cast, desk, entries):
    ScoringSetup.objects.update(protocol_version=0)
    assert "is scored under version 0 of its protocol" in text_of(desk.open(cast.competition, "control"))
    assert "0 of 2 entries rescored" in text_of(desk.fill(cast.phase, "rescoring"))


def test_a_file_option_is_stored_and_starts_a_rescoring(cast, desk, entries):
    page = desk.fill(cast.task, option__vocabulary=ContentFile(b"Taronga\npark\n", name="words.txt"))
    assert "changed options" in text_of(page)
    cast.task.refresh_from_db()
    assert local_path(cast.task.options["vocabulary"]).read_bytes() == b"Taronga\npark\n"
    desk.fill(cast.task, title="Renamed", limit__upload_megabytes="9")
    assert ScoringSetup.objects.count() == 2


def test_a_typed_key_never_becomes_a_file_option(cast, desk):
    desk.fill(cast.task, option__vocabulary=StoredFile.objects.get().key, options='{"vocabulary": "x"}')
    cast.task.refresh_from_db()
    assert cast.task.options == {}


def test_settings_under_which_the_truth_is_unreadable_change_nothing(cast, desk):
    page = desk.send(desk.open(cast.task, protocol="clamm-crisp"), title="Renamed")
    assert 'The truth of "Test" cannot be read under these settings' in text_of(page)
    assert "upload_megabytes" in text_of(desk.fill(cast.task, limit__upload_megabytes="0"))
    cast.task.refresh_from_db()
    assert (cast.task.title, cast.task.protocol, cast.task.limits) == ("Words", "oov-cropped-words", {})


def test_rankings_are_chosen_and_ordered_without_rescoring(cast, desk, entries):
    desk.fill(cast.task, first_ranking="oov_crw")
    cast.task.refresh_from_db()
    assert (cast.task.rankings, ScoringSetup.objects.count()) == (["oov_crw", "balanced_crw"], 1)
