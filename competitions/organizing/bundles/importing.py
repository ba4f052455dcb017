"""Makes a new, unpublished competition from a bundle or a template. One that is refused leaves nothing behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import tomli_w
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db.models import Model
from msgspec import UNSET, structs

from competitions.accounts.models import User
from competitions.catalog.logos import check_logo
from competitions.catalog.models import (
    Announcement,
    Competition,
    Download,
    FactField,
    ImageSet,
    Page,
    Phase,
    StoredFile,
    Task,
    audit,
)
from competitions.catalog.prepared import configured_protocol, file_options
from competitions.catalog.setups import Split, create_setup
from competitions.catalog.site_limits import allowed_path
from competitions.catalog.storage import store
from competitions.catalog.versions import NOT_INSTALLED, installed_version
from competitions.organizing import deleting
from competitions.organizing.bundles import manifest
from competitions.organizing.bundles.manifest import FORMAT_VERSION, MANIFEST_NAME, Bundle, open_bundle, refuse
from competitions.organizing.fairness import conflict_of
from competitions.organizing.rescoring import adopt
from competitions.organizing.schedule import SCHEDULE_FIELDS, fix_imported_schedule
from evaluation.families import starter
from evaluation.findings import Problem, Refusal, quoted
from evaluation.registry import protocol_class, protocol_names

ModelT = TypeVar("ModelT", bound=Model)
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
    competition = _create(Competition, described, "")
    importer = _Importer(bundle, competition, organizer)
    with deleting.deleting_on_error(importer.stored_files):
        try:
            competition.organizers.set([organizer] if organizer else [])
            importer.fill(described)
        except BaseException:
            deleting.delete(competition, competition_id=competition.pk)
            raise
    return competition


def import_notes(competition: Competition) -> list[str]:
    """What the import changed, and what must change before the competition can be published."""
    return [entry.detail for entry in competition.audit_entries.filter(action=NOTE).order_by("pk")]


class _Importer:
    def __init__(self, bundle: Bundle, competition: Competition, organizer: User | None) -> None:
        self.bundle = bundle
        self.competition = competition
        self.organizer = organizer
        self.image_sets: dict[str, ImageSet] = {}
        self.stored_files: list[StoredFile] = []

    def fill(self, described: manifest.Manifest) -> None:
        competition = self.competition
        if described.logo:
            check_logo(self.bundle.file(described.logo))
            competition.logo = self._store(described.logo)
            competition.save(update_fields=["logo"])
        for position, page in enumerate(described.pages):
            path = f"pages/{page.slug}.md"
            body = self.bundle.text(path, self.bundle.encoding(path))
            _create(Page, page, f"pages[{position}]", competition=competition, position=position, body=body)
        for position, announcement in enumerate(described.announcements):
            _create(Announcement, announcement, f"announcements[{position}]", competition=competition)
        for position, fact in enumerate(described.facts):
            _create(FactField, fact, f"facts[{position}]", competition=competition, position=position)
        for position, download in enumerate(described.downloads):
            place = f"downloads[{position}]"
            file = self._file_or_path(download.file, download.path or "", place)
            _create(Download, download, place, competition=competition, position=position, file=file)
        for position, images in enumerate(described.image_sets):
            place = f"image_sets[{position}]"
            archive = self._file_or_path(images.archive, images.folder or "", place)
            self.image_sets[images.name] = _create(ImageSet, images, place, competition=competition, archive=archive)
        for position, task in enumerate(described.tasks):
            self._add_task(task, position)

    def _file_or_path(self, name: str, path: str, place: str) -> StoredFile | None:
        if bool(name) == bool(path):
            refuse(manifest.MANIFEST_NAME, place, "needs either a file in the bundle or a path on the server")
        if path:
            with _located(place):
                allowed_path(path)
        return self._store(name) if name else None

    def _store(self, name: str) -> StoredFile:
        self.stored_files.append(store(self.bundle.file(name), encoding=self.bundle.encoding(name)))
        return self.stored_files[-1]

    def _add_task(self, entry: manifest.TaskEntry, position: int) -> None:
        place = f"tasks[{position}]"
        options = dict(entry.options)
        with _located(place):
            for name in file_options(entry.protocol):
                if options.get(name):
                    options[name] = self._store(str(options[name])).key
            protocol = configured_protocol(entry.protocol, options, entry.limits or {})
        if self.bundle.manifest.format == 1:
            options = {**protocol.format_1_defaults, **options}
        task = _create(Task, entry, place, competition=self.competition, position=position, options=options)
        # A post-competition phase needs the one that it continues.
        for number, phase in sorted(enumerate(entry.phases), key=lambda pair: bool(pair[1].continues)):
            self._add_phase(task, phase, number, f"{place}.phases[{number}]")

    def _add_phase(self, task: Task, entry: manifest.PhaseEntry, position: int, place: str) -> None:
        original = task.phases.filter(slug=entry.continues, continues=None).first()
        if entry.continues and (not original or entry.truth):
            refuse(manifest.MANIFEST_NAME, place, "must continue a phase of its task, and have no truth of its own")
        if entry.images and entry.images not in self.image_sets:
            refuse(manifest.MANIFEST_NAME, place, f"{quoted(entry.images)} is not the name of one of image_sets")
        images = self.image_sets.get(entry.images)
        # Whether the dates fit depends on the split, so they come last.
        undated = structs.replace(entry, **dict.fromkeys(SCHEDULE_FIELDS, UNSET))
        phase = _create(Phase, undated, place, task=task, position=position, continues=original, images=images)
        if entry.truth:
            split = entry.split or manifest.SplitEntry()
            private_list = self._store(split.private_list) if split.private_list else None
            setup = create_setup(
                phase,
                truth_files=[self.bundle.file(name) for name in entry.truth],
                encoding=self._truth_encoding(entry.truth, place),
                dropped_samples=entry.dropped_samples,
                split=Split(private_list, split.private_share, split.seed),
                note="From a bundle",
                actor=self.organizer,
            )
            adopt(phase, setup)
        self._schedule(phase, entry, place)

    def _schedule(self, phase: Phase, entry: manifest.PhaseEntry, place: str) -> None:
        for name in SCHEDULE_FIELDS:
            if (value := getattr(entry, name)) is not UNSET:
                setattr(phase, name, _model_value(name, value))
        notes = [f"{phase}: {change}" for change in fix_imported_schedule(phase)]
        _save(phase, place)
        if conflict := conflict_of(phase):
            notes.append(f"The competition cannot be published yet. {conflict}")
        for note in notes:
            audit(self.competition.pk, self.organizer, NOTE, note)

    def _truth_encoding(self, names: list[str], place: str) -> str:
        stated = set(map(self.bundle.encoding, names)) - {""}
        if len(stated) > 1:
            refuse(manifest.MANIFEST_NAME, place, "has truth in several encodings; save all but one of them as UTF-8")
        return stated.pop() if stated else ""


def _create(model: type[ModelT], entry: manifest.Entry, place: str, **others: Any) -> ModelT:
    values = {name: getattr(entry, name) for name in manifest.copied_fields(type(entry))}
    row = model(**{name: _model_value(name, value) for name, value in values.items() if value is not UNSET}, **others)
    return _save(row, place)


def _save(row: ModelT, place: str) -> ModelT:
    with _located(place):
        row.full_clean(exclude=[field.name for field in row._meta.fields if not field.editable])
    row.save()
    return row


def _model_value(name: str, value: Any) -> Any:
    if isinstance(value, datetime) and not value.tzinfo:
        return value.replace(tzinfo=UTC)
    return None if name.endswith("_quota") and value == manifest.UNLIMITED else value


@contextmanager
def _located(place: str) -> Iterator[None]:
    """Turn a model's or a protocol's objections into a refusal that names the place in the manifest."""
    try:
        yield
    except ValidationError as error:
        by_field = ValidationError(error.update_error_dict({})).message_dict
        found = [("" if field == NON_FIELD_ERRORS else field, text) for field in by_field for text in by_field[field]]
        raise Refusal(
            [Problem(manifest.MANIFEST_NAME, _within(place, field), text) for field, text in found]
        ) from error
    except Refusal as refusal:
        raise Refusal(
            [
                problem
                if problem.file
                else Problem(manifest.MANIFEST_NAME, _within(place, problem.where), problem.message)
                for problem in refusal.problems
            ]
        ) from refusal


def _within(place: str, field: str) -> str:
    return ".".join(filter(None, [place, field]))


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
