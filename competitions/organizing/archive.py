"""All of a competition's submissions as one zip, made while it is sent. `history` imports it."""

import io
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePosixPath
from typing import Any
from zipfile import ZipFile

from competitions.catalog.models import Competition, StoredFile
from competitions.catalog.storage import FileRemoved, stored_chunks
from competitions.leaderboards.exports import csv_file
from competitions.organizing.history.cells import SCORE_PREFIX
from competitions.participants.models import TeamStatus
from competitions.submissions.facts import PREFIX
from competitions.submissions.finals import final_entries
from competitions.submissions.forms import PROGRAM, RESULTS
from competitions.submissions.kinds import kind_of
from competitions.submissions.models import Origin, Submission
from competitions.submissions.retention import REMOVED

HEADINGS = ["id", "task", "phase", "team", "method", "visibility", "received_at", "status", "final"]
HEADINGS += ["disqualification", "sha256", "folder", "files_removed"]
HEADINGS += ["affiliation", "description", "authors", "paper_url", "code_url"]
HEADINGS += ["origin", "baseline", "ranked", "kind", "runtime", "encoding"]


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
    submissions = list(
        entries.select_related("team", "method", "run").prefetch_related(
            "phase__task", "phase__setup", "phase__continues__setup", "files", "fact_files__file"
        )
    )
    stream = _ZipStream()
    with ZipFile(stream, "w") as archive:
        archive.writestr("index.csv", _index(competition, submissions))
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
        # A name may tell its sample, so only what leads out of the folder, or what Windows refuses, is replaced.
        name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", file.name).rstrip(".") or "file"
        while str(_folder(submission) / name) in members:
            name = f"{file.pk}-{name}"
        members[str(_folder(submission) / name)] = file
    # Apart from the entry's folder, which an import would read as its result files.
    return members | {f"fact-sheets/{submission.pk}/{pdf.key}.pdf": pdf.file for pdf in submission.fact_files.all()}


def _index(competition: Competition, submissions: list[Submission]) -> bytes:
    phases = {submission.phase for submission in submissions}
    ranked = [final_entries(phase, phase.setup) for phase in phases if phase.setup and phase.ranks_finals]
    finals = {pk for entries in ranked for pk in entries.values_list("pk", flat=True)}
    facts = list(competition.fact_fields.all())
    scores = list(dict.fromkeys(key for entry in submissions for key in entry.reported_scores))
    rows = []
    for entry in submissions:
        is_final = entry.pk in finals if entry.origin == Origin.UPLOADED else entry.is_final
        answers = [entry.facts.get(fact.key) for fact in facts]
        rows.append([*_index_row(entry, is_final), *answers, *map(entry.reported_scores.get, scores)])
    return csv_file([*HEADINGS, *(PREFIX + fact.key for fact in facts), *(SCORE_PREFIX + key for key in scores)], rows)


def _index_row(submission: Submission, is_final: bool) -> list[object]:
    phase, team, method, run = submission.phase, submission.team, submission.method, kind_of(submission).run
    is_ranked = team.status == TeamStatus.APPROVED and not team.has_organizer
    files = submission.files.all()
    return [
        *[submission.pk, phase.task.slug, phase.slug, team.name, method.name, method.visibility],
        submission.partial_date or submission.stated_at.isoformat(),
        submission.status,
        "yes" if is_final else "no",
        submission.disqualification or team.disqualification,
        submission.digest,
        "" if submission.is_reported else str(_folder(submission)),
        "yes" if any(file.is_removed for file in files) else "no",
        *[team.affiliation, method.description, method.authors, method.paper_url, method.code_url],
        submission.origin,
        "yes" if team.is_baseline else "no",
        "yes" if is_ranked else "no",
        PROGRAM if run else RESULTS,
        run.runtime if run else "",
        files[0].encoding if files else "",
    ]
