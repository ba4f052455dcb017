"""Competitions to start from: each protocol family's starter, and a blank one."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomli_w

from competitions.accounts.models import User
from competitions.catalog.models import Competition
from competitions.catalog.versions import NOT_INSTALLED, installed_version
from competitions.organizing.bundles.importing import import_bundle
from competitions.organizing.bundles.manifest import FORMAT_VERSION, MANIFEST_NAME
from evaluation.families import starter
from evaluation.registry import protocol_class, protocol_names


def templates() -> dict[str, dict[str, Any]]:
    """Manifests by slug. A plug-in that does not load is left out."""
    loaded = [protocol_class(name) for name in protocol_names() if installed_version(name) != NOT_INSTALLED]
    starters = filter(None, map(starter, loaded))
    return {each["slug"]: each for each in [*starters, {"format": FORMAT_VERSION, "slug": "blank", "title": "Blank"}]}


def template_labels() -> dict[str, str]:
    labels = {}
    for key, manifest in templates().items():
        protocols = ", ".join(dict.fromkeys(task["protocol"] for task in manifest.get("tasks", [])))
        labels[key] = f"{manifest['title']} ({protocols})" if protocols else manifest["title"]
    return labels


def create_from_template(key: str, *, slug: str, title: str, organizer: User | None) -> Competition:
    """Raises Refusal."""
    with TemporaryDirectory() as folder:
        Path(folder, MANIFEST_NAME).write_text(tomli_w.dumps(templates()[key]), encoding="utf-8")
        return import_bundle(Path(folder), organizer=organizer, slug=slug, title=title)
