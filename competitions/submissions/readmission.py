"""An entry that was refused cost no quota. If a later setup accepts it, it returns only where the quota has room."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import msgspec
from django.db.models import Sum

from competitions.catalog.models import Phase
from competitions.submissions.models import Evaluation, QuotaGrant, Status, Submission
from competitions.submissions.quotas import COUNTED, DAY
from evaluation.findings import Problem

NO_ROOM = Problem("", "", "A correction by the organizers made this upload valid, but your quota had no room for it.")


@dataclass
class Usage:
    """The quota that a team has used in one phase."""

    # When its entries came in, in order, leaving out those that used a granted extra.
    times: list[datetime] = field(default_factory=list)
    extras_left: int = 0

    def has_room(self, phase: Phase, moment: datetime) -> bool:
        """Whether one more entry at this moment would keep the total quota, and the daily one in any 24 hours."""
        if phase.total_quota is not None and len(self.times) >= phase.total_quota:
            return False
        if (most := phase.daily_quota) is None:
            return True
        place = bisect(self.times, moment)
        near = [*self.times[max(place - most, 0) : place], moment, *self.times[place : place + most]]
        return all(last - first >= DAY for first, last in zip(near, near[most:], strict=False))


def admitted(entries: Iterable[Submission]) -> dict[int, bool]:
    """The ids of those that fit in the quota, each with whether it uses a grant. The earliest go first."""
    entries = sorted(entries, key=lambda entry: entry.pk)
    limited = [entry for entry in entries if _has_quota(entry)]
    returning = {entry.pk: False for entry in entries if not _has_quota(entry)}
    usages = _usages({entry.team_id for entry in limited}, {entry.phase_id for entry in limited})
    for entry in limited:
        usage = usages[entry.team_id, entry.phase_id]
        if usage.has_room(entry.phase, entry.received_at):
            usage.times.insert(bisect(usage.times, entry.received_at), entry.received_at)
            returning[entry.pk] = False
        elif usage.extras_left > 0:
            usage.extras_left -= 1
            returning[entry.pk] = True
    return returning


def readmit(evaluation_ids: Sequence[int]) -> None:
    """For scored evaluations of entries that do not count against the quota. Call it inside `lock_competition`."""
    entries = Submission.objects.filter(evaluations__in=evaluation_ids)
    returning = admitted(entries.select_related("team").prefetch_related("phase"))
    for uses_grant in (False, True):
        ids = [pk for pk, takes_extra in returning.items() if takes_extra == uses_grant]
        Submission.objects.filter(pk__in=ids).update(status=Status.SCORED, uses_grant=uses_grant)
    left_out = Evaluation.objects.filter(pk__in=evaluation_ids).exclude(submission__in=list(returning))
    Submission.objects.filter(pk__in=left_out.values("submission")).update(status=Status.REJECTED)
    for evaluation in left_out.only("pk"):
        evaluation.scores.all().delete()
    left_out.update(status=Status.REJECTED, metrics={}, warnings=[], errors=msgspec.to_builtins([NO_ROOM]))


def _has_quota(entry: Submission) -> bool:
    phase = entry.phase
    return not (entry.team.is_baseline or phase.is_trial or (phase.daily_quota is None and phase.total_quota is None))


def _usages(teams: set[int], phases: set[int]) -> dict[tuple[int, int], Usage]:
    usages: dict[tuple[int, int], Usage] = defaultdict(Usage)
    grants = QuotaGrant.objects.filter(team__in=teams, phase__in=phases)
    for team, phase, extras in grants.values_list("team", "phase").annotate(Sum("extra")):
        usages[team, phase].extras_left = extras
    counted = Submission.objects.filter(COUNTED, team__in=teams, phase__in=phases).order_by("received_at")
    for team, phase, received_at, uses_grant in counted.values_list("team", "phase", "received_at", "uses_grant"):
        if uses_grant:
            usages[team, phase].extras_left -= 1
        else:
            usages[team, phase].times.append(received_at)
    return usages
