"""Scorers that raise, hang or eat memory."""

import pytest

from tests.stack.faults.stage import has_ended
from tests.stack.site import outcome

pytestmark = pytest.mark.stack
CAPS = {"hang": "time cap of 4 s", "eat": "memory cap of 600 MB"}


def test_a_bug_gets_two_tries_and_is_reported_while_a_file_that_passes_a_cap_is_refused(stage):
    stage.site.kill("worker")
    stage.site.start("worker", RUBRIC_SCORING_SECONDS="4", RUBRIC_SCORING_MEGABYTES="600")
    try:
        with stage.stream():
            bug, heavy = stage.gated("raise"), {order: stage.gated(order) for order in CAPS}
            stage.unscored |= {bug.submission: "failed"} | {gate.submission: "rejected" for gate in heavy.values()}
    finally:
        stage.site.kill("worker")

    for order, gate in heavy.items():
        [error] = outcome(stage.api, gate.submission)["errors"]
        assert CAPS[order] in error["message"]
        assert [has_ended(scorer) for scorer in gate.scorers()] == [True]
    faults = dict(stage.ask("list(Evaluation.objects.exclude(fault='').values_list('submission', 'fault'))"))
    [error] = outcome(stage.api, bug.submission)["errors"]
    assert "no fault of yours" in error["message"]
    assert "The scorer has a bug." in faults[bug.submission]
    assert [has_ended(scorer) for scorer in bug.scorers()] == [True, True]
    [mail] = [path.read_text() for path in (stage.site.folder / "mail").iterdir()]
    assert "To: organizer@example.org" in mail
    assert "could not be scored" in mail
