"""Writes a competition as a zip that is the same, byte for byte, for the same competition."""

import shutil
from datetime import datetime
from typing import IO, Any, TypeVar
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import msgspec
import tomli_w
from django.db.models import Model

from competitions.catalog.models import Competition, ImageSet, Phase, StoredFile, Task
from competitions.catalog.prepared import file_options
from competitions.catalog.storage import open_stored
from competitions.organizing.bundles import manifest
from competitions.organizing.bundles.files import exported_name
from competitions.organizing.bundles.manifest import Entry

EntryT = TypeVar("EntryT", bound=Entry)


def export_bundle(competition: Competition, target: IO[bytes], *, with_truth: bool, with_data: bool = False) -> None:
    """`with_truth` adds truth, examples and splits, and `with_data` adds downloads and images."""
    with ZipFile(target, "w") as archive:
        _Exporter(archive, with_truth=with_truth, with_data=with_data).write(competition)


class _Exporter:
    def __init__(self, archive: ZipFile, *, with_truth: bool, with_data: bool) -> None:
        self.archive = archive
        self.with_truth = with_truth
        self.with_data = with_data
        self.image_set_names: dict[int | None, str] = {}
        self.encodings: dict[str, str] = {}

    def write(self, competition: Competition) -> None:
        pages = list(competition.pages.all())
        for page in pages:
            self._add_text(f"pages/{page.slug}.md", page.body)
        downloads = competition.downloads.all() if self.with_data else []
        image_sets = competition.image_sets.order_by("pk") if self.with_data else []
        described = _entry(
            manifest.Manifest,
            competition,
            format=manifest.FORMAT_VERSION,
            logo=self._add_file("logo", competition.logo),
            pages=[_entry(manifest.PageEntry, page) for page in pages],
            event=competition.event.title if competition.event else "",
            figures=[
                _entry(manifest.FigureEntry, figure, file=self._add_file("figures", figure.file))
                for figure in competition.figures.all()
            ],
            announcements=[_entry(manifest.AnnouncementEntry, item) for item in competition.announcements.reverse()],
            facts=[_entry(manifest.FactEntry, fact) for fact in competition.fact_fields.all()],
            overall_rankings=[
                _entry(manifest.OverallEntry, ranking, boards=list(map(str, ranking.boards.all())))
                for ranking in competition.overall_rankings.all()
            ],
            downloads=[
                _entry(manifest.DownloadEntry, download, file=self._add_file("downloads", download.file))
                for download in downloads
            ],
            image_sets=[self._image_set(image_set) for image_set in image_sets],
            runtimes=[
                _entry(manifest.RuntimeEntry, each, archive=self._add_file(f"runtimes/{each.name}", each.archive))
                for each in competition.runtimes.all()
            ],
            tasks=[self._task(task) for task in competition.tasks.all()],
        )
        described.encodings = self.encodings
        document = msgspec.to_builtins(described, builtin_types=[datetime])
        self._add_text(manifest.MANIFEST_NAME, tomli_w.dumps(document, multiline_strings=True))

    def _image_set(self, image_set: ImageSet) -> manifest.ImageSetEntry:
        name = self.image_set_names[image_set.pk] = f"images-{len(self.image_set_names) + 1}"
        return _entry(manifest.ImageSetEntry, image_set, name=name, archive=self._add_file(name, image_set.archive))

    def _task(self, task: Task) -> manifest.TaskEntry:
        phases = list(task.phases.all())
        # While a rescoring is undecided, the task has options that nobody has approved.
        rules = next((phase.setup for phase in phases if phase.setup and phase.next_setup_id), task)
        options = dict(sorted(rules.options.items()))
        for name in file_options(rules.protocol):
            if options.get(name):
                options[name] = self._add_file(f"options/{task.slug}", StoredFile.objects.get(key=options[name]))
        entry = _entry(manifest.TaskEntry, task, options=options, phases=list(map(self._phase, phases)))
        entry.protocol = rules.protocol
        return entry

    def _phase(self, phase: Phase) -> manifest.PhaseEntry:
        entry = _entry(
            manifest.PhaseEntry,
            phase,
            continues=phase.continues.slug if phase.continues else "",
            images=self.image_set_names.get(phase.images_id, ""),
        )
        setup = phase.setup
        if self.with_truth and setup:
            folder = f"{phase.task.slug}/{phase.slug}"
            entry.truth = [self._add_file(f"truth/{folder}", file) for file in setup.truth.files.all()]
            entry.example = self._add_file(f"examples/{folder}", setup.example)
            entry.dropped_samples = setup.truth.dropped_samples
            if setup.has_split:
                private_list = self._add_file(f"splits/{folder}", setup.private_list)
                entry.split = manifest.SplitEntry(
                    private_list=private_list, private_share=setup.private_share, seed=setup.split_seed
                )
        return entry

    def _add_text(self, name: str, text: str) -> None:
        self.archive.writestr(_member(name), text.replace("\r\n", "\n"))

    def _add_file(self, folder: str, file: StoredFile | None) -> str:
        if not file:
            return ""
        base_name = exported_name(file)
        while f"{folder}/{base_name}" in self.archive.namelist():
            folder += "/more"
        member = _member(f"{folder}/{base_name}")
        member.file_size = file.size
        with open_stored(file) as source, self.archive.open(member, "w") as target:
            shutil.copyfileobj(source, target)
        if file.encoding:
            self.encodings[member.filename] = file.encoding
        return member.filename


def _entry(entry_type: type[EntryT], row: Model, **others: Any) -> EntryT:
    values = {name: getattr(row, name) for name in manifest.copied_fields(entry_type)}
    for name, value in values.items():
        if value is None and name.endswith("_quota"):
            values[name] = manifest.UNLIMITED
        elif isinstance(value, dict):
            # Postgres keeps a JSON object's keys in an order of its own.
            values[name] = dict(sorted(value.items()))
    return entry_type(**{name: value for name, value in values.items() if value not in (None, "", [], {})}, **others)


def _member(name: str) -> ZipInfo:
    member = ZipInfo(name)
    member.compress_type = ZIP_STORED if name.lower().endswith(".zip") else ZIP_DEFLATED
    member.external_attr = 0o644 << 16
    return member
