import pytest

from competitions.jobs.models import Queue
from portal.demo import site
from portal.demo.closed import CLOSED_TASKS, needs
from tests.competitions.cast import api_of, drain


@pytest.mark.stack
@pytest.mark.parametrize("closed", CLOSED_TASKS, ids=lambda closed: closed.slug)
def test_sample_program_is_run_and_beats_chance(db, settings, tmp_path, closed):
    site.add_users(tmp_path)
    site.add_competition(closed.competition)
    site.add_closed_task(closed, *closed.data(0))
    drain(Queue.PROGRAMS)
    drain()
    board = api_of(None).get(f"/api/v1/competitions/{closed.competition}/tasks/{closed.slug}/leaderboard")
    [row] = board.json()["items"]
    # Chance is one in 12, or in 15.
    assert (row["metrics"]["accuracy"] > 60, row["metrics"]["seconds_per_1000_images"] > 0) == (True, True)
    assert (settings.DATA_FOLDER / "samples" / closed.competition / closed.slug / closed.program).is_file()
    assert needs() == []


def test_demo_says_what_the_closed_tasks_need(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "cvsi/task-6-closed and clamm/crisp-closed run programs, which needs Linux, bubblewrap" in needs()[0]
