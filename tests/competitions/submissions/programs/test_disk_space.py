"""What costs a team no quota must not fill the site's disk."""

import pytest

from competitions.catalog.models import Phase, StoredFile, Task
from competitions.catalog.setups import create_setup
from competitions.organizing.rescoring import adopt, switch
from competitions.workers.scheduler import run_housekeeping
from evaluation.limits import MEGABYTE
from tests.competitions.cast import api_of, drain
from tests.competitions.submissions.programs.closed import CLASSIFY, TRIAL_TRUTH, read, run, send, text_file

LARGEST = 20_480 * MEGABYTE


@pytest.mark.stack
def test_old_trial_loses_its_program_alone_and_can_still_be_rescored(cast, task):
    user = cast.participant
    closed = run(user, phase="test")
    old, new = (run(user, f"{CLASSIFY}# {number}", phase="trial") for number in (1, 2))
    assert old["files_note"] == "The program is kept until the team has 20,480 MB of newer scored trials."
    StoredFile.objects.filter(name="entry.sh").update(size=LARGEST)
    run_housekeeping()
    assert [read(user, each["id"])["files_removed"] for each in (closed, old, new)] == [False, True, False]
    assert read(user, old["id"])["program"] == old["program"]
    assert api_of(user).get(f"/api/v1/submissions/{old['id']}/output").status_code == 200

    trial = Phase.objects.get(task=task, slug="trial")
    adopt(trial, create_setup(trial, truth_files=[text_file(TRIAL_TRUTH.replace("Kan", "Tel"))]))
    drain()
    switch(trial)
    assert (old["metrics"]["accuracy"], read(user, old["id"])["metrics"]["accuracy"]) == (50, 100)


@pytest.mark.parametrize(("kind", "status"), [("program", 201), ("results", 429)])
def test_room_for_large_programs_is_no_room_for_more_result_files(cast, task, kind, status):
    Task.objects.filter(pk=task.pk).update(accepts="both")
    assert send(cast.participant, phase="trial", kind=kind).status_code == 201
    StoredFile.objects.filter(name="entry.sh").update(size=2048 * MEGABYTE)
    assert send(cast.participant, phase="trial", kind=kind).status_code == status
