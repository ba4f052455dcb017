"""The rules of who sees what, asked directly."""

import pytest
from django.contrib.auth.models import AnonymousUser

from competitions.catalog.models import Page, Phase
from competitions.participants import access
from competitions.participants.access import BoardVisibility, Viewer
from competitions.participants.models import Team
from competitions.submissions.models import Submission
from tests.competitions.cast import make_phase, make_user
from tests.competitions.submissions.uploads import in_minutes, split_phase

PAST, FUTURE = in_minutes(-600), in_minutes(600)
NONE, PUBLIC, BOTH = [], ["public"], ["public", "private"]


def viewers(cast):
    """The organizer, the participant, the rival and a stranger."""
    return [Viewer(user, cast.competition) for user in (cast.organizer, cast.participant, cast.rival, AnonymousUser())]


def scored_entry(cast, phase, settings, **fields):
    entry = cast.queue(phase=phase, visibility=fields.pop("visibility", "public"))
    Phase.objects.filter(pk=phase.pk).update(**settings)
    Submission.objects.filter(pk=entry.pk).update(**{"status": "scored", **fields})
    return Submission.objects.get(pk=entry.pk)


def test_organizer_must_be_active_staff_who_is_listed_or_a_superuser(cast):
    unlisted, root = make_user("unlisted", is_staff=True), make_user("root", is_staff=True, is_superuser=True)
    demoted, blocked = make_user("demoted"), make_user("blocked", is_staff=True, is_active=False)
    cast.competition.organizers.add(demoted, blocked)
    people = [cast.organizer, root, unlisted, demoted, blocked, AnonymousUser()]
    assert [Viewer(user, cast.competition).is_organizer for user in people] == [True, True] + [False] * 4


@pytest.mark.parametrize(
    ("settings", "fields", "expected"),
    [
        ({}, {}, [BOTH, PUBLIC, PUBLIC, PUBLIC]),
        ({"reveal_at": FUTURE}, {}, [BOTH, PUBLIC, PUBLIC, PUBLIC]),
        ({"reveal_at": PAST}, {}, [BOTH] * 4),
        ({"board": "hidden"}, {}, [BOTH, NONE, NONE, NONE]),
        ({"board": "hidden", "reveal_at": PAST}, {}, [BOTH] * 4),
        ({"board": "frozen", "freeze_at": PAST}, {}, [BOTH, NONE, NONE, NONE]),
        ({"board": "frozen", "freeze_at": PAST}, {"received_at": PAST}, [BOTH, NONE, NONE, NONE]),
        ({"board": "frozen", "freeze_at": FUTURE}, {}, [BOTH, PUBLIC, PUBLIC, PUBLIC]),
        ({"is_trial": True, "reveal_at": PAST}, {}, [BOTH, PUBLIC, NONE, NONE]),
        ({}, {"visibility": "private"}, [BOTH, PUBLIC, NONE, NONE]),
        ({}, {"disqualification": "Copied"}, [BOTH, PUBLIC, NONE, NONE]),
        ({}, {"status": "rejected"}, [BOTH, NONE, NONE, NONE]),
    ],
)
def test_who_reads_which_scores(cast, settings, fields, expected):
    entry = scored_entry(cast, split_phase(cast), settings, **fields)
    assert [access.readable_subsets(viewer, entry) for viewer in viewers(cast)] == expected


@pytest.mark.parametrize(
    ("settings", "fields", "expected"),
    [
        ({"reveal_at": PAST}, {}, [BOTH, NONE, NONE, NONE]),
        ({"details": "owners"}, {}, [BOTH, PUBLIC, NONE, NONE]),
        ({"details": "everyone"}, {}, [BOTH, PUBLIC, PUBLIC, PUBLIC]),
        ({"details": "everyone", "reveal_at": PAST}, {}, [BOTH] * 4),
        ({"details": "everyone", "board": "hidden"}, {}, [BOTH, NONE, NONE, NONE]),
        ({"details": "everyone"}, {"is_program": True}, [BOTH, NONE, NONE, NONE]),
        ({"is_trial": True}, {"is_program": True}, [BOTH, PUBLIC, NONE, NONE]),
    ],
)
def test_who_sees_which_samples(cast, settings, fields, expected):
    entry = scored_entry(cast, split_phase(cast), settings, **fields)
    assert [access.detail_subsets(viewer, entry) for viewer in viewers(cast)] == expected


def test_post_competition_board_waits_for_the_reveal_and_then_ranks_on_the_private_split(cast):
    original = split_phase(cast)
    later = make_phase(cast.task, "later", continues=original)
    assert access.public_visibility(later) is None
    original.reveal_at = PAST
    assert access.public_visibility(later) == BoardVisibility("private")


@pytest.mark.parametrize("barring", [{"status": "pending"}, {"status": "declined"}, {"disqualification": "Copied"}])
def test_team_that_is_not_registered_reads_what_a_stranger_does(cast, barring):
    scored_entry(cast, cast.phase, {})

    def readable():
        viewer = Viewer(cast.participant, cast.competition)
        pages = [access.may_read(viewer, Page(audience=audience)) for audience in ("public", "registered", "submitted")]
        return [*pages, access.may_see_sample_names(viewer, cast.phase)]

    assert readable() == [True] * 4
    Team.objects.filter(pk=cast.team.pk).update(**barring)
    assert readable() == [True, False, False, False]
