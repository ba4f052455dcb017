"""Scorers that raise, hang or eat memory."""

import pytest

from tests.stack.faults.stage import has_ended
from tests.stack.site import outcome

pytestmark = pytest.mark.stack
CAUSES = {"raise": "The scorer has a bug.", "hang": "time cap of 4 s", "eat": "memory cap of 600 MB"}


def test_bad_scorer_gets_two_tries_and_then_a_failure_that_is_free_and_reported(stage):
    stage.site.kill("worker")
    stage.site.start("worker", RUBRIC_SCORING_SECONDS="4", RUBRIC_SCORING_MEGABYTES="600")
    try:
        with stage.stream():
            gates = {order: stage.gated(order) for order in CAUSES}
            stage.failures_expected |= {gate.submission for gate in gates.values()}
    finally:
        stage.site.kill("worker")

    faults = dict(stage.ask("list(Evaluation.objects.exclude(fault='').values_list('submission', 'fault'))"))
    for order, gate in gates.items():
        [error] = outcome(stage.api, gate.submission)["errors"]
        assert "no fault of yours" in error["message"]
        assert CAUSES[order] in faults[gate.submission]
        assert [has_ended(scorer) for scorer in gate.scorers()] == [True, True]
    [mail] = [path.read_text() for path in (stage.site.folder / "mail").iterdir()]
    assert "To: organizer@example.org" in mail
    assert "could not be scored" in mail
