"""Competitions to start from. Each is an ordinary bundle without truth."""

from pathlib import Path

from competitions.accounts.models import User
from competitions.catalog.models import Competition
from competitions.organizing.bundles.importing import import_bundle

FOLDER = Path(__file__).with_name("starters")
TEMPLATES = {
    "oov": "OOV: scene text, in and out of vocabulary",
    "clamm": "CLaMM: medieval script types",
    "cvsi": "CVSI: scripts in video text",
    "evaltex": "EvaLTex: text localization",
    "blank": "Blank",
}


def create_from_template(key: str, *, slug: str, title: str, organizer: User | None) -> Competition:
    """Raises Refusal."""
    return import_bundle(FOLDER / key, organizer=organizer, slug=slug, title=title)
