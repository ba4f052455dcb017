"""The files of rejected and cancelled uploads are kept for a time: they may be sent again, or accepted after all.

Trials are free, so only a team's latest programs are kept there. A rescoring needs nothing but their output.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone

from competitions.catalog.models import Phase, StoredFile, lock_competition
from competitions.catalog.releasing import remove_content
from competitions.catalog.time_zones import time_text
from competitions.catalog.versions import live_setups
from competitions.submissions.models import PENDING, Evaluation, FactFile, Origin, ProgramRun, Status, Submission
from evaluation.limits import MEGABYTE

FILES_REMOVED = Exists(Submission.files.through.objects.filter(submission=OuterRef("pk"), storedfile__location=""))
REMOVED = "The files have been removed: those of a trial, or a rejected or cancelled upload, are not kept for good."
UNCOUNTED = [Status.REJECTED, Status.CANCELLED]


def remove_expired_uploads() -> None:
    for pk, competition_id in list(_expired()):
        with lock_competition(competition_id):
            # A rescoring may have taken it up since.
            if submission := _removable().filter(pk=pk).first():
                outputs = ProgramRun.objects.filter(submission=submission).values_list("output", flat=True)
                pdfs = submission.fact_files.values_list("file", flat=True)
                files = [*submission.files.values_list("pk", flat=True), *outputs, *pdfs]
                remove_content(StoredFile.objects.filter(pk__in=files))
    for pk, competition_id in list(_old_trials()):
        with lock_competition(competition_id):
            remove_content(StoredFile.objects.filter(pk__in=_scored_trials().filter(pk=pk).values("files")))


def restart_retention() -> None:
    """After a restore, or an old backup's rejected uploads would be removed before anyone could fetch them."""
    uploads = Submission.objects.filter(status__in=UNCOUNTED).values("files")
    StoredFile.objects.filter(pk__in=uploads).exclude(location="").update(carried_over_at=timezone.now())


def files_are_removed(submission: Submission) -> bool:
    may_be = submission.status in UNCOUNTED or (submission.is_program and submission.phase.is_trial)
    return may_be and submission.files.filter(location="").exists()


def removal_note(submission: Submission) -> str | None:
    """That its files have been removed, or when they will be. None if they are kept for good."""
    if files_are_removed(submission):
        return REMOVED
    if submission.is_program and _scored_trials().filter(pk=submission.pk).exists():
        return f"The program is kept until the team has {_trial_megabytes():,} MB of newer scored trials."
    if submission.status not in UNCOUNTED or submission.spent_quota:
        return None
    if not _removable().filter(pk=submission.pk).exists():
        return "The files are kept for as long as a rescoring may accept them."
    if carried_over_at := submission.files.aggregate(latest=Max("carried_over_at"))["latest"]:
        return f"The files are kept until {time_text(_expiry(carried_over_at))}."
    newer = f"{settings.REJECTED_MEGABYTES:,} MB of newer rejected or cancelled uploads"
    return f"The files are kept until {time_text(_expiry(submission.received_at))}, or until the team has {newer}."


def _expiry(start: datetime) -> datetime:
    return start + timedelta(days=settings.REJECTED_DAYS)


def _removable() -> QuerySet[Submission]:
    """An entry that has spent quota keeps its files, since any later setup may accept it."""
    # A failure can be tried again.
    in_use = Q(status__in=PENDING) | Q(status__in=[Status.SCORED, Status.FAILED], setup__in=live_setups())
    is_in_use = Exists(Evaluation.objects.filter(in_use, submission=OuterRef("pk")))
    # A rescoring queues a large phase's entries bit by bit, and may be replaced by one that accepts more.
    rescorings = Phase.objects.filter(
        pk=Coalesce(OuterRef("phase__continues"), OuterRef("phase")), next_setup__created_at__gt=OuterRef("received_at")
    )
    may_return = Q(Exists(rescorings), status=Status.REJECTED)
    return Submission.objects.filter(~FILES_REMOVED, ~is_in_use, ~may_return, status__in=UNCOUNTED, spent_quota=False)


def _expired() -> Iterator[tuple[int, int]]:
    """Submission and competition ids. Sizes are as uploaded: stored sizes would reveal what other teams have sent."""
    now, newer_bytes = timezone.now(), Counter[int]()
    pdfs = FactFile.objects.filter(submission=OuterRef("pk")).values("submission").annotate(size=Sum("file__size"))
    total = Sum("files__size") + Coalesce(Subquery(pdfs.values("size")), 0)
    uploads = _removable().annotate(size=total, carried_over_at=Max("files__carried_over_at"))
    columns = ["pk", "team", "team__competition", "received_at", "carried_over_at", "size"]
    rows = uploads.exclude(size=None).order_by("-pk").values_list(*columns)
    for pk, team, competition_id, received_at, carried_over_at, size in rows:
        is_over_size = not carried_over_at and newer_bytes[team] >= settings.REJECTED_MEGABYTES * MEGABYTE
        if is_over_size or _expiry(carried_over_at or received_at) < now:
            yield pk, competition_id
        newer_bytes[team] += size


def _trial_megabytes() -> int:
    return int(settings.PROGRAM_CEILINGS["upload_megabytes"])


def _scored_trials() -> QuerySet[Submission]:
    trials = Submission.objects.filter(is_program=True, phase__is_trial=True, origin=Origin.UPLOADED)
    return trials.filter(~FILES_REMOVED, status=Status.SCORED, spent_quota=False)


def _old_trials() -> Iterator[tuple[int, int]]:
    """Submission and competition ids."""
    newer_bytes = Counter[int]()
    trials = _scored_trials().annotate(size=Sum("files__size", default=0)).order_by("-pk")
    for pk, team, competition_id, size in trials.values_list("pk", "team", "team__competition", "size"):
        if newer_bytes[team] >= _trial_megabytes() * MEGABYTE:
            yield pk, competition_id
        newer_bytes[team] += size
