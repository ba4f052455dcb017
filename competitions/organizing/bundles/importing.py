"""Makes a new, unpublished competition from a bundle or a template. One that is refused leaves nothing behind."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomli_w

from competitions.accounts.models import User
from competitions.catalog.models import Competition, audit
from competitions.catalog.versions import NOT_INSTALLED, installed_version
from competitions.organizing.bundles.manifest import FORMAT_VERSION, MANIFEST_NAME, Bundle, open_bundle
from competitions.organizing.bundles.plan import planning
from competitions.organizing.fairness import conflicts_in
from evaluation.families import starter
from evaluation.findings import quoted, refuse
from evaluation.registry import protocol_class, protocol_names

NOTE = "Noted on import"


def import_bundle(path: Path, *, organizer: User | None, slug: str | None = None, title: str = "") -> Competition:
    """Raises Refusal."""
    with open_bundle(path) as bundle:
        return create_from_bundle(bundle, organizer=organizer, slug=slug, title=title)


def create_from_bundle(
    bundle: Bundle, *, organizer: User | None, slug: str | None = None, title: str = ""
) -> Competition:
    """Raises Refusal."""
    described = bundle.manifest
    described.slug, described.title = slug or described.slug, title or described.title
    if Competition.objects.filter(slug=described.slug).exists():
        refuse("", "", f"The short name {quoted(described.slug)} is taken already. Give another short name.")
    with planning(bundle, Competition(), actor=organizer) as plan:
        plan.apply()
    competition = plan.competition
    conflicts = dict.fromkeys(conflict for _, conflict in conflicts_in(competition))
    for note in [*plan.notes, *(f"The competition cannot be published yet. {conflict}" for conflict in conflicts)]:
        audit(competition.pk, organizer, NOTE, note)
    return competition


def import_notes(competition: Competition) -> list[str]:
    """What the import changed, and what must change before the competition can be published."""
    return [entry.detail for entry in competition.audit_entries.filter(action=NOTE).order_by("pk")]


def templates() -> dict[str, dict[str, Any]]:
    """Manifests by slug. A plug-in that does not load is left out."""
    loaded = [protocol_class(name) for name in protocol_names() if installed_version(name) != NOT_INSTALLED]
    starters = filter(None, map(starter, loaded))
    return {each["slug"]: each for each in [*starters, {"format": FORMAT_VERSION, "slug": "blank", "title": "Blank"}]}


def template_labels() -> dict[str, str]:
    labels = {}
    for key, template in templates().items():
        protocols = ", ".join(dict.fromkeys(task["protocol"] for task in template.get("tasks", [])))
        labels[key] = f"{template['title']} ({protocols})" if protocols else template["title"]
    return labels


def create_from_template(key: str, *, slug: str, title: str, organizer: User | None) -> Competition:
    """Raises Refusal."""
    with TemporaryDirectory() as folder:
        Path(folder, MANIFEST_NAME).write_text(tomli_w.dumps(templates()[key]), encoding="utf-8")
        return import_bundle(Path(folder), organizer=organizer, slug=slug, title=title)
