"""How many submissions a team has left in a phase, and which refused entries have room to return."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import msgspec
from django.db.models import Exists, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from competitions.catalog.models import Phase
from competitions.catalog.time_zones import next_minute, time_text
from competitions.participants.models import Membership, Team
from competitions.submissions.models import COUNTED, Evaluation, QuotaGrant, Status, Submission
from competitions.submissions.refusals import NotAccepted
from competitions.submissions.sizes import upload_megabytes
from evaluation.findings import Problem
from evaluation.limits import MEGABYTE

DAY = timedelta(hours=24)
HOUR = timedelta(hours=1)
# What costs no quota still costs a worker's time and disk space.
TRIALS_AN_HOUR = 30
UNCOUNTED_AN_HOUR = 100
MEGABYTES_AN_HOUR = 2048
# A task that takes large uploads allows this many of its largest, if that is more. Programs are counted apart.
LARGEST_UPLOADS_AN_HOUR = 4

NO_ROOM = Problem("", "", "A correction by the organizers made this upload valid, but your quota had no room for it.")


@dataclass(frozen=True)
class Allowance:
    """None stands for no limit."""

    left_today: int | None = None
    left_in_all: int | None = None
    extras_left: int = 0
    # When a spent daily quota next has room.
    next_slot_at: datetime | None = None

    @property
    def needs_grant(self) -> bool:
        return self.left_today == 0 or self.left_in_all == 0

    @property
    def allows_one_more(self) -> bool:
        return not self.needs_grant or self.extras_left > 0


def allowance(team: Team, phase: Phase) -> Allowance:
    if team.is_baseline or phase.is_trial:
        return Allowance()
    usage = _usages({team.pk}, {phase.pk})[team.pk, phase.pk]
    today = usage.times[bisect(usage.times, timezone.now() - DAY) :]
    left_today = _left(phase.daily_quota, len(today))
    left_in_all = _left(phase.total_quota, len(usage.times))
    next_slot_at = None
    if phase.daily_quota and left_today == 0 and left_in_all != 0:
        next_slot_at = today[-phase.daily_quota] + DAY
    return Allowance(left_today, left_in_all, max(usage.extras_left, 0), next_slot_at)


def check_rate_limits(team: Team, phase: Phase) -> None:
    """Hourly limits, for the uploads that cost no quota. Raises NotAccepted."""
    if team.is_baseline:
        return
    # What its members sent from earlier teams counts too, or founding a new team would reset the limits.
    senders = Q(team=team) | Q(submitted_by__in=list(team.members.values_list("user", flat=True)))
    recent = phase.submissions.filter(senders, team__is_baseline=False, received_at__gt=timezone.now() - HOUR)
    if phase.is_trial:
        free, most, kind = recent, TRIALS_AN_HOUR, "trial"
    else:
        free, most, kind = recent.exclude(COUNTED), UNCOUNTED_AN_HOUR, "rejected, failed or cancelled"
    if oldest := free.order_by("-received_at").values_list("received_at", flat=True)[most - 1 :].first():
        reason = f"Your team has sent {most} {kind} uploads in an hour. Try again at {_when(oldest + HOUR)}."
        raise NotAccepted(reason, http_status=429)
    for is_program in (False, True) if phase.task.takes_programs else (False,):
        _check_bytes(recent.filter(is_program=is_program), upload_megabytes(phase.task, is_program=is_program))


def _check_bytes(recent: QuerySet[Submission], largest_megabytes: int) -> None:
    """Every upload counts, since one that is queued may yet be rejected, and at the size at which it was sent."""
    most = max(MEGABYTES_AN_HOUR, LARGEST_UPLOADS_AN_HOUR * largest_megabytes)
    sizes = recent.annotate(size=Sum("files__size", default=0)).order_by("-received_at")
    total = 0
    for received_at, size in sizes.values_list("received_at", "size"):
        total += size
        if total >= most * MEGABYTE:
            reason = f"Your team has sent {most:,} MB in an hour. Try again at {_when(received_at + HOUR)}."
            raise NotAccepted(reason, http_status=429)


def _when(moment: datetime) -> str:
    return time_text(next_minute(moment))


def _left(quota: int | None, used: int) -> int | None:
    return None if quota is None else max(quota - used, 0)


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
    left_behind = _left_behind({entry.team_id for entry in limited})
    for entry in limited:
        if entry.pk in left_behind:
            continue
        usage = usages[entry.team_id, entry.phase_id]
        if usage.has_room(entry.phase, entry.received_at):
            usage.times.insert(bisect(usage.times, entry.received_at), entry.received_at)
            returning[entry.pk] = False
        elif usage.extras_left > 0:
            usage.extras_left -= 1
            returning[entry.pk] = True
    return returning


def readmit(evaluation_ids: Sequence[int]) -> None:
    """A refused entry that a later setup accepts returns only where the quota has room. Needs the lock."""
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
    return not (entry.is_organizers or phase.is_trial or (phase.daily_quota is None and phase.total_quota is None))


def _left_behind(teams: set[int]) -> set[int]:
    """Entries in an empty team whose sender has entered another. Or each team that they left would add a quota."""
    members = Membership.objects.filter(team=OuterRef("team"), left_at=None)
    later = Membership.objects.filter(
        user=OuterRef("submitted_by"), competition=OuterRef("team__competition"), joined_at__gt=OuterRef("received_at")
    ).exclude(team=OuterRef("team"))
    return set(Submission.objects.filter(~Exists(members), Exists(later), team__in=teams).values_list("pk", flat=True))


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
