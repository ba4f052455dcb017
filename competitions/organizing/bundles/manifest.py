"""A bundle's competition.toml, and reading it from a zip or a folder.

Fields are named as the models name them, and a missing one takes its default.
"""

import shutil
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial
from io import FileIO
from pathlib import Path, PurePosixPath
from typing import IO, Annotated, Any, Literal
from zipfile import BadZipFile, ZipFile

import msgspec
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from msgspec import UNSET, Meta, Struct, UnsetType

from competitions.catalog.time_zones import instant_of, validate_zone
from evaluation.findings import refuse
from evaluation.formats.json_problems import mismatches
from evaluation.formats.text import WINDOWS_1252, checked_encoding, decode
from evaluation.formats.toml_text import load_toml
from evaluation.limits import MEGABYTE

MANIFEST_NAME = "competition.toml"
FORMAT_VERSION = 2
UNLIMITED: Literal["unlimited"] = "unlimited"

Text = str | UnsetType
Flag = bool | UnsetType
Count = Annotated[int, Meta(ge=0)] | UnsetType
Quota = Annotated[int, Meta(ge=0)] | Literal["unlimited"] | UnsetType
Moment = datetime | UnsetType
TomlTable = dict[str, Any] | UnsetType
Names = list[str] | UnsetType

TEXT_MEGABYTES = 4
ENCRYPTED = 0x1
Member = tuple[int, Callable[[], IO[bytes]]]


class Entry(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class SplitEntry(Entry):
    private_list: str = ""
    private_share: Annotated[float, Meta(ge=0, lt=1)] = 0
    seed: Annotated[str, Meta(max_length=40, pattern="^[!-~]*$")] = ""


class PhaseEntry(Entry):
    slug: str
    title: str
    opens_at: Moment = UNSET
    closes_at: Moment = UNSET
    daily_quota: Quota = UNSET
    total_quota: Quota = UNSET
    board: Text = UNSET
    freeze_at: Moment = UNSET
    reveal_at: Moment = UNSET
    final_count: Count = UNSET
    details: Text = UNSET
    is_trial: Flag = UNSET
    offers_truth: Flag = UNSET
    example_sample: Text = UNSET
    continues: str = ""
    images: str = ""
    truth: list[str] = []
    example: str = ""
    dropped_samples: list[str] = []
    split: SplitEntry | None = None


class TaskEntry(Entry):
    slug: str
    title: str
    protocol: str
    description: Text = UNSET
    rankings: Names = UNSET
    shown_columns: dict[str, bool] | UnsetType = UNSET
    board_rows: Text = UNSET
    accepts: Text = UNSET
    command_line: Text = UNSET
    runtimes: Names = UNSET
    program_caps: TomlTable = UNSET
    limits: TomlTable = UNSET
    options: dict[str, Any] = {}
    phases: list[PhaseEntry] = []


class ReleasedEntry(Entry):
    title: str
    audience: Text = UNSET
    release_at: Moment = UNSET


class PageEntry(ReleasedEntry, kw_only=True):
    """Its text is in pages/<slug>.md."""

    slug: str


class AnnouncementEntry(ReleasedEntry, kw_only=True):
    body: str


class DownloadEntry(ReleasedEntry):
    description: Text = UNSET
    path: Text = UNSET
    file: str = ""


class FigureEntry(Entry):
    slug: str
    title: str
    file: str
    role: Text = UNSET
    link: Text = UNSET


class ImageSetEntry(Entry):
    name: str
    title: str
    folder: Text = UNSET
    other_types: Names = UNSET
    by_folder: Flag = UNSET
    shared_files: Text = UNSET
    archive: str = ""


class RuntimeEntry(Entry):
    name: str
    packages: Text = UNSET
    reference: Text = UNSET
    digest: Text = UNSET
    archive: str = ""


class FactEntry(Entry):
    key: str
    label: str
    kind: Text = UNSET
    choices: Names = UNSET
    help_text: Text = UNSET
    required: Flag = UNSET
    on_leaderboard: Flag = UNSET
    has_divisions: Flag = UNSET
    organizers_only: Flag = UNSET


class OverallEntry(Entry):
    slug: str
    title: str
    # Each is TASK/PHASE, or TASK/PHASE/RANKING.
    boards: list[str]
    mean: Text = UNSET
    missing: Text = UNSET
    rows: Text = UNSET


class Manifest(Entry):
    format: int
    slug: str
    title: str
    summary: Text = UNSET
    description: Text = UNSET
    logo: str = ""
    event: Annotated[str, Meta(max_length=200)] = ""
    organized_by: Text = UNSET
    contact: Text = UNSET
    citation: Text = UNSET
    terms: Text = UNSET
    time_zone: Text = UNSET
    registration: Text = UNSET
    allow_private_methods: Flag = UNSET
    allow_anonymous_methods: Flag = UNSET
    allow_questions: Flag = UNSET
    pages: list[PageEntry] = []
    figures: list[FigureEntry] = []
    announcements: list[AnnouncementEntry] = []
    facts: list[FactEntry] = []
    downloads: list[DownloadEntry] = []
    image_sets: list[ImageSetEntry] = []
    runtimes: list[RuntimeEntry] = []
    tasks: list[TaskEntry] = []
    overall_rankings: list[OverallEntry] = []
    # By path in the bundle, for text that is not UTF-8.
    encodings: dict[str, str] = {}


def copied_fields(entry_type: type[Entry]) -> list[str]:
    """The fields that pass between an entry and its model as they are. The others name files or other entries."""
    others = {"name"} if entry_type is ImageSetEntry else {"boards", "file", "format"}
    fields = msgspec.structs.fields(entry_type)
    return [field.name for field in fields if field.default is UNSET or (field.required and field.name not in others)]


def _with_instants(manifest: Manifest) -> Manifest:
    """A time with no offset is in the bundle's own time zone, or in UTC if it names none. Raises Refusal."""
    zone = "UTC" if manifest.time_zone is UNSET else manifest.time_zone
    try:
        validate_zone(zone)
    except ValidationError as error:
        refuse(MANIFEST_NAME, "time_zone", error.messages[0])
    _set_instants(manifest, zone, place="")
    return manifest


def _set_instants(entry: Entry, zone: str, *, place: str) -> None:
    for name, value in msgspec.structs.asdict(entry).items():
        if isinstance(value, datetime):
            try:
                setattr(entry, name, instant_of(value, zone))
            except ValidationError as error:
                refuse(MANIFEST_NAME, place + name, error.messages[0])
        for index, child in enumerate(value if isinstance(value, list) else []):
            if isinstance(child, Entry):
                _set_instants(child, zone, place=f"{place}{name}[{index}].")


class Bundle:
    """Names are looked up among the bundle's own files, so a manifest cannot reach outside it."""

    def __init__(self, name: str, members: Mapping[str, Member], opened: ExitStack) -> None:
        manifests = [path for path in map(PurePosixPath, members) if path.name == MANIFEST_NAME]
        if not manifests:
            refuse(name, "", f"holds no {MANIFEST_NAME} or competition.yaml; expected a bundle of Rubric or Codabench")
        self._root = min(manifests, key=lambda path: len(path.parts)).parent
        self._members = members
        self._opened = opened
        self.manifest = self._read_manifest()

    def file(self, name: str) -> "File[bytes]":
        member = self._members.get(str(self._root / name))
        if not member:
            refuse(name, "", f"is named in {MANIFEST_NAME}, but is not in the bundle")
        size, open_member = member
        file = File(self._opened.enter_context(open_member()), name=PurePosixPath(name).name)
        file.size = size
        return file

    def encoding(self, name: str) -> str:
        """For the text in this file that is not UTF-8. Format 1 could not state it, and meant Windows-1252."""
        unstated = WINDOWS_1252 if self.manifest.format == 1 else ""
        try:
            return checked_encoding(self.manifest.encodings.get(name, unstated))
        except ValueError as error:
            refuse(MANIFEST_NAME, "encodings", str(error))

    def text(self, name: str, encoding: str) -> str:
        file = self.file(name)
        if file.size > TEXT_MEGABYTES * MEGABYTE:
            refuse(name, "", f"is {file.size / MEGABYTE:,.0f} MB; the limit is {TEXT_MEGABYTES} MB")
        return decode(file.read(file.size), name, encoding).replace("\r\n", "\n")

    def _read_manifest(self) -> Manifest:
        try:
            document = load_toml(self.text(MANIFEST_NAME, WINDOWS_1252))
            found = document.get("format", "missing")
            if found not in range(1, FORMAT_VERSION + 1):
                refuse(MANIFEST_NAME, "format", f"is {found}; this Rubric reads formats 1 to {FORMAT_VERSION}")
            if found > 1:
                document = load_toml(self.text(MANIFEST_NAME, "utf-8"))
            return _with_instants(msgspec.convert(document, Manifest))
        except msgspec.ValidationError as error:
            # The search lets a number in quotes pass.
            unexplained = ("", str(error))
            refuse(MANIFEST_NAME, *next(mismatches(msgspec.Raw(msgspec.json.encode(document)), Manifest), unexplained))
        except ValueError as error:
            refuse(MANIFEST_NAME, "", str(error))


@contextmanager
def open_bundle(path: Path) -> Iterator[Bundle]:
    with open_members(path) as members, ExitStack() as opened:
        yield Bundle(path.name, members, opened)


@contextmanager
def open_members(path: Path) -> Iterator[Mapping[str, Member]]:
    """The files of a zip or a folder, by their paths in it."""
    with ExitStack() as opened:
        members = _folder_members(path) if path.is_dir() else _zip_members(path, opened)
        try:
            yield members
        except (BadZipFile, zlib.error, EOFError) as error:
            refuse(path.name, "", f"is damaged ({error}); export or zip it again")


def _folder_members(folder: Path) -> dict[str, Member]:
    paths = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    return {path.relative_to(folder).as_posix(): (path.stat().st_size, partial(FileIO, path)) for path in paths}


def _zip_members(path: Path, opened: ExitStack) -> dict[str, Member]:
    try:
        archive = opened.enter_context(ZipFile(path))
    except BadZipFile:
        refuse(path.name, "", "is not a zip; expected a bundle made by Export")
    members = archive.infolist()
    if any(member.flag_bits & ENCRYPTED for member in members):
        refuse(path.name, "", "has a password; zip it again without one")
    megabytes = sum(member.file_size for member in members) / MEGABYTE
    room = shutil.disk_usage(settings.MEDIA_ROOT).free / MEGABYTE / 2
    if megabytes > room:
        refuse(path.name, "", f"unpacks to {megabytes:,.0f} MB; the limit is half of the free disk, {room:,.0f} MB")
    return {item.filename.replace("\\", "/"): (item.file_size, partial(archive.open, item)) for item in members}
