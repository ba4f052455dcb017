"""Whose doing it is when scoring passes a cap."""

import time

import pytest

from competitions.catalog.models import Email
from competitions.catalog.setups import create_setup
from competitions.jobs.models import Job
from competitions.organizing import rescoring
from competitions.submissions.evaluations import current_evaluation
from evaluation.protocols.oov.cropped_words import CroppedWords
from tests.competitions.cast import WORDS, truth_file
from tests.competitions.workers.test_working import try_now


def hang():
    time.sleep(600)


def eat():
    return bytearray(2**60)


@pytest.fixture
def overdo(monkeypatch, settings):
    settings.SENDS_MAIL = True

    def in_scoring(how, *, when):
        def score(self, truth, answers, original=CroppedWords.score):
            return how() if when(truth, answers) else original(self, truth, answers)

        monkeypatch.setattr(CroppedWords, "score", score)

    return in_scoring


@pytest.mark.parametrize(("how", "cap"), [(hang, "time cap of 2 s"), (eat, "memory cap of")])
def test_a_file_that_passes_a_cap_is_refused_at_once_and_no_one_is_mailed(cast, overdo, settings, how, cap):
    settings.SCORING_SECONDS = 2
    overdo(how, when=lambda truth, answers: "x" in answers)
    submission = cast.submit("123")
    assert (submission.status, Job.objects.count(), Email.objects.count()) == ("rejected", 0, 0)
    assert cap in current_evaluation(submission).errors[0]["message"]


def test_a_cap_that_any_file_would_pass_is_a_failure(cast, overdo):
    overdo(eat, when=lambda truth, answers: True)
    submission = cast.queue()
    try_now(2)
    assert (submission.evaluations.get().status, Email.objects.count()) == ("failed", 1)
    assert "memory cap" in submission.evaluations.get().fault


def test_a_file_that_was_scored_is_not_to_blame_for_a_cap_under_new_truth(cast, overdo):
    submission = cast.submit("123")
    overdo(eat, when=lambda truth, answers: "x" in answers and "quay" in truth.texts)
    rescoring.adopt(cast.phase, create_setup(cast.phase, truth_files=[truth_file(WORDS | {"6": "quay"})]))
    try_now(2)
    failure = submission.evaluations.latest("pk")
    assert (failure.status, "cost no quota" in failure.errors[0]["message"]) == ("failed", False)
