"""Kombu's filesystem transport, made safe for processes that share it and that may be killed."""

from contextlib import suppress
from queue import Empty
from typing import Any

from kombu.exceptions import ChannelError
from kombu.transport import filesystem

POLL_SECONDS = 0.05


class Channel(filesystem.Channel):
    # Fanout keeps a table on disk that a second process can read half-written. Direct queues need none.
    supports_fanout = False

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        try:
            return super()._get(queue)
        except (ValueError, ChannelError) as error:
            # Kombu reads without a lock, and a half-written message would end the worker. The scheduler sends another.
            raise Empty from error


class Transport(filesystem.Transport):
    Channel = Channel
    # Without its event loop, Celery uses a pool whose processes share a lock: killing one can stop them all for good.
    implements = filesystem.Transport.implements.extend(asynchronous=True)

    def register_with_event_loop(self, connection: Any, loop: Any) -> None:
        loop.call_repeatedly(POLL_SECONDS, self._deliver_waiting, connection)

    def _deliver_waiting(self, connection: Any) -> None:
        with suppress(TimeoutError):
            while True:
                self.drain_events(connection, timeout=0)
