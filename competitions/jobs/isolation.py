"""Runs a scorer in a child process, so that one that hangs, crashes or eats memory cannot take the worker along."""

import errno
import os
import signal
import socket
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import psutil

from evaluation.limits import MEGABYTE
from evaluation.protocol import CapPassed, ScorerFault

WATCH_SECONDS = 0.05
# Pages and uploads get the processor first. A tenth of it is left, so that the time cap is still far off.
BACKGROUND_NICENESS = 10
# As in sysexits.h.
EXIT_ERROR = 70
EXIT_CAP = 71
EXIT_OUTAGE = 75
MEMORY_CAP = "The scorer passed its memory cap of {:,} MB."


class Outage(OSError):
    """The disk is full, or the file storage does not answer. A job then waits, and the try is not counted."""


def is_outage(error: BaseException) -> bool:
    return isinstance(error, Outage) or (isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT))


def run_isolated(
    function: Callable[[], bytes],
    *,
    seconds: float,
    megabytes: int,
    in_background: bool = False,
    while_waiting: Callable[[], None] = lambda: None,
) -> bytes:
    """What the function returns. It must not use the database, whose connection is the parent's.

    The parent calls `while_waiting` many times a second. Raises Outage or ScorerFault, which may be a CapPassed.
    """
    to_child, to_parent = socket.socketpair()
    with to_child:
        with to_parent:
            child = os.fork()
            if not child:
                to_child.close()
                _run_in_child(function, to_parent, seconds, BACKGROUND_NICENESS if in_background else 0)
        try:
            answer = _read_answer(to_child, psutil.Process(child), seconds, megabytes, while_waiting)
        except BaseException:
            os.kill(child, signal.SIGKILL)
            raise
        finally:
            exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if exit_code == EXIT_OUTAGE:
        raise Outage(answer.decode().splitlines()[-1])
    if exit_code == EXIT_CAP:
        raise CapPassed(answer.decode() or MEMORY_CAP.format(megabytes))
    if exit_code == EXIT_ERROR:
        raise ScorerFault(answer.decode(errors="replace"))
    if exit_code:
        raise ScorerFault(f"The scorer ended with code {exit_code}.")
    return answer


def _run_in_child(function: Callable[[], bytes], parent: socket.socket, seconds: float, niceness: int) -> NoReturn:
    exit_code = EXIT_ERROR
    try:
        os.nice(niceness)
        for number in (signal.SIGALRM, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=_exit_with_parent, args=[parent], daemon=True).start()
        # That thread cannot run while the scorer is stuck in C code.
        signal.alarm(int(seconds) + 5)
        try:
            parent.sendall(function())
            exit_code = 0
        except (CapPassed, MemoryError) as error:
            exit_code = EXIT_CAP
            parent.sendall(str(error).encode() if isinstance(error, CapPassed) else b"")
        except BaseException as error:
            exit_code = EXIT_OUTAGE if is_outage(error) else EXIT_ERROR
            parent.sendall(traceback.format_exc().encode(errors="replace"))
    finally:
        os._exit(exit_code)


def _exit_with_parent(parent: socket.socket) -> None:
    """The parent sends nothing, so reading returns only when it has died."""
    with suppress(OSError):
        parent.recv(1)
    os._exit(EXIT_ERROR)


def _read_answer(
    channel: socket.socket, child: psutil.Process, seconds: float, megabytes: int, while_waiting: Callable[[], None]
) -> bytes:
    ends = time.monotonic() + seconds
    chunks = []
    channel.settimeout(WATCH_SECONDS)
    while time.monotonic() < ends:
        try:
            chunks.append(channel.recv(MEGABYTE))
            if not chunks[-1]:
                return b"".join(chunks)
        except TimeoutError:
            while_waiting()
            with suppress(psutil.NoSuchProcess):
                if child.memory_info().rss > megabytes * MEGABYTE:
                    raise CapPassed(MEMORY_CAP.format(megabytes)) from None
    raise CapPassed(f"The scorer passed its time cap of {seconds:,} s.")
