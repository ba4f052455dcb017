"""No score and no label is to be had without spending quota."""

import json

import pytest
from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile

from competitions.catalog.setups import create_setup
from competitions.organizing import rescoring
from competitions.organizing.fairness import check_phase
from competitions.organizing.moderation import enter_baseline
from competitions.participants import teams
from competitions.participants.access import Viewer
from competitions.submissions.checking import MOST_CHECKS, counted_check
from competitions.submissions.refusals import NotAccepted
from tests.competitions.cast import WORDS, api_of, browser_of, drain, make_phase, result_file, truth_file
from tests.competitions.submissions.uploads import in_minutes


def test_upload_that_only_a_rescoring_accepts_shows_no_score_until_it_spends_quota(cast):
    counted = cast.submit()
    cast.change_phase(details="owners", total_quota=2)
    rescoring.adopt(cast.phase, create_setup(cast.phase, truth_files=[truth_file(WORDS | {"7": "quay"})]))
    answers = json.dumps([{"text_id": "7", "transcription": "quay"}]).encode()
    free = cast.submit(files=[ContentFile(answers, name="results.json")])
    assert sorted(free.evaluations.values_list("status", flat=True)) == ["rejected", "scored"]

    api = api_of(cast.participant)
    report = api.get(f"/api/v1/submissions/{free.pk}").json()
    assert (report["status"], report["metrics"], len(report["errors"])) == ("rejected", {}, 1)
    assert api.get(f"/api/v1/submissions/{free.pk}/versus/{counted.pk}").status_code == 404
    assert browser_of(cast.participant).get(f"/submissions/{free.pk}/result/").status_code == 404

    rescoring.switch(cast.phase)
    assert api.get(f"/api/v1/submissions/{free.pk}").json()["metrics"]["iv_crw"] == 25
    with pytest.raises(NotAccepted, match="used its quota"):
        cast.submit()


def test_trial_may_not_share_the_truth_of_a_live_phase_until_that_has_closed(cast):
    trial = make_phase(cast.task, "trial", is_trial=True)
    for phase in (trial, cast.phase):
        with pytest.raises(ValidationError, match="A trial shows everything"):
            check_phase(phase)
    cast.change_phase(closes_at=in_minutes(-1))
    check_phase(trial)


def test_baseline_of_a_post_competition_phase_shows_no_truth_while_the_competition_runs(cast):
    later = make_phase(cast.task, "later", continues=cast.phase, details="everyone")
    baseline = enter_baseline(later, method="Baseline", files=[result_file()], details={}, actor=cast.organizer)
    drain()
    gallery = f"/submissions/{baseline.pk}/result/samples/"
    assert browser_of(cast.participant).get(gallery).status_code == 404
    cast.change_phase(closes_at=in_minutes(-1))
    assert "Taronga" in browser_of(cast.participant).get(gallery).text


def test_new_team_brings_no_new_checks(cast):
    for _ in range(MOST_CHECKS):
        with counted_check(Viewer(cast.participant, cast.competition)):
            pass
    teams.leave(cast.participant, cast.competition)
    teams.create_team(cast.participant, cast.competition, name="Fresh start")
    with (
        pytest.raises(NotAccepted, match="checks in 10 minutes"),
        counted_check(Viewer(cast.participant, cast.competition)),
    ):
        pass
