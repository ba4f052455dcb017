"""Lets another thread stop a job, in whichever of its sandboxes it is: one that unpacks, installs or runs a program."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

_stop: ContextVar[Event] = ContextVar("stop")


class Stopped(Exception):
    """The job was stopped while no sandbox was running."""


@contextmanager
def stopped_by(event: Event) -> Iterator[None]:
    token = _stop.set(event)
    try:
        yield
    finally:
        _stop.reset(token)


def is_stopped() -> bool:
    event = _stop.get(None)
    return bool(event and event.is_set())


def raise_if_stopped() -> None:
    """For long loops outside a sandbox."""
    if is_stopped():
        raise Stopped
