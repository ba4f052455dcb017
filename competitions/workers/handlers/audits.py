"""The job that audits a phase's truth, in a child process."""

from ctypes import c_int
from datetime import timedelta
from multiprocessing.sharedctypes import RawValue

from django.db import transaction
from django.utils import timezone

from competitions.catalog.models import TruthAudit
from competitions.catalog.prepared import prepare
from competitions.catalog.site_limits import scoring_caps
from competitions.catalog.versions import is_installed, why_not_installed
from competitions.jobs.isolation import run_isolated
from competitions.jobs.queueing import Claim
from competitions.leaderboards.audits import audited_entries, run_audit
from competitions.submissions.models import PENDING

WAIT_SECONDS = 2
# After this, it goes on without the entries that are still not scored.
LONGEST_WAIT = timedelta(minutes=10)


def work(claim: Claim) -> None:
    audit = TruthAudit.objects.select_related("setup__truth").filter(pk=claim.job.target).first()
    if not audit:
        claim.finish()
        return
    if not is_installed(audit.setup):
        give_up(claim, why_not_installed(audit.setup))
        return
    earlier = {"submission__received_at__lte": audit.requested_at, "submission__is_program": False}
    may_wait = timezone.now() < audit.requested_at + LONGEST_WAIT
    if may_wait and audit.setup.evaluations.filter(status__in=PENDING, **earlier).exists():
        claim.postpone(reason="Entries are still being scored.", seconds=WAIT_SECONDS)
        return
    prepared, entries = prepare(audit.setup), audited_entries(audit.setup)
    # Once it is requested again, this job may write no more.
    row = TruthAudit.objects.filter(pk=audit.pk, requested_at=audit.requested_at)
    row.update(done=0, total=len(entries))
    # The child has no database, so it counts in shared memory.
    done = RawValue(c_int, 0)

    def count_entry() -> None:
        done.value += 1

    def save_progress() -> None:
        if done.value > audit.done:
            audit.done = done.value
            row.update(done=audit.done)

    result = run_isolated(
        lambda: run_audit(prepared, entries, count_entry), while_waiting=save_progress, **scoring_caps()
    )
    with transaction.atomic():
        claim.finish()
        row.update(done=len(entries), result=result.decode())


def give_up(claim: Claim, fault: str) -> None:
    with transaction.atomic():
        claim.finish()
        TruthAudit.objects.filter(pk=claim.job.target).update(fault=fault)
