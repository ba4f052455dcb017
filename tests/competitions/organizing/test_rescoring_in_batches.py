"""Nothing that grows with a phase's entries is done under the competition's lock."""

import pytest
from django.core.exceptions import ValidationError
from django.db import connection

from competitions.catalog.models import Phase
from competitions.catalog.setups import create_setup
from competitions.jobs.models import Job, Queue
from competitions.jobs.queueing import claim_next
from competitions.organizing import rescoring
from competitions.submissions import evaluations
from competitions.submissions.models import Evaluation, Submission
from competitions.workers.tasks import work_once
from tests.competitions.cast import WORDS, api_of, drain, truth_file

ENTRIES = 5


@pytest.fixture(autouse=True)
def entries(cast, monkeypatch):
    monkeypatch.setattr(evaluations, "BATCH", 2)
    return [cast.submit(method=f"Reader {number}") for number in range(ENTRIES)]


def begin(cast, words=WORDS | {"1": "x"}):
    rescoring.adopt(cast.phase, create_setup(cast.phase, truth_files=[truth_file(words)]))
    return Evaluation.objects.filter(setup=cast.phase.next_setup)


def rows_written(act):
    counts = []

    def count(execute, sql, params, many, context):
        result = execute(sql, params, many, context)
        if "submissions_" in sql and not sql.startswith("SELECT"):
            counts.append(context["cursor"].rowcount)
        return result

    with connection.execute_wrapper(count):
        act()
    return sum(counts)


def board():
    return api_of(None).get("/api/v1/competitions/signs/tasks/words/leaderboard").json()["items"]


def test_a_rescoring_is_queued_by_workers_and_cannot_be_switched_to_before(cast):
    rescored = begin(cast)
    assert rescored.count() == 0
    with pytest.raises(ValidationError, match="has not finished"):
        rescoring.switch(cast.phase)
    assert work_once(Queue.SCORING)
    assert rescored.count() == 2
    drain()
    assert rows_written(lambda: rescoring.switch(cast.phase)) == 0
    assert [row["metrics"]["balanced_crw"] for row in board()] == [83.33] * ENTRIES


def test_discarding_leaves_the_cancelling_to_workers_even_if_one_dies(cast):
    rescored = begin(cast)
    while Job.objects.filter(kind=evaluations.UPDATE_JOB).exists():
        work_once(Queue.SCORING)
    assert rows_written(lambda: rescoring.discard(cast.phase)) == 0
    abandoned = claim_next(Queue.SCORING)
    drain()
    assert list(rescored.values_list("status", flat=True)) == ["cancelled"] * ENTRIES
    abandoned.postpone(reason="", seconds=-1)
    drain()
    assert (Job.objects.count(), Phase.objects.get().next_setup) == (0, None)


def test_entries_leave_and_rejoin_the_board_with_the_switch_and_keep_their_quota(cast):
    for words, rows, status in [({"0": "park"}, 0, "rejected"), (WORDS, ENTRIES, "scored")]:
        begin(cast, words)
        drain()
        rescoring.switch(cast.phase)
        assert len(board()) == rows
        drain()
        assert set(Submission.objects.values_list("status", "spent_quota")) == {(status, True)}
