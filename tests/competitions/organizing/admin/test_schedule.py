"""A phase's dates and mode are one whole, whichever page changes them."""

import random
from datetime import timedelta
from importlib import import_module
from itertools import product

import pytest
from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from competitions.catalog.models import Phase
from competitions.participants.access import public_visibility
from tests.competitions.cast import api_of, drain, make_phase
from tests.competitions.leaderboards.reading import ranks
from tests.competitions.organizing.admin.desk import text_of
from tests.competitions.submissions.uploads import upload

MIGRATION = "0007_consistent_phase_times"
NOON = timezone.now().replace(second=0, microsecond=0)


def day(number):
    return NOON + timedelta(days=number)


def dated(fields):
    return {name: day(value) if isinstance(value, int) else value for name, value in fields.items()}


def typed(**fields):
    return {name: f"{day(value):%Y-%m-%dT%H:%M}" if isinstance(value, int) else value for name, value in fields.items()}


def split(cast, desk):
    desk.fill(cast.phase, "truth", split="list", private_list=ContentFile(b"1", name="private.txt"))


def schedule_of(phase):
    names = ["board", "opens_at", "closes_at", "freeze_at", "reveal_at"]
    return {name: value for name, value in Phase.objects.values(*names).get(pk=phase.pk).items() if value}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"freeze_at": 1}, "Only a frozen leaderboard has a freeze time"),
        ({"board": "hidden", "freeze_at": 1}, "Only a frozen leaderboard has a freeze time"),
        ({"reveal_at": 1}, "or a private split, has a reveal time"),
        ({"board": "hidden", "reveal_at": 1, "closes_at": 2}, "cannot come before the closing time"),
        ({"board": "hidden", "reveal_at": 1, "opens_at": 2}, "must close after it opens"),
        ({"board": "frozen", "freeze_at": 2, "closes_at": 1}, "freeze cannot come after"),
        ({"board": "frozen", "freeze_at": 2, "reveal_at": 1}, "freeze cannot come after"),
        ({"board": "hidden", "is_trial": "on"}, "cannot be frozen or hidden"),
    ],
)
def test_setting_that_would_have_no_effect_is_refused(cast, desk, fields, reason):
    assert reason in text_of(desk.fill(cast.phase, **typed(**fields)))
    assert schedule_of(cast.phase) == {"board": "live"}


@pytest.mark.parametrize(("closes_at", "reason"), [(2, "cannot come before the closing time"), ("", "To reopen it")])
def test_revealed_phase_reopens_only_with_its_scores_hidden_again(cast, desk, closes_at, reason):
    cast.change_phase(board="hidden", closes_at=day(-2), reveal_at=day(-1))
    assert reason in text_of(desk.fill(cast.phase, **typed(closes_at=closes_at)))
    assert upload(cast.participant).status_code == 403
    desk.fill(cast.phase, **typed(closes_at=closes_at, reveal_at=""))
    entry = cast.submit()
    assert api_of(cast.participant).get(f"/api/v1/submissions/{entry.pk}").json()["metrics"] == {}


def test_reveal_now_closes_the_phase_and_leaves_no_time_ahead(cast, desk):
    cast.change_phase(board="frozen", freeze_at=day(1), closes_at=day(2))
    desk.fill(cast.phase, "reveal")
    assert len(set(schedule_of(cast.phase).values()) - {"frozen"}) == 1
    assert upload(cast.participant).status_code == 403


def test_phase_that_has_yet_to_open_is_neither_closed_nor_revealed(cast, desk):
    cast.change_phase(board="hidden", opens_at=day(1))
    for act in ("close", "reveal"):
        assert "must close after it opens" in text_of(desk.fill(cast.phase, act))
    assert schedule_of(cast.phase) == {"board": "hidden", "opens_at": day(1)}


def test_twin_follows_only_where_its_own_dates_allow(cast, desk):
    twin = make_phase(cast.task, "twin", closes_at=day(3))
    page = desk.fill(cast.phase, **typed(board="hidden", reveal_at=2, with_linked="on"))
    assert "Words: Twin: The reveal ends the phase" in text_of(page)
    desk.fill(cast.phase, **typed(board="frozen", freeze_at=4, reveal_at=5, with_linked="on"))
    assert schedule_of(twin) == dated({"board": "frozen", "closes_at": 3, "freeze_at": 3, "reveal_at": 5})
    assert "same truth" in text_of(desk.fill(twin, **typed(closes_at=5)))


def test_split_stays_while_a_reveal_waits_for_it(cast, desk):
    split(cast, desk)
    desk.fill(cast.phase, **typed(reveal_at=1))
    assert "nothing to reveal" in text_of(desk.fill(cast.phase, "truth", split="none"))
    assert Phase.objects.get(pk=cast.phase.pk).deadline == day(1)


def test_reveal_cannot_be_set_while_the_split_may_go(cast, desk):
    split(cast, desk)
    cast.submit()
    desk.fill(cast.phase, "truth", split="none")
    assert "has a reveal time" in text_of(desk.fill(cast.phase, **typed(reveal_at=1)))


def test_number_of_finals_is_settled_at_the_deadline(cast, desk):
    split(cast, desk)
    desk.fill(cast.phase, "close")
    assert "Finals were fixed" in text_of(desk.fill(cast.phase, final_count="2"))
    desk.fill(cast.phase, final_count="2", closes_at="")
    assert Phase.objects.values_list("final_count", "reopenings").get(pk=cast.phase.pk) == (2, 1)


def test_post_competition_dates_come_after_the_competition(cast, desk):
    cast.change_phase(board="hidden", closes_at=day(1), reveal_at=day(3))
    later = make_phase(cast.task, "later", continues=cast.phase)
    assert "cannot open before" in text_of(desk.fill(later, **typed(opens_at=2)))
    assert "must close after the phase that" in text_of(desk.fill(later, **typed(closes_at=2)))
    desk.fill(later, **typed(opens_at=4))
    assert "Words: Later: It cannot open before" in text_of(desk.fill(cast.phase, **typed(reveal_at=5)))
    assert schedule_of(cast.phase)["reveal_at"] == day(3)


def test_no_sequence_of_edits_shows_a_new_score_on_a_board_that_keeps_scores_back(cast, desk):
    chance, kept_back = random.Random(1), 0
    for _ in range(60):
        if chance.random() < 0.15:
            desk.fill(cast.phase, chance.choice(["close", "reveal"]))
        else:
            times = {name: chance.choice(["", "", -2, -1, 1]) for name in ("closes_at", "reveal_at")}
            mode = chance.choice([{"board": "hidden", "freeze_at": ""}, {"board": "frozen", "freeze_at": -3}])
            desk.fill(cast.phase, **typed(**mode, **dict(chance.sample(sorted(times.items()), 1))))
        phase = Phase.objects.get(pk=cast.phase.pk)
        assert not list(phase.schedule_problems())
        if phase.board != "live" and phase.is_open:
            visibility = public_visibility(phase)
            assert visibility is None or visibility.frozen_at == day(-3)
            kept_back += 1
    assert kept_back > 10


def historical_models():
    return MigrationLoader(connection).project_state(("catalog", MIGRATION)).apps


def migrate(apps=None):
    import_module(f"competitions.catalog.migrations.{MIGRATION}").mend_phases(apps or historical_models(), None)


@pytest.mark.parametrize(
    ("stored", "mended"),
    [
        ({"board": "live", "freeze_at": -1, "reveal_at": 1}, {"board": "live"}),
        ({"board": "hidden", "freeze_at": -1}, {"board": "hidden"}),
        ({"board": "hidden", "closes_at": -1, "reveal_at": -2}, {"board": "hidden", "closes_at": -1, "reveal_at": -1}),
        ({"board": "hidden", "closes_at": 2, "reveal_at": 1}, {"board": "hidden", "closes_at": 2, "reveal_at": 2}),
        ({"board": "frozen", "closes_at": 1, "freeze_at": 2}, {"board": "frozen", "closes_at": 1, "freeze_at": 1}),
        ({"board": "hidden", "reveal_at": 1, "is_trial": True}, {"board": "live"}),
    ],
)
def test_stored_phase_is_mended_and_keeps_its_board(cast, stored, mended):
    cast.submit()
    cast.change_phase(**(stored | dated({name: value for name, value in stored.items() if name.endswith("_at")})))
    visibility = public_visibility(cast.phase)
    migrate()
    phase = Phase.objects.get(pk=cast.phase.pk)
    assert (schedule_of(phase), list(phase.schedule_problems())) == (dated(mended), [])
    assert bool(public_visibility(phase)) == bool(visibility)
    assert cast.competition.audit_entries.get().detail.startswith("Words: Test\n")


def test_stored_phase_that_went_on_after_its_reveal_keeps_its_rows_and_hides_new_ones(cast):
    cast.submit("1", method="Before")
    cast.change_phase(board="hidden", reveal_at=day(-1), closes_at=day(1))
    migrate()
    assert upload(cast.participant, method="After").status_code == 201
    drain()
    assert ranks() == [(1, "Before")]


def test_stored_phases_and_their_post_competition_phases_keep_their_boards(cast):
    entry = cast.submit()
    later = make_phase(cast.task, "later", continues=cast.phase)
    modes = [{"board": "live"}, {"board": "hidden"}, {"board": "frozen", "freeze_at": -4}]
    schedules = [
        dated({"freeze_at": None, "closes_at": closes_at, "reveal_at": reveal_at} | mode)
        for mode, closes_at, reveal_at in product(modes, [None, -1, 2], [None, -2, 1])
    ]

    def listed():
        visibilities = [public_visibility(Phase.objects.get(pk=phase.pk)) for phase in (cast.phase, later)]
        return [
            visibility and not (visibility.frozen_at and visibility.frozen_at <= entry.received_at)
            for visibility in visibilities
        ]

    apps = historical_models()
    for first, second in product(schedules, [schedules[0], schedules[10]]):
        Phase.objects.filter(pk=cast.phase.pk).update(**first)
        Phase.objects.filter(pk=later.pk).update(**second)
        before = listed()
        migrate(apps)
        assert listed() == before, (first, second)


def test_stored_twins_keep_one_reveal(cast):
    cast.change_phase(board="hidden", reveal_at=day(1), closes_at=day(2))
    twins = [
        make_phase(cast.task, f"twin-{last}", board="hidden", reveal_at=day(1), closes_at=day(last)) for last in (3, 1)
    ]
    migrate()
    assert [schedule_of(phase)["reveal_at"] for phase in [cast.phase, *twins]] == [day(3)] * 3


def test_trial_continues_no_phase_whoever_makes_it(cast):
    with pytest.raises(ValidationError, match="needs a public sample"):
        Phase(task=cast.task, continues=cast.phase, is_trial=True).clean()
