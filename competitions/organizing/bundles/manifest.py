"""What a bundle's competition.toml holds. Fields are named as the models name them; a missing one takes its default."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

MANIFEST_NAME = "competition.toml"
FORMAT_VERSION = 2
UNLIMITED: Literal["unlimited"] = "unlimited"

Text = str | UnsetType
Flag = bool | UnsetType
Count = Annotated[int, Meta(ge=0)] | UnsetType
Quota = Annotated[int, Meta(ge=0)] | Literal["unlimited"] | UnsetType
Moment = datetime | UnsetType
Table = dict[str, Any] | UnsetType
Names = list[str] | UnsetType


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
    continues: str = ""
    images: str = ""
    truth: list[str] = []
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
    program_caps: Table = UNSET
    limits: Table = UNSET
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


class ImageSetEntry(Entry):
    name: str
    title: str
    folder: Text = UNSET
    archive: str = ""


class Manifest(Entry):
    format: int
    slug: str
    title: str
    summary: Text = UNSET
    description: Text = UNSET
    terms: Text = UNSET
    registration: Text = UNSET
    allow_private_methods: Flag = UNSET
    allow_anonymous_methods: Flag = UNSET
    pages: list[PageEntry] = []
    announcements: list[AnnouncementEntry] = []
    downloads: list[DownloadEntry] = []
    image_sets: list[ImageSetEntry] = []
    tasks: list[TaskEntry] = []
    # By path in the bundle, for text that is not UTF-8.
    encodings: dict[str, str] = {}


def copied_fields(entry_type: type[Entry]) -> list[str]:
    """The fields that pass between an entry and its model as they are. The others name files or other entries."""
    references = {"archive", "continues", "encodings", "file", "format", "images", "name", "options", "split", "truth"}
    children = {"announcements", "downloads", "dropped_samples", "image_sets", "pages", "phases", "tasks"}
    return [name for name in entry_type.__struct_fields__ if name not in references | children]
