"""A competition's downloads, as one viewer finds them."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path

from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils import timezone

from competitions.catalog.models import Audience, Download
from competitions.catalog.serving import attachment, path_attachment
from competitions.catalog.site_limits import allowed_path
from competitions.participants.access import Viewer, may_be_offered, may_read

CONDITIONS: dict[str, str] = {
    Audience.PUBLIC: "For everyone",
    Audience.REGISTERED: "For registered teams",
    Audience.SUBMITTED: "For teams with a scored submission",
}


@dataclass(frozen=True)
class OfferedFile:
    name: str
    size: int
    description: str
    sha256: str | None


@dataclass(frozen=True)
class ListedDownload:
    """A locked download shows its title and what unlocks it, and nothing else."""

    download: Download
    is_locked: bool

    @property
    def condition(self) -> str:
        return CONDITIONS[self.download.audience]

    @property
    def coming_at(self) -> datetime | None:
        release = self.download.release_at
        return release if release and release > timezone.now() else None

    @cached_property
    def file(self) -> OfferedFile | None:
        """None while it is locked, or missing from its folder."""
        if self.is_locked:
            return None
        if stored := self.download.file:
            return OfferedFile(stored.name, stored.size, self.download.description, stored.sha256)
        path = _file_in_folder(self.download)
        return OfferedFile(path.name, path.stat().st_size, self.download.description, None) if path else None


def listed_downloads(viewer: Viewer) -> list[ListedDownload]:
    downloads = [each for each in viewer.competition.downloads.select_related("file") if may_be_offered(viewer, each)]
    return [ListedDownload(download, is_locked=not may_read(viewer, download)) for download in downloads]


def send_download(request: HttpRequest, viewer: Viewer, download_id: int) -> HttpResponseBase:
    download = get_object_or_404(viewer.competition.downloads, pk=download_id)
    if not (may_read(viewer, download) and may_be_offered(viewer, download)):
        raise Http404
    if download.file:
        return attachment(download.file, request)
    if path := _file_in_folder(download):
        return path_attachment(path, request)
    raise Http404


def _file_in_folder(download: Download) -> Path | None:
    try:
        path = allowed_path(download.path)
    except ValidationError:
        return None
    return path if path.is_file() else None
