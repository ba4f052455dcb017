"""Turns the rows of an index into entries, all of them or none."""

import hashlib
import io
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from django.core.files import File
from django.core.files.base import ContentFile
from django.utils import timezone

from competitions.accounts.models import User
from competitions.catalog.models import Competition, Phase, StoredFile, audit, lock_competition
from competitions.catalog.storage import joint_digest, saving_rows, temporary_sources, write_files
from competitions.jobs.models import Job, Priority
from competitions.leaderboards.recording import record_reported
from competitions.names import name_key
from competitions.organizing.history.index import Index, IndexRow
from competitions.organizing.moderation import baseline_team
from competitions.participants.models import Team, TeamStatus
from competitions.submissions.evaluations import BATCH, SCORE_JOB, request_evaluations, request_runs
from competitions.submissions.forms import PROGRAM
from competitions.submissions.kinds import Program
from competitions.submissions.methods import DETAILS
from competitions.submissions.models import Method, Origin, ProgramRun, Status, Submission, Visibility
from competitions.submissions.refusals import NotAccepted, refusing_when_full
from competitions.submissions.submitting import check_size
from evaluation.findings import Findings, counted, first_few

# More than this are stored as one zip, as `rubric submit` sends them.
MOST_BARE_FILES = 50
UNRANKED = "Its team was not ranked where it was imported from."


@dataclass(frozen=True)
class Imported:
    reported: int
    queued: int
    # Rows that were there already. They stay as they are.
    existing: int
    warnings: list[str]

    def __str__(self) -> str:
        added = f"Added {counted(self.reported, 'reported row')}, and queued {self.queued:,} for scoring."
        return added + (f" Left as they were: {counted(self.existing, 'known row')}." if self.existing else "")


def import_entries(
    competition: Competition,
    file: "File[Any]",
    *,
    actor: User,
    phase: Phase | None = None,
    date_order: str = "",
    percentages: str = "",
    encoding: str = "",
) -> Imported:
    """Import a table of published scores, or an archive with an index. Raises Refusal and NotAccepted."""
    findings = Findings()
    with refusing_when_full(), temporary_sources([file], encoding=encoding) as [source], ExitStack() as undo:
        index = Index(source, findings)
        rows = index.read(competition, phase, date_order, percentages)
        before = _known_entries(competition)
        new = _new_rows(index, rows, before)
        stored = {
            key: write_files(_uploads(row), undo, encoding=row.values["encoding"] or encoding)
            for key, row in new.items()
            if row.files
        }
        files = [each for written in stored.values() for each in written]
        for each in files:
            # Or a file that scoring rejects would be removed at once, for its entry's old date.
            each.carried_over_at = timezone.now()
        with saving_rows(files, undo), lock_competition(competition.pk):
            if not new.keys().isdisjoint(_known_entries(competition)):
                raise NotAccepted("Some of these rows have just been imported. Send the file again.", http_status=409)
            _create_entries(new, stored, _save_methods(competition, index, list(new.values())), actor)
            imported = Imported(len(new) - len(stored), len(stored), len(rows) - len(new), findings.warnings)
            audit(competition.pk, actor, "Imported entries", f"{source.name}: {imported}")
    return imported


def imported_teams(competition: Competition, affiliations: dict[str, str]) -> dict[str, Team]:
    """By name key, with new ones for these names. A participant's team of the same name is another. Needs the lock."""
    teams = {team.name_key: team for team in competition.teams.filter(is_imported=True)}
    common = {"competition": competition, "is_imported": True, "status": TeamStatus.APPROVED}
    for name, affiliation in affiliations.items():
        teams.setdefault(name_key(name), Team(name=name, affiliation=affiliation, **common))
    Team.objects.bulk_create(team for team in teams.values() if not team.pk)
    return teams


def _key(phase: int, team: str, method: str, date: datetime, digest: str) -> str:
    return hashlib.sha256(
        ascii([phase, name_key(team), name_key(method), date.timestamp(), digest]).encode()
    ).hexdigest()


def _known_entries(competition: Competition) -> dict[str, dict[str, float]]:
    """Each entry's reported scores by its key: as it is now, and as it was imported, before any edit or handover."""
    entries = Submission.objects.filter(team__competition=competition)
    identity = "phase", "team__name", "method__name", "received_at", "digest"
    rows = entries.values_list("import_key", "reported_scores", *identity)
    return {key: scores for import_key, scores, *parts in rows for key in (import_key, _key(*parts))}


def _new_rows(index: Index, rows: list[IndexRow], known: dict[str, dict[str, float]]) -> dict[str, IndexRow]:
    """By key. They are in order of date, so that an anonymous entry's number does not place it beside its team's."""
    new: dict[str, IndexRow] = {}
    differing = []
    for row in sorted(rows, key=attrgetter("date", "line")):
        try:
            digest = _checked_digest(row) if row.files else ""
        except NotAccepted as refusal:
            index.table.problem(row.line, str(refusal))
            continue
        key = _key(row.phase.pk, row.values["team"], row.values["method"], row.date.moment, digest)
        if key in known:
            differing += [index.table.where(row.line)] if known[key] != row.scores else []
        elif (first := new.setdefault(key, row)).scores != row.scores:
            same = f"has the team, method and date of {index.table.where(first.line)}"
            index.table.problem(row.line, f"{same}, with other scores; give each a method name of its own")
    index.findings.refuse_if_any()
    if differing:
        index.findings.warn(f"Known rows keep their scores here, though the file has others: {first_few(differing)}.")
    return new


def _checked_digest(row: IndexRow) -> str:
    """Raises NotAccepted."""
    task, runtime = row.phase.task, row.values["runtime"]
    check_size(task, sum(file.size for file in row.files.values()), is_program=row.values["kind"] == PROGRAM)
    if row.values["kind"] == PROGRAM:
        if not task.takes_programs or (runtime and runtime not in task.runtimes):
            raise NotAccepted(f'"{task}" takes no programs, or does not offer this one\'s runtime.', http_status=400)
        Program(ProgramRun(runtime=runtime or "")).check_upload(row.phase, _uploads(row))
    return joint_digest(StoredFile(sha256=hashlib.sha256(file.read()).hexdigest()) for file in row.files.values())


def _uploads(row: IndexRow) -> list["File[Any]"]:
    if len(row.files) <= MOST_BARE_FILES and not any("/" in name for name in row.files):
        return [ContentFile(file.read(), name=name) for name, file in row.files.items()]
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:
        for name, file in row.files.items():
            archive.writestr(ZipInfo(name), file.read(), ZIP_DEFLATED)
    return [ContentFile(packed.getvalue(), name="files.zip")]


def _save_methods(competition: Competition, index: Index, rows: list[IndexRow]) -> list[Method]:
    """The method of each row. A new one takes the first of each detail that its rows give. Raises Refusal."""
    own = [row.values for row in reversed(rows) if not row.values["baseline"]]
    teams = imported_teams(competition, {values["team"]: values["affiliation"] or "" for values in own})
    baselines = baseline_team(competition) if len(own) < len(rows) else None
    stored = Method.objects.filter(team__competition=competition)
    methods, chosen = {(method.team_id, name_key(method.name)): method for method in stored}, []
    for row in rows:
        values = row.values
        team = baselines if baselines and values["baseline"] else teams[name_key(values["team"])]
        if not (method := methods.get((team.pk, name_key(values["method"])))):
            method = methods[team.pk, name_key(values["method"])] = Method(
                team=team, name=values["method"], visibility=""
            )
        # An organizer's full view of a board has the true names, and marks the anonymous rows.
        stated = values["visibility"] or (Visibility.ANONYMOUS if values["anonymous"] else "")
        if stated and method.visibility not in ("", stated):
            index.table.problem(row.line, f"is {stated}, but its method is {method.visibility} in another entry")
        for name in [] if method.pk else DETAILS:
            setattr(method, name, getattr(method, name) or (stated if name == "visibility" else values[name]) or "")
        chosen.append(method)
    index.findings.refuse_if_any()
    for method in methods.values():
        method.visibility = method.visibility or Visibility.PUBLIC
    Method.objects.bulk_create(method for method in methods.values() if not method.pk)
    return chosen


def _create_entries(
    rows: dict[str, IndexRow], stored: dict[str, list[StoredFile]], methods: list[Method], actor: User
) -> None:
    now = timezone.now()
    entries = Submission.objects.bulk_create(
        Submission(
            phase=row.phase,
            team_id=method.team_id,
            method=method,
            submitted_by=actor,
            digest=joint_digest(stored[key]) if row.files else "",
            limits=row.phase.task.limits,
            started_at=now,
            received_at=row.date.moment,
            partial_date=row.date.partial,
            utc_offset=row.date.utc_offset,
            status=Status.QUEUED if row.files else Status.SCORED,
            is_program=bool(row.files) and row.values["kind"] == PROGRAM,
            is_final=row.values["final"] is not False,
            disqualification=row.values["disqualification"] or (UNRANKED if row.values["ranked"] is False else ""),
            facts=row.facts,
            origin=Origin.IMPORTED if row.files else Origin.REPORTED,
            reported_scores=row.scores,
            import_key=key,
        )
        for (key, row), method in zip(rows.items(), methods, strict=True)
    )
    link = Submission.files.through
    link.objects.bulk_create(
        link(submission_id=entry.pk, storedfile_id=file.pk)
        for entry in entries
        for file in stored.get(entry.import_key, [])
    )
    runs = ProgramRun.objects.bulk_create(
        ProgramRun(submission=entry, runtime=rows[entry.import_key].values["runtime"] or "")
        for entry in entries
        if entry.is_program
    )
    request_runs(Submission.objects.filter(run__in=runs), Priority.RESCORING)
    for phase in {entry.phase for entry in entries}:
        record_reported(phase, [entry for entry in entries if entry.phase_id == phase.pk and entry.is_reported])
        _queue(phase, [entry.pk for entry in entries if entry.phase_id == phase.pk and not entry.is_reported])


def _queue(phase: Phase, ids: list[int]) -> None:
    """Behind participants' uploads, which would otherwise wait for the whole archive."""
    for start in range(0, len(ids), BATCH):
        batch = Submission.objects.filter(pk__in=ids[start : start + BATCH])
        request_evaluations(phase, batch)
        Job.objects.filter(kind=SCORE_JOB, target__in=batch.values("evaluations")).update(priority=Priority.RESCORING)
