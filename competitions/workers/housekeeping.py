"""Periodic cleanup of expired data, and of what killed processes left behind."""

from django.contrib.sessions.backends.db import SessionStore
from django.db import transaction

from competitions.catalog.host_cache import tidy_host
from competitions.catalog.images.closed import request_closed_indexes
from competitions.catalog.models import StoredFile, Task
from competitions.catalog.storage import abort_abandoned_uploads, delete_files, delete_released, release_abandoned
from competitions.catalog.versions import live_setups
from competitions.jobs.models import Job
from competitions.leaderboards.models import Replicates
from competitions.leaderboards.recording import ANALYSIS_JOB, request_rankings
from competitions.submissions.finals import record_all_finals
from competitions.submissions.models import Evaluation, Status
from competitions.submissions.retention import remove_expired_uploads

RESULTS_A_TRANSACTION = 200


def keep_house() -> None:
    record_all_finals()
    # For a setup that was being made while its task's rankings changed.
    for task in Task.objects.exclude(rankings=[]):
        request_rankings(task)
    tidy_host()
    SessionStore.clear_expired()
    request_closed_indexes()
    _remove_unshown_results()
    remove_expired_uploads()
    release_abandoned()
    # These come last, since the file storage may be out of reach.
    delete_released()
    abort_abandoned_uploads()


def _remove_unshown_results() -> None:
    """A setup that was discarded or superseded never returns. Its evaluations keep their metrics and intervals."""
    unshown = Evaluation.objects.exclude(scored=None).exclude(status=Status.SCORED, setup__in=live_setups())
    results = list(unshown.values_list("pk", "scored"))
    for start in range(0, len(results), RESULTS_A_TRANSACTION):
        evaluations, files = zip(*results[start : start + RESULTS_A_TRANSACTION], strict=True)
        with transaction.atomic():
            Job.objects.filter(kind=ANALYSIS_JOB, target__in=evaluations).delete()
            Replicates.objects.filter(score__evaluation__in=evaluations).delete()
            Evaluation.objects.filter(pk__in=evaluations).update(scored=None)
            delete_files(StoredFile.objects.filter(pk__in=files))
