import pytest

from competitions.jobs.models import Queue
from portal.demo import site
from portal.demo.installing import needs, planned_tasks
from tests.competitions.cast import api_of, drain


@pytest.mark.stack
@pytest.mark.parametrize("closed", [task for task in planned_tasks() if task.declared.program], ids=str)
def test_sample_program_is_run_and_beats_chance(db, settings, tmp_path, closed):
    site.add_users(tmp_path)
    site.add_task(closed, closed.datasets())
    drain(Queue.PROGRAMS)
    drain()
    board = api_of(None).get("/api/v1/competitions/{}/tasks/{}/leaderboard".format(*str(closed).split("/")))
    [row] = board.json()["items"]
    # Chance is one in 12, or in 15.
    assert (row["metrics"]["accuracy"] > 60, row["metrics"]["seconds_per_1000_images"] > 0) == (True, True)
    assert (settings.DATA_FOLDER / "samples" / str(closed) / closed.declared.program).is_file()
    assert needs() == []


def test_demo_says_what_the_closed_tasks_need(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "clamm/crisp-closed and cvsi/task-6-closed run programs, which needs Linux, bubblewrap" in needs()[0]
