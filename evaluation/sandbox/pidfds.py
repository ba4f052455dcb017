"""Descriptors that stand for one process, even after its id is used again.

Python has `os.pidfd_open` only if it was built against the headers of a recent kernel, and conda-forge's is not.
"""

import ctypes
import os

# The same on every processor that the sandbox supports.
PIDFD_SEND_SIGNAL = 424
PIDFD_OPEN = 434


def pidfd_open(pid: int) -> int:
    return _system_call(PIDFD_OPEN, pid, 0)


def pidfd_send_signal(descriptor: int, signal: int) -> None:
    _system_call(PIDFD_SEND_SIGNAL, descriptor, signal, 0, 0)


def _system_call(*numbers: int) -> int:
    result: int = ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, numbers))
    if result < 0:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result
