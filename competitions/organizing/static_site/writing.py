"""Reads the site's own views as a signed-out visitor, and so can write nothing that the public does not see."""

from collections import deque
from collections.abc import Callable
from email.message import Message
from functools import cache
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from click import ClickException
from django.conf import settings
from django.http import HttpResponseBase
from django.test import Client
from django.utils import timezone

from competitions.catalog.formatting import day_text
from competitions.catalog.models import Competition
from competitions.organizing.static_site.addresses import FileNames, Scope
from competitions.organizing.static_site.pages import Page, SavedFile

# A page for signed-in people redirects, and one that the public may not see is not found.
NOT_PUBLIC = range(HTTPStatus.MULTIPLE_CHOICES, HTTPStatus.INTERNAL_SERVER_ERROR)


def write_site(scope: Scope, folder: Path, *, on_file: Callable[[], object] = lambda: None) -> list[Path]:
    """Returns the files. The folder must be new or empty, and stays empty if this fails. Raises ClickException."""
    if not scope.competition.published:
        raise ClickException(f"{scope.competition.slug} is not published, so it has no public pages.")
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise ClickException(f"{folder} is not empty. Name a new or empty folder.")
    with TemporaryDirectory(dir=folder, prefix=".unfinished-") as draft:
        crawl = Crawl(scope, Path(draft), on_file)
        revisions = Competition.objects.filter(pk=scope.competition.pk).values_list("revision", flat=True)
        revision = revisions.get()
        crawl.fetch_all()
        if revisions.first() != revision:
            raise ClickException(f"{scope.competition.slug} changed meanwhile, so nothing was written. Try again.")
        crawl.rewrite_pages()
        if len(list(folder.iterdir())) > 1:
            raise ClickException(f"Something else has written to {folder} meanwhile. Name a new or empty folder.")
        for path in list(Path(draft).iterdir()):
            path.rename(folder / path.name)
    return [folder / saved.name for saved in crawl.files.values()]


class Crawl:
    """Two passes, since a link can be rewritten only once its target is known to be public. Pages wait on disk."""

    def __init__(self, scope: Scope, folder: Path, on_file: Callable[[], object]) -> None:
        self.folder, self.on_file = folder, on_file
        self.front_page = scope.competition.get_absolute_url()
        self.names = FileNames(self.front_page)
        self.client = Client(headers={"Host": urlsplit(settings.SITE_URL).netloc})
        self.canonical = cache(scope.canonical)
        self.files: dict[str, SavedFile] = {}
        self.pages: list[str] = []

    def fetch_all(self) -> None:
        waiting, seen = deque([self.front_page]), {self.front_page}
        while waiting:
            page = self._fetch(waiting.popleft())
            for target in page.targets() if page else ():
                address = self.canonical(target)
                if address and address not in seen:
                    seen.add(address)
                    waiting.append(address)

    def rewrite_pages(self) -> None:
        note = f"Archived on {day_text(timezone.now())}"
        for address in self.pages:
            name = self.files[address].name
            page = Page(address, (self.folder / name).read_bytes())
            (self.folder / name).write_bytes(page.rewritten(name, self._file_of, note=note))

    def _file_of(self, target: str) -> SavedFile | None:
        return self.files.get(self.canonical(target) or "")

    def _fetch(self, address: str) -> Page | None:
        response = self.client.get(address, secure=settings.USES_HTTPS)
        if response.status_code in NOT_PUBLIC and address != self.front_page:
            return None
        if response.status_code != HTTPStatus.OK:
            raise ClickException(f"{address} answered with HTTP {response.status_code}, so nothing was written.")
        attachment = _attachment_name(response)
        is_page = not attachment and response["Content-Type"].startswith("text/html")
        name = self.names.add(address, is_page=is_page, attachment=attachment)
        self.files[address] = SavedFile(name, is_attachment=bool(attachment))
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (self.folder / name).open("xb") as file:
            file.writelines(response)
        self.on_file()
        if not is_page:
            return None
        self.pages.append(address)
        return Page(address, response.content)


def _attachment_name(response: HttpResponseBase) -> str:
    headers = Message()
    headers["Content-Disposition"] = response.get("Content-Disposition", "inline")
    return headers.get_filename("file") if headers.get_content_disposition() == "attachment" else ""
