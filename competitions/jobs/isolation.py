"""Runs a scorer in a child process, so that one that hangs, crashes or eats memory cannot take the worker along."""

import os
import selectors
import signal
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import psutil

from evaluation.limits import MEGABYTE
from evaluation.protocol import ScorerFault

WATCH_SECONDS = 0.05
RAISED = 70


def run_isolated(function: Callable[[], bytes], *, seconds: float, megabytes: int) -> bytes:
    """What the function returns. It must not use the database, whose connection is the parent's. Raises ScorerFault."""
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        os.close(reading)
        _answer(function, writing, seconds)
    os.close(writing)
    try:
        answer = _collect(reading, psutil.Process(child), seconds, megabytes)
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    finally:
        os.close(reading)
        exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if exit_code == RAISED:
        raise ScorerFault(answer.decode(errors="replace"))
    if exit_code:
        raise ScorerFault(f"The scorer ended with code {exit_code}.")
    return answer


def _answer(function: Callable[[], bytes], pipe: int, seconds: float) -> NoReturn:
    exit_code = RAISED
    try:
        # The alarm ends a child whose worker was killed.
        for number in (signal.SIGALRM, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        signal.alarm(int(seconds) + 5)
        with os.fdopen(pipe, "wb") as parent:
            try:
                parent.write(function())
                exit_code = 0
            except BaseException:
                parent.write(traceback.format_exc().encode(errors="replace"))
    finally:
        os._exit(exit_code)


def _collect(pipe: int, child: psutil.Process, seconds: float, megabytes: int) -> bytes:
    ends = time.monotonic() + seconds
    chunks = []
    with selectors.DefaultSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        while time.monotonic() < ends:
            if selector.select(WATCH_SECONDS):
                chunks.append(os.read(pipe, MEGABYTE))
                if not chunks[-1]:
                    return b"".join(chunks)
                continue
            with suppress(psutil.NoSuchProcess):
                if child.memory_info().rss > megabytes * MEGABYTE:
                    raise ScorerFault(f"The scorer passed its memory cap of {megabytes:,} MB.")
    raise ScorerFault(f"The scorer passed its time cap of {seconds:,} s.")
