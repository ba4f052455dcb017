"""All of a competition's submissions as one zip, made while it is sent."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePosixPath
from typing import Any
from zipfile import ZipFile

from competitions.catalog.models import Competition, StoredFile
from competitions.catalog.storage import FileRemoved, stored_chunks
from competitions.leaderboards.exports import spreadsheet_text
from competitions.submissions.finals import final_entries
from competitions.submissions.models import Submission
from competitions.submissions.retention import REMOVED

HEADINGS = ["id", "task", "phase", "team", "method", "visibility", "received_at", "status", "final"]
HEADINGS += ["disqualification", "sha256", "folder", "files_removed"]


class _ZipStream(io.RawIOBase):
    """A stream that cannot seek, so that zipfile never goes back to what has been sent."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def write(self, data: Any) -> int:
        self.chunks.append(data)
        return len(data)

    def take(self) -> bytes:
        taken, self.chunks = self.chunks, []
        return b"".join(taken)


def archive_chunks(competition: Competition) -> Iterator[bytes]:
    """The first chunk is made before the response starts, so a storage outage gives an error page, not a cut zip."""
    return _started(_chunks(competition))


def _chunks(competition: Competition) -> Iterator[bytes]:
    entries = Submission.objects.filter(team__competition=competition).order_by("pk")
    submissions = list(entries.select_related("team", "method").prefetch_related("phase__task", "files"))
    stream = _ZipStream()
    with ZipFile(stream, "w") as archive:
        archive.writestr("index.csv", _index(submissions))
        for submission in submissions:
            try:
                for name, file in _members(submission).items():
                    chunks = _content(file)
                    with archive.open(name, "w", force_zip64=True) as target:
                        for chunk in chunks:
                            target.write(chunk)
                            yield stream.take()
            except FileRemoved:
                archive.writestr(str(_folder(submission) / "REMOVED.txt"), f"{REMOVED}\n")
    yield stream.take()


def _content(file: StoredFile) -> Iterator[bytes]:
    """Raises FileRemoved, even if the file was removed after its row was loaded."""
    try:
        return _started(stored_chunks(file))
    except FileNotFoundError:
        file.refresh_from_db()
        return _started(stored_chunks(file))


def _started(chunks: Iterator[bytes]) -> Iterator[bytes]:
    return chain([next(chunks, b"")], chunks)


def _folder(submission: Submission) -> PurePosixPath:
    return PurePosixPath(submission.phase.task.slug, submission.phase.slug, str(submission.pk))


def _members(submission: Submission) -> dict[str, StoredFile]:
    members = {}
    for file in submission.files.all():
        # A name such as ".." would lead out of the folder.
        name = re.sub(r"[^\w.-]", "_", file.name).rstrip(".") or "file"
        while str(_folder(submission) / name) in members:
            name = f"{file.pk}-{name}"
        members[str(_folder(submission) / name)] = file
    return members


def _index(submissions: list[Submission]) -> bytes:
    phases = {submission.phase for submission in submissions}
    ranked = [final_entries(phase, phase.setup) for phase in phases if phase.setup and phase.ranks_finals]
    finals = {pk for entries in ranked for pk in entries.values_list("pk", flat=True)}
    table = io.StringIO()
    csv.writer(table).writerows([HEADINGS, *(_index_row(entry, entry.pk in finals) for entry in submissions)])
    # Spreadsheets need the byte order mark to read it as UTF-8.
    return table.getvalue().encode("utf-8-sig")


def _index_row(submission: Submission, is_final: bool) -> list[object]:
    phase, team, method = submission.phase, submission.team, submission.method
    return [
        submission.pk,
        *map(spreadsheet_text, [phase.task.slug, phase.slug, team.name, method.name]),
        method.visibility,
        submission.received_at.isoformat(),
        submission.status,
        "yes" if is_final else "no",
        spreadsheet_text(submission.disqualification or team.disqualification),
        submission.digest,
        spreadsheet_text(str(_folder(submission))),
        "yes" if any(file.is_removed for file in submission.files.all()) else "no",
    ]
