"""What cannot be measured from outside a site."""

from unittest.mock import patch

from django.core.cache import caches
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from benchmarks.measuring import median_of, timed
from competitions.jobs.models import Queue
from competitions.workers.handlers import score
from competitions.workers.tasks import work_once
from tests.competitions.cast import drain


def count_queries(requests: list[tuple[str, dict[str, str]]]) -> list[int]:
    """For each path and its headers, with no board in the cache."""
    counts = []
    for path, headers in requests:
        client = Client(SERVER_NAME="localhost", headers=headers)
        # The first request also fills caches that last as long as the process.
        client.get(path)
        caches["boards"].clear()
        with CaptureQueriesContext(connection) as queries:
            client.get(path)
        counts.append(len(queries))
    return counts


def time_recording(count: int) -> dict[str, float]:
    """Do this many queued scoring jobs. The median seconds of a whole job, and of storing and ranking its result."""
    record, recordings = score._record, []
    with patch.object(score, "_record", lambda *arguments: recordings.append(timed(lambda: record(*arguments)))):
        job = median_of(lambda: timed(lambda: work_once(Queue.SCORING)), runs=count)
    drain()
    return {"job": job.seconds, "recording": median_of(recordings.pop, runs=count).seconds}
