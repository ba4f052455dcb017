import errno
import os
import signal
import sys
import time

import psutil
import pytest

from competitions.jobs.isolation import Outage, run_isolated
from evaluation.protocol import ScorerFault


def isolated(function, *, seconds=60, megabytes=100_000):
    return run_isolated(function, seconds=seconds, megabytes=megabytes)


def test_work_in_the_background_yields_the_processor_and_the_worker_does_not():
    own = os.nice(0)
    child = run_isolated(lambda: b"%d" % os.nice(0), seconds=60, megabytes=100_000, in_background=True)
    assert (int(child), os.nice(0)) == (min(own + 10, 19), own)


def test_an_answer_larger_than_any_buffer_comes_back_whole():
    assert isolated(lambda: bytes(range(256)) * 20_000) == bytes(range(256)) * 20_000


@pytest.mark.parametrize(
    ("scorer", "cause"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: sys.exit(0), "SystemExit"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "ended with code -9"),
    ],
)
def test_a_scorer_that_gives_no_answer_is_a_fault(scorer, cause):
    with pytest.raises(ScorerFault, match=cause):
        isolated(scorer)


def test_a_scorer_that_hangs_is_killed_and_leaves_nothing_open():
    process = psutil.Process()
    children, descriptors = process.children(), process.num_fds()
    with pytest.raises(ScorerFault, match=r"time cap of 0\.1 s"):
        isolated(lambda: time.sleep(600), seconds=0.1)
    assert process.children() == children
    assert process.num_fds() <= descriptors


def test_a_scorer_that_passes_its_memory_cap_is_killed():
    cap = psutil.Process().memory_info().rss // 10**6 + 20

    def eat():
        ballast = b"x" * (cap + 50) * 2**20
        time.sleep(600)
        return ballast

    with pytest.raises(ScorerFault, match="memory cap"):
        isolated(eat, megabytes=cap)


def test_a_full_disk_is_not_the_scorers_fault():
    def write():
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(Outage, match="No space left"):
        isolated(write)
