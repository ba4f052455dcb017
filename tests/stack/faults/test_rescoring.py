"""New truth on a busy site. These change the competition for good, so they have sites of their own."""

import pytest

from portal.cli.processes import CORES
from tests.competitions.cast import WORDS
from tests.stack.faults.stage import TASK
from tests.stack.services import wait_until

pytestmark = pytest.mark.stack
# No upload reads the first word like this.
CORRECTED = WORDS | {"1": "Zoo"}


@pytest.fixture(scope="module", params=["production", "embedded"])
def own_stage(request, staging):
    with staging(request.param) as stage:
        stage.start_missing()
        yield stage


def test_truth_replaced_while_submissions_are_being_scored(own_stage):
    stage = own_stage
    with stage.uploading():
        gate = stage.held()
        setup = stage.ask(f"replace_truth({CORRECTED})")
        stage.wait_for_uploads()
        gate.open()
        wait_until(lambda: stage.ask("switch_if_rescored()"), what="the rescoring")
    books = stage.settled_books()

    expected = {pk: round(100 * len(right.replace("1", "")) / 6, 2) for pk, right in stage.accepted.items()}
    board = stage.api.get(f"{TASK}/leaderboard?limit=1000").json()["items"]
    assert {row["submission"]: row["metrics"]["balanced_crw"] for row in board} == expected
    assert len(board) == len(expected) == 100_000 - stage.quota_left()
    stage.check_scores([row for row in books["evaluations"] if row["setup"] != setup and row["status"] == "scored"])


def test_an_upload_is_scored_while_a_rescoring_has_every_place(own_stage):
    stage, places = own_stage, min(CORES, 4)
    gates = [stage.held() for _ in range(places + 1)]
    stage.open_gates()
    stage.settled_books()
    for gate in gates:
        (gate.folder / "open").unlink()

    def rescorers():
        return sum(len(gate.scorers()) - 1 for gate in gates)

    try:
        stage.ask(f"replace_truth({WORDS | {'1': 'Zebra'}})")
        wait_until(lambda: rescorers() >= places, what="the rescoring to take every place")
        stage.scored(stage.upload())
        assert rescorers() == places
    finally:
        stage.open_gates()
    stage.settled_books()
    assert stage.ask("switch_if_rescored()")


def test_rescore_of_a_thousand_entries_does_not_starve_a_new_upload(own_stage):
    stage = own_stage
    stage.scored(stage.upload())
    setup = stage.ask(f"copy_entry(1000) or replace_truth({WORDS})")
    rescored = f"Evaluation.objects.filter(setup={setup}, status='scored').count()"
    wait_until(lambda: stage.ask(rescored), what="the rescoring to begin")

    reply = stage.post().json()
    assert reply["place_in_queue"] in (1, None)
    stage.scored(reply["id"])
    assert stage.ask(rescored) < 1000


def test_an_upgrade_waits_for_a_new_worker_and_survives_a_kill(staging):
    def board():
        return [row["metrics"]["balanced_crw"] for row in stage.api.get(f"{TASK}/leaderboard").json()["items"]]

    def restart(*names):
        for name in names:
            stage.site.kill(name)
        stage.site.start(*names, UNRULY_VERSION="2")

    with staging("production") as stage:
        stage.start_missing()
        stage.scored(stage.upload("123456"))
        restart("scheduler")
        wait_until(lambda: stage.ask("Phase.objects.get().setup.successor_id"), what="the upgrade to begin")
        meanwhile = stage.upload("123")
        declined = "Job.objects.filter(note__contains='needs version 2').count()"
        wait_until(lambda: stage.ask(declined) == 2, what="the old worker to decline both jobs")
        assert (board(), stage.read(meanwhile)["status"]) == ([100], "queued")

        restart("worker", "scheduler")
        wait_until(lambda: board() == [50, 25], what="the switch")
