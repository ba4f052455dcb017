"""Truth that has some samples in common with a hidden phase's."""

import pytest
from django.conf import settings
from django.core.files.base import ContentFile

from competitions.catalog.models import Phase, ScoringSetup
from competitions.organizing.bundles.importing import create_from_template
from evaluation.registry import load_protocol
from tests.competitions.cast import WORDS, make_phase, truth_file
from tests.competitions.organizing.admin.desk import text_of

SHARED = "would show scores against the same truth"
HALF = truth_file({key: WORDS[key] for key in "124"} | {"7": "quay"})


@pytest.mark.parametrize("second", [{}, {"is_trial": True}])
def test_part_of_a_hidden_phases_truth_is_refused(cast, desk, second):
    cast.change_phase(board="hidden")
    # As for a setup that another host or an earlier release made.
    ScoringSetup.objects.update(fingerprints=[])
    for cached in settings.CACHE_FOLDER.glob(f"*{cast.phase.setup.cache_key}*"):
        cached.unlink()
    phase = Phase.objects.create(task=cast.task, slug="second", title="Second", **second)
    assert SHARED in text_of(desk.fill(phase, "truth", truth=HALF.open()))
    assert ScoringSetup.objects.count() == 1


def test_phase_cannot_be_hidden_while_a_part_of_its_truth_is_live(cast, desk):
    make_phase(cast.task, "second", truth=[HALF.open()])
    assert SHARED in text_of(desk.fill(cast.phase, board="hidden"))


def test_tasks_on_the_same_images_are_live_hidden_and_revealed_together(cast, desk):
    competition = create_from_template("cvsi", slug="cvsi", title="", organizer=cast.organizer)
    every = list(load_protocol("cvsi").options.allowed_scripts())
    phases = Phase.objects.filter(task__competition=competition, task__slug__in=["task-3", "task-4", "task-5"])
    for phase in phases:
        allowed = load_protocol("cvsi", phase.task.options).options.allowed_scripts()
        lines = [f"{number}.jpg | {script}\n" for number, script in enumerate(every * 9) if script in allowed]
        truth = ContentFile("".join(lines).encode(), name="truth.txt")
        assert "The truth is valid" in text_of(desk.fill(phase, "truth", truth=truth))
    desk.fill(phases.first(), board="hidden", with_linked="on")
    assert [phase.is_revealed for phase in phases.all()] == [False] * 3
    desk.fill(phases.last(), "reveal", with_linked="on")
    assert [phase.is_revealed for phase in phases.all()] == [True] * 3
    assert "Everyone can now see" in text_of(desk.post(competition, "publish", publish=""))


def test_overview_names_stored_phases_that_overlap(cast, desk):
    make_phase(cast.task, "second", truth=[HALF.open()], board="hidden")
    assert f'"Words: Test" {SHARED} as "Words: Second"' in text_of(desk.open(cast.competition, "control"))


@pytest.mark.parametrize(
    ("stored", "change", "is_saved"),
    [
        ({}, {"title": "Renamed", "daily_quota": 9}, True),
        ({}, {"board": "hidden"}, True),
        ({}, {"details": "everyone"}, False),
        ({}, {"is_trial": "on"}, False),
        ({"board": "hidden"}, {"closes_at": "2100-01-01T00:00"}, True),
        ({"board": "hidden"}, {"reveal_at": "2100-01-01T00:00"}, False),
        ({"board": "hidden"}, {"board": "live"}, False),
        ({"board": "hidden", "reveal_at": "2100-01-01T00:00Z"}, {"reveal_at": "2101-01-01T00:00"}, True),
        ({"board": "hidden", "reveal_at": "2100-01-01T00:00Z"}, {"reveal_at": "2099-01-01T00:00"}, False),
        ({"board": "frozen", "freeze_at": "2100-01-01T00:00Z"}, {"freeze_at": "2099-01-01T00:00"}, True),
        ({"board": "frozen", "freeze_at": "2100-01-01T00:00Z"}, {"freeze_at": "2101-01-01T00:00"}, False),
    ],
)
def test_stored_overlap_stops_only_a_change_that_makes_it_worse(cast, desk, stored, change, is_saved):
    make_phase(cast.task, "hidden", truth=[HALF.open()], board="hidden")
    make_phase(cast.task, "trial", truth=[HALF.open()], is_trial=True)
    row = Phase.objects.filter(pk=cast.phase.pk)
    row.update(**stored)
    before = row.values().get()
    page = desk.fill(cast.phase, **change)
    assert (row.values().get() != before) == is_saved
    assert is_saved or SHARED in text_of(page)


def test_stored_overlap_does_not_stop_closing(cast, desk):
    make_phase(cast.task, "second", truth=[HALF.open()], board="hidden")
    desk.fill(cast.phase, "close")
    assert not Phase.objects.get(pk=cast.phase.pk).is_open


def test_stored_overlap_lets_no_new_one_through(cast, desk):
    cast.change_phase(board="hidden", reveal_at="2100-01-01T00:00Z")
    make_phase(cast.task, "twin", board="hidden", reveal_at="2100-01-01T00:00Z")
    make_phase(cast.task, "trial", truth=[HALF.open()], is_trial=True)
    assert f'"Words: Twin" {SHARED}' in text_of(desk.fill(cast.phase, reveal_at="2101-01-01T00:00"))
