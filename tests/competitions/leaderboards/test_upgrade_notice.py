"""What readers are told while a phase moves to another version of its protocol."""

import pytest

from competitions.catalog.models.setups import PAUSED, UPGRADING
from competitions.workers.upgrading import upgrade_protocols
from evaluation import registry
from evaluation.protocols.oov.cropped_words import CroppedWords
from tests.competitions.cast import api_of, browser_of
from tests.competitions.leaderboards.reading import API, PAGE
from tests.competitions.workers.test_upgrading import Entry, NoFerry, Tenths, finish_upgrade


def install(monkeypatch, protocol):
    monkeypatch.setitem(registry._entry_points(), "oov-cropped-words", Entry(protocol))
    upgrade_protocols()


def notices():
    """On the page, in its embedded form, in the API and in the JSON file."""
    stranger = browser_of(None)
    pages = [stranger.get(PAGE + path).text for path in ("", "embed/")]
    export = b"".join(stranger.get(f"{PAGE}export.json")).decode()
    shown = [next((notice for notice in (PAUSED, UPGRADING) if notice in text), None) for text in (*pages, export)]
    return {*shown, api_of(None).get(API).json()["notice"]}


@pytest.mark.parametrize(
    ("protocol", "notice", "mended"), [(Tenths, UPGRADING, Tenths), (NoFerry, PAUSED, CroppedWords)]
)
def test_board_says_so_for_as_long_as_it_lasts(cast, monkeypatch, protocol, notice, mended):
    cast.submit()
    assert notices() == {None}
    install(monkeypatch, protocol)
    assert notices() == {notice}
    install(monkeypatch, mended)
    finish_upgrade()
    assert notices() == {None}


def test_comparison_with_a_new_entry_says_why_it_is_empty(cast, monkeypatch):
    earlier = cast.submit()
    install(monkeypatch, Tenths)
    new = cast.submit("456", by=cast.rival)
    address = f"/submissions/{earlier.pk}/versus/{new.pk}/"
    assert UPGRADING in browser_of(cast.rival).get(address).text

    finish_upgrade()
    page = browser_of(cast.rival).get(address).text
    assert (UPGRADING in page, "by 5.00" in page) == (False, True)
