"""A bundle's phases come in safe, and the organizer is told what that took."""

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.models import Phase
from tests.competitions.cast import truth_file
from tests.competitions.organizing.admin.desk import text_of
from tests.evaluation.programs.building import zipped

HEAD = (
    'format = 1\nslug = "again"\ntitle = "Again"\n[[tasks]]\nslug = "w"\ntitle = "W"\nprotocol = "oov-cropped-words"\n'
)
PAST, SOON, LATE = "2020-01-01T00:00:00Z", "2098-01-01T00:00:00Z", "2099-01-01T00:00:00Z"


def imported(desk, *phases):
    tables = [
        f'[[tasks.phases]]\nslug = "p{number}"\ntitle = "P"\ntruth = ["truth.json"]\n{settings}\n'
        for number, settings in enumerate(phases)
    ]
    files = {"competition.toml": HEAD + "".join(tables), "truth.json": truth_file().read()}
    page = desk.fill("/admin/catalog/competition/import/", bundle=ContentFile(zipped(files), name="bundle.zip"))
    return page.text, Phase.objects.get(slug="p0")


def years(phase):
    return [time and time.year for time in (phase.closes_at, phase.freeze_at, phase.reveal_at)]


def test_hidden_phase_loses_its_past_reveal_and_shows_no_score(desk):
    page, phase = imported(desk, f'board = "hidden"\nreveal_at = {PAST}')
    assert (phase.is_open, phase.is_revealed) == (True, False)
    assert "W: P: Its reveal time has passed, so it was cleared." in page


@pytest.mark.parametrize(
    ("settings", "kept", "note"),
    [
        (f"freeze_at = {SOON}\nreveal_at = {LATE}", [None, None, None], "Its freeze_at was left out"),
        (f'board = "hidden"\ncloses_at = {LATE}\nreveal_at = {SOON}', [2098, None, 2098], "moved to that end"),
        (f'board = "frozen"\nfreeze_at = {LATE}\nreveal_at = {SOON}', [None, 2098, 2098], "moved to that end"),
        (f'board = "frozen"\nfreeze_at = {SOON}\nis_trial = true', [None, None, None], "Its board was left out"),
        (f"opens_at = {LATE}\ncloses_at = {SOON}", [None, None, None], "Its closes_at was left out"),
    ],
)
def test_time_with_no_effect_is_mended(desk, settings, kept, note):
    page, phase = imported(desk, settings)
    assert (years(phase), note in page) == (kept, True)


def test_live_split_keeps_its_reveal(desk):
    page, phase = imported(desk, f'reveal_at = {SOON}\nsplit = {{ private_share = 0.5, seed = "a" }}')
    assert (years(phase), "W: P:" in page) == ([None, None, 2098], False)


def test_live_twin_of_a_phase_that_is_hidden_again_holds_up_publishing(desk):
    page, phase = imported(desk, f'board = "hidden"\nreveal_at = {PAST}', "")
    assert "cannot be published yet" in page
    assert "same truth" in text_of(desk.post(phase.task.competition, "publish", publish=""))
    assert not Phase.objects.get(pk=phase.pk).task.competition.published
