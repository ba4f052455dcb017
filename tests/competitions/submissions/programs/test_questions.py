"""A closed task tells a program its questions. These use the real sandbox."""

import json
import re

import pytest

from competitions.catalog.models import Task
from competitions.jobs.models import Job
from competitions.submissions.models import ProgramRun, Submission
from tests.competitions.cast import make_phase
from tests.competitions.submissions.programs.closed import image_set, run, text_file

pytestmark = pytest.mark.stack
# Each image is a line of words, and each question is the number of one.
PAGES = {"letter.png": "salt rope", "memo.png": "wool tea"}
QUESTIONS = [
    ("first", "letter.png", "1", "salt"),
    ("second", "letter.png", "2", "rope"),
    ("third", "memo.png", "2", "x"),
]
ANSWER = """
ls -l --time-style=+%Y "$1" | tail -n +2
echo questionId,answer > answers.csv
for image in "$1"/*.png; do
    echo "$(basename "$image" .png),$(cut -d ' ' -f "$(cat "${image%.png}.txt")" "$image")"
done >> answers.csv
"""


def add_task(cast, questions, **phase):
    fields = {"title": "Closed", "slug": "closed", "protocol": "question-answering", "accepts": "programs"}
    task = Task.objects.create(competition=cast.competition, **fields)
    records = [dict(zip(("questionId", "image", "question", "answers"), each, strict=True)) for each in questions]
    truth = [text_file(json.dumps(records), "truth.json")]
    make_phase(task, truth=truth, images=image_set(cast.competition, PAGES), **phase)


def test_each_question_lies_beside_its_page_under_an_alias(cast):
    add_task(cast, QUESTIONS)
    assert run(cast.participant, ANSWER)["metrics"]["accuracy"] == pytest.approx(66.67)
    listing = ProgramRun.objects.get().log.splitlines()[1:-1]
    assert [re.fullmatch(r".* 2000 i[0-9a-f]{20}\.(\w+)", line)[1] for line in listing] == ["png", "txt"] * 3


def test_trial_is_answered_the_same_way_when_each_question_has_a_page_of_its_own(cast):
    add_task(cast, QUESTIONS[1:], is_trial=True)
    assert run(cast.participant, ANSWER, phase="test")["metrics"]["accuracy"] == 50


def test_programs_wait_while_the_truth_lacks_a_question(cast):
    add_task(cast, [*QUESTIONS, ("fourth", "memo.png", "", "tea")])
    assert "fourth" not in str(run(cast.participant, ANSWER))
    assert (
        Job.objects.get().note
        == 'The truth of Closed: Test has no question to give to programs for 1 sample: "fourth".'
    )
    assert not Submission.objects.get().spent_quota
