"""Kombu's filesystem transport, made safe for processes that share it."""

from queue import Empty
from typing import Any

from kombu.transport import filesystem


class Channel(filesystem.Channel):
    # Fanout keeps a table on disk that a second process can read half-written. Direct queues need none.
    supports_fanout = False

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        try:
            return super()._get(queue)  # type: ignore[misc]
        except ValueError as error:
            # Kombu reads without a lock, and a half-written message would end the worker. The scheduler sends another.
            raise Empty from error


class Transport(filesystem.Transport):
    Channel = Channel
