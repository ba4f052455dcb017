"""Kombu's filesystem transport, run in Celery's event loop.

With the stock transport, Celery uses a pool whose processes share a lock, and killing one can stop them all for good:
https://github.com/celery/billiard/issues/104. No setting changes that, so pyproject.toml bounds kombu's version.
"""

from contextlib import suppress
from typing import Any

from kombu.exceptions import ChannelError
from kombu.transport import filesystem

POLL_SECONDS = 0.05


class Transport(filesystem.Transport):
    implements = filesystem.Transport.implements.extend(asynchronous=True)

    class Channel(filesystem.Channel):
        # Fanout keeps a table on disk that a second process can read half-written. Direct queues need none.
        supports_fanout = False

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        loop.call_repeatedly(POLL_SECONDS, self._deliver_waiting, connection)

    def _deliver_waiting(self, connection: Any) -> None:
        # A half-written message would end the worker: https://github.com/celery/kombu/issues/1551
        with suppress(TimeoutError, ValueError, ChannelError):
            while True:
                self.drain_events(connection, timeout=0)
