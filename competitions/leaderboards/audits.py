"""Auditing a phase's truth with its scored entries. All that comes of it is as secret as the truth."""

import hashlib
from collections.abc import Callable, Sequence

import msgspec
from django.db.models import QuerySet
from django.utils import timezone
from msgspec import Struct, structs

from competitions.catalog.models import Phase, ScoringSetup, Subset, TruthAudit, lock_competition
from competitions.catalog.prepared import Prepared
from competitions.jobs.models import Job, Priority
from competitions.jobs.queueing import enqueue
from competitions.leaderboards.recording import load_result
from competitions.submissions.models import Evaluation, Status
from evaluation.audit.auditing import Audit, AuditResult
from evaluation.pipeline import Measures

AUDIT_JOB = "audit_truth"
MOST_ENTRIES = 200
MOST_SUSPECTS = 1000


class StoredAudit(Struct):
    """A suspect's `methods` are the ids of submissions. `names` has the samples that it lists."""

    result: AuditResult
    names: dict[int, str]
    unsolved: dict[str, int]

    def key(self, number: int) -> str:
        """What a suspect is known by, in this audit and in later ones."""
        suspect = self.result.suspects[number]
        claim = self.names[suspect.sample], suspect.truth, suspect.agreed, suspect.field or suspect.word or suspect.box
        return hashlib.sha256(msgspec.json.encode(claim)).hexdigest()[:16]


def stored_audit(audit: TruthAudit) -> StoredAudit | None:
    return msgspec.json.decode(audit.result, type=StoredAudit) if audit.result else None


def request_audit(phase: Phase) -> None:
    """It replaces the last one, and any that is running. Decisions are kept."""
    with lock_competition(phase.competition_id):
        phase.refresh_from_db(fields=["setup"])
        fresh = {"setup": phase.setup, "requested_at": timezone.now(), "done": 0, "total": 0, "result": "", "fault": ""}
        audit, _ = TruthAudit.objects.update_or_create(phase=phase, defaults=fresh)
        Job.objects.filter(kind=AUDIT_JOB, target=audit.pk).delete()
        enqueue(AUDIT_JOB, [audit.pk], priority=Priority.ANALYSIS)


def scored_entries(setup: ScoringSetup) -> QuerySet[Evaluation]:
    scored = setup.evaluations.filter(status=Status.SCORED, submission__status=Status.SCORED).exclude(scored=None)
    return scored.filter(submission__disqualification="", submission__team__disqualification="")


def audited_entries(setup: ScoringSetup) -> list[Evaluation]:
    """Each method's best entry. Past the limit, every team's first choice goes before any team's second."""
    columns = {column.key: column for column in setup.columns}
    main = next(iter([*(columns[ranking.metric] for ranking in setup.rankings), *setup.columns]))
    rows = scored_entries(setup).values_list("metrics", "pk", "submission__team", "submission__method")
    ranked = sorted(
        (-score if main.higher_is_better else score, *entry)
        for metrics, *entry in rows
        if (score := metrics.get(Subset.PUBLIC, {}).get(main.key)) is not None
    )
    by_team: dict[int, dict[int, int]] = {}
    for _, evaluation, team, method in ranked:
        by_team.setdefault(team, {}).setdefault(method, evaluation)
    turns = [turn for methods in by_team.values() for turn in enumerate(methods.values())]
    ids = [evaluation for _, evaluation in sorted(turns, key=lambda turn: turn[0])[:MOST_ENTRIES]]
    found = Evaluation.objects.select_related("scored", "setup", "submission").in_bulk(ids)
    return [found[evaluation] for evaluation in ids]


def run_audit(prepared: Prepared, entries: Sequence[Evaluation], on_entry: Callable[[], None]) -> bytes:
    """A StoredAudit as JSON. It needs no database."""
    truth = prepared.truth
    audit = Audit(prepared.protocol, truth, prepared.subsets)
    for entry in entries:
        stored = load_result(entry)
        measures = {subset: Measures(entry.metrics[subset], stored.breakdowns[subset]) for subset in entry.metrics}
        audit.add(entry.submission.team_id, str(entry.submission_id), stored.scored, measures)
        on_entry()
    result = audit.result(MOST_SUSPECTS)
    listed = [suspect.sample for suspect in result.suspects]
    listed += [sample for headroom in result.headroom.values() for sample, _ in headroom.hardest]
    unsolved = {subset: len(each.unsolved) for subset, each in result.headroom.items() if each.unsolved is not None}
    result.headroom = {subset: structs.replace(each, unsolved=None) for subset, each in result.headroom.items()}
    return msgspec.json.encode(StoredAudit(result, {sample: truth.samples[sample] for sample in listed}, unsolved))
