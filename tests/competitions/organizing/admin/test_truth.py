import io
import json
import zipfile
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from competitions.catalog.models import Competition, Phase, ScoringSetup, StoredFile, Task
from tests.competitions.cast import WORDS, make_phase, make_user, truth_file
from tests.competitions.organizing.admin.desk import audit_actions, text_of

SHARED = "would show scores against the same truth"
OTHER_WORDS = dict(zip(WORDS, ["Clifton", "Manly", "Balmoral", "wharf", "gate", "park"], strict=True))


def empty_phase(cast, **fields):
    return Phase.objects.create(task=cast.task, slug="second", title="Second", **fields)


def repacked_truth():
    """The cast's truth in another order and layout, as two files in a zip."""
    rows = json.loads(truth_file().read())[::-1]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("labels/a.json", json.dumps(rows[:2], indent=2))
        archive.writestr("labels/b.json", json.dumps(rows[2:], indent=2))
    return ContentFile(packed.getvalue(), name="other.zip")


def test_bad_truth_has_its_problems_listed_and_nothing_is_kept(cast, desk):
    bad = ContentFile(b'[{"text_id": "1"}]', name="bad.json")
    listed = ContentFile(b"1", name="private.txt")
    page = desk.fill(empty_phase(cast), "truth", truth=bad, split="list", private_list=listed)
    assert "bad.json, [0]" in text_of(page)
    assert (ScoringSetup.objects.count(), StoredFile.objects.count()) == (1, 1)


def test_a_split_by_list_is_summarized(cast, desk):
    page = desk.fill(cast.phase, "truth", split="list", private_list=ContentFile(b"1\r\n4\r\n", name="private.txt"))
    assert "Public samples 4 Private samples 2" in text_of(page)
    assert "Nothing has changed" in text_of(desk.fill(cast.phase, "truth"))


def test_corrected_truth_keeps_the_share_and_its_seed(cast, desk):
    many = {str(number): "word" for number in range(1, 80)}
    desk.fill(cast.phase, "truth", truth=truth_file(many), split="share", percent="33.3")
    desk.fill(cast.phase, "truth", truth=truth_file(many | {"1": "other"}))
    second, third = cast.phase.setups.order_by("pk")[1:]
    assert (third.private_share, third.split_seed, third.truth.number) == (0.333, second.split_seed, 3)


def test_names_that_hold_their_labels_get_a_warning(cast, desk):
    rows = [{"text_id": name, "transcription": "Park", "oov": False} for name in ("1_PARK", "2")]
    page = desk.fill(cast.phase, "truth", truth=ContentFile(json.dumps(rows).encode(), name="truth.json"))
    assert '1 of 2 sample names contain their label: "1_PARK"' in text_of(page)


def test_a_download_of_truth_is_audited(cast, desk):
    file = cast.phase.setup.truth.files.get()
    assert b"".join(desk.post(cast.phase, "download", file=file.pk).streaming_content) == truth_file().read()
    assert audit_actions(cast.competition) == ["Downloaded truth"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"board": "hidden"}, {}),
        ({}, {"board": "hidden"}),
        ({"board": "hidden"}, {"is_trial": True}),
        ({"board": "hidden"}, {"board": "frozen", "freeze_at": timezone.now()}),
        ({"board": "hidden"}, {"board": "hidden", "reveal_at": timezone.now() + timedelta(days=1)}),
    ],
)
def test_truth_that_would_give_a_hidden_phase_away_is_refused(cast, desk, first, second):
    cast.change_phase(**first)
    assert SHARED in text_of(desk.fill(empty_phase(cast, **second), "truth", truth=repacked_truth()))
    assert (ScoringSetup.objects.count(), StoredFile.objects.count()) == (1, 1)


def test_a_private_split_counts_as_not_revealed(cast, desk):
    listed = ContentFile(b"1", name="private.txt")
    assert SHARED in text_of(
        desk.fill(empty_phase(cast), "truth", truth=truth_file(), split="list", private_list=listed)
    )


def test_other_truth_may_be_live_beside_a_hidden_phase(cast, desk):
    cast.change_phase(board="hidden")
    assert "The truth is valid" in text_of(desk.fill(empty_phase(cast), "truth", truth=truth_file(OTHER_WORDS)))


def test_phases_with_the_same_truth_are_hidden_and_revealed_only_together(cast, desk):
    twin = make_phase(cast.task, "twin")
    assert SHARED in text_of(desk.fill(cast.phase, board="hidden"))
    assert set(Phase.objects.values_list("board", flat=True)) == {"live"}
    desk.fill(cast.phase, board="hidden", with_linked="on")
    assert SHARED in text_of(desk.fill(twin, board="live"))
    assert SHARED in text_of(desk.fill(twin, is_trial="on", board="live"))
    assert SHARED in text_of(desk.fill(twin, "reveal"))
    assert [phase.is_revealed for phase in Phase.objects.all()] == [False, False]
    desk.fill(twin, "reveal", with_linked="on")
    assert [phase.is_revealed for phase in Phase.objects.all()] == [True, True]


@pytest.mark.parametrize("is_own", [True, False])
def test_another_competition_counts_only_if_it_is_the_organizers_own(cast, desk, is_own):
    other = Competition.objects.create(title="Elsewhere", slug="elsewhere", published=True)
    other.organizers.add(cast.organizer if is_own else make_user("stranger", is_staff=True))
    task = Task.objects.create(competition=other, title="Crops", slug="crops", protocol="oov-cropped-words")
    make_phase(task, board="hidden", truth=[truth_file(OTHER_WORDS)])
    assert ("Elsewhere" in text_of(desk.fill(cast.phase, "truth", truth=truth_file(OTHER_WORDS)))) == is_own
    desk.post(cast.competition, "publish")
    desk.fill(cast.phase, "truth", truth=truth_file(OTHER_WORDS))
    assert (SHARED in text_of(desk.open(cast.competition, "control"))) == is_own
    assert (SHARED in text_of(desk.post(cast.competition, "publish", publish=""))) == is_own


def test_a_post_competition_phase_opens_after_the_reveal_and_starts_no_chain(cast, desk):
    cast.change_phase(board="hidden")
    new_phase = f"/admin/catalog/phase/add/?task={cast.task.pk}"
    desk.fill(new_phase, title="Later", continues=cast.phase.pk)
    later = Phase.objects.get(slug="later")
    assert "Select a valid choice" in text_of(desk.fill(new_phase, title="Even later", continues=later.pk))
    assert "Truth of Words: Test" in text_of(desk.open(later, "truth"))
    desk.fill(cast.phase, "close")
    assert not Phase.objects.get(slug="later").is_open
    desk.fill(cast.phase, "reveal")
    assert Phase.objects.get(slug="later").is_open
    assert audit_actions(cast.competition) == ["Added phase", "Closed a phase", "Revealed a phase"]


def test_phase_settings_are_checked_and_their_changes_audited(cast, desk):
    assert "close after it opens" in text_of(
        desk.fill(cast.phase, opens_at="2030-02-01T00:00", closes_at="2030-01-01T00:00")
    )
    assert "needs the time at which it freezes" in text_of(desk.fill(cast.phase, board="frozen"))
    desk.fill(cast.phase, "close")
    desk.fill(cast.phase, daily_quota="5")
    assert cast.competition.audit_entries.first().detail == "Words: Test\ndaily quota: none → 5"
