"""Which of the site's addresses belong in a competition's static site, and the file that each becomes."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from urllib.parse import parse_qsl, unquote, urlencode, urljoin, urlsplit

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.http import Http404
from django.urls import ResolverMatch, resolve, reverse

from competitions.catalog.models import Competition
from competitions.leaderboards.lookups import board_request_or_404
from competitions.participants.access import Viewer
from competitions.submissions.models import Submission

# Each would multiply the pages, and add nothing to read.
LEFT_OUT_PARAMETERS = {"search", "sort"}
LEFT_OUT_ROUTES = {"leaderboard-embed", "submit"}
ENTRY_ROUTES = {"submission", "submission_pdf"}
# It shows local times and works the Copy buttons. The other scripts talk to the server.
OFFLINE_SCRIPT = "js/site.js"
LONGEST_NAME = 80


def on_site(link: str, page: str) -> str | None:
    """The path and query that a link on the page leads to. None for another site's, or for a mail address."""
    try:
        target = urlsplit(urljoin(settings.SITE_URL + page, link))
    except ValueError:
        return None
    if target.netloc != urlsplit(settings.SITE_URL).netloc:
        return None
    return f"{target.path or '/'}?{target.query}".rstrip("?")


class Scope:
    """Takes any route that names the competition, so a new kind of page needs no line here."""

    def __init__(self, competition: Competition, *, most_entries: int, with_data: bool) -> None:
        self.competition, self.most_entries, self.with_data = competition, most_entries, with_data
        self.entries = set(Submission.objects.filter(team__competition=competition).values_list("pk", flat=True))
        self.taken_entries: set[int] = set()
        self.left_out_entries: set[int] = set()
        self.left_out_downloads: set[int] = set()

    def canonical(self, address: str) -> str | None:
        """One address for all those that show the same thing. None if it is left out."""
        path, _, query = address.partition("?")
        parameters = {name: value for name, value in parse_qsl(query) if (name, value) != ("page", "1")}
        if path.startswith(settings.STATIC_URL):
            return None if path.endswith(".js") and path != settings.STATIC_URL + OFFLINE_SCRIPT else path
        try:
            match = resolve(unquote(path))
            if match.url_name == "home":
                return self.competition.get_absolute_url()
            if match.url_name in ENTRY_ROUTES:
                return _path_of(match) if self._takes_entry(match.kwargs["submission"]) else None
            is_own = match.kwargs.get("competition") == self.competition.slug and not match.namespace
            if not is_own or match.url_name in LEFT_OUT_ROUTES or LEFT_OUT_PARAMETERS & parameters.keys():
                return None
            if match.url_name == "download" and not self.with_data:
                self.left_out_downloads.add(match.kwargs["download"])
                return None
            if match.url_name == "leaderboard":
                parameters = self._board_defaults(match.kwargs["task"], parameters) | parameters
        except Http404:
            return None
        return f"{_path_of(match)}?{urlencode(sorted(parameters.items()))}".rstrip("?")

    def _takes_entry(self, entry: int) -> bool:
        """Boards are read a page at a time, in turns, so the best entries of each come first."""
        if entry in self.entries and entry not in self.taken_entries:
            has_room = len(self.taken_entries) < self.most_entries
            (self.taken_entries if has_room else self.left_out_entries).add(entry)
        return entry in self.taken_entries

    def _board_defaults(self, task: str, parameters: Mapping[str, str]) -> dict[str, str]:
        phase, subset, ranking = (parameters.get(name) for name in ("phase", "subset", "ranking"))
        stranger = Viewer(AnonymousUser(), self.competition)
        board = board_request_or_404(stranger, task=task, phase=phase, subset=subset, ranking=ranking).board
        if not board:
            return {}
        return {"phase": board.phase.slug, "subset": board.visibility.subset.value, "ranking": board.ranking.metric}


class FileNames:
    """Names that any host or file system takes: plain ASCII, in lower case, and with no query."""

    def __init__(self, front_page: str) -> None:
        self.front_page = front_page
        self.taken = {"index.html"}

    def add(self, address: str, *, is_page: bool, attachment: str = "") -> str:
        if address == self.front_page:
            return "index.html"
        path, _, query = address.partition("?")
        *folders, last = path.removeprefix(self.front_page).lstrip("/").split("/")
        values = "-".join(value for _, value in parse_qsl(query))
        if is_page:
            stem, suffix = "-".join(filter(None, [last, values])) or "index", ".html"
        elif attachment:
            stem, suffix = PurePosixPath(attachment).stem, PurePosixPath(attachment).suffix
        else:
            stem, suffix = f"{PurePosixPath(last).stem}-{values}", PurePosixPath(last).suffix
        start = "/".join(_plain(part) for part in [*folders, stem])
        suffix = suffix and "." + _plain(suffix)
        name, number = start + suffix, 1
        while name in self.taken:
            number += 1
            name = f"{start}-{number}{suffix}"
        self.taken.add(name)
        return name


def _path_of(match: ResolverMatch) -> str:
    """In its usual spelling. Or a post that links to /1/, /01/ and /001/ would have that page copied each time."""
    return reverse(match.view_name, kwargs=match.kwargs)


def _plain(text: str) -> str:
    return re.sub(r"[^a-z0-9_.]+", "-", text.lower())[:LONGEST_NAME].strip("-._") or "file"
