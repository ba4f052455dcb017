"""Gunicorn's threaded worker, changed so that slow clients cannot keep others out.

Gunicorn reads and writes a socket in the thread that runs the request, without a time limit. So each connection gets
a thread, which is cheap, and a thread takes one of a few turns only while it runs Django. A turn is a database
connection, which bounds those too.
"""

import io
import math
import socket
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from queue import LifoQueue
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from gunicorn.util import close_graceful
from gunicorn.workers.gthread import ThreadWorker

TURNS = 16
HEADER_SECONDS = 20
SILENCE_SECONDS = 60
LINGER_SECONDS = 10
# Past this number, the client that has kept its thread waiting longest is dropped.
MOST_AWAITED = 400
BODY_PIECE_BYTES = 256 * 1024
# Linux would queue megabytes, and take more only when a third has gone. A slow download would then look silent.
MOST_UNSENT_BYTES = 128 * 1024
# The socket module of conda-forge's Python lacks the name.
TCP_NOTSENT_LOWAT = 25


class Worker(ThreadWorker):  # type: ignore[misc]
    def load_wsgi(self) -> None:
        super().load_wsgi()
        self._django, self.wsgi = self.wsgi, self._run_in_turn  # type: ignore[has-type]
        # The sockets that threads wait on, the longest wait first, each with its deadline.
        self._awaited: dict[socket.socket, float] = {}
        # Last in, first out, so that a quiet site opens few connections.
        self._turns: LifoQueue[BaseDatabaseWrapper] = LifoQueue()
        for _ in range(TURNS):
            self._turns.put(_shareable_connection())

    def handle(self, conn: Any) -> Any:
        self._awaited[conn.sock] = time.monotonic() + HEADER_SECONDS
        # Or gunicorn would park a silent connection where it still counts against the limit, and cannot be dropped.
        conn.data_ready = True
        try:
            keep_open = super().handle(conn)
            if not keep_open:
                _linger(conn.sock)
            return keep_open
        finally:
            self._awaited.pop(conn.sock, None)
            # A streamed response may have opened a connection outside its turn.
            connections.close_all()

    def murder_pending(self) -> None:
        """The main loop calls it at least once a second."""
        super().murder_pending()
        awaited = self._awaited.copy()
        for place, (client, deadline) in enumerate(awaited.items()):
            if place < len(awaited) - MOST_AWAITED or deadline < time.monotonic():
                self._awaited.pop(client, None)
                _hang_up(client)

    def _run_in_turn(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        client, body = environ["gunicorn.socket"], environ["wsgi.input"]
        client.settimeout(SILENCE_SECONDS)
        if client.family != socket.AF_UNIX:
            client.setsockopt(socket.IPPROTO_TCP, TCP_NOTSENT_LOWAT, MOST_UNSENT_BYTES)

        def read_body(size: int) -> bytes:
            with self._out_of_turn(client):
                piece: bytes = body.read(size)
            return piece

        received = _Body(read_body)
        environ["wsgi.input"] = io.BufferedReader(received, BODY_PIECE_BYTES)
        self._take_turn(client)
        try:
            response: Iterable[bytes] = self._django(environ, start_response)
        finally:
            self._give_turn_back(client)
        if received.size < int(environ.get("CONTENT_LENGTH") or 0) or "HTTP_TRANSFER_ENCODING" in environ:
            # Gunicorn would promise to keep the connection, and then close it on finding much of the body unread.
            start_response.__self__.force_close()
        return response

    @contextmanager
    def _out_of_turn(self, client: socket.socket) -> Iterator[None]:
        if connection.in_atomic_block:
            yield
            return
        self._give_turn_back(client)
        try:
            yield
        finally:
            self._take_turn(client)

    def _take_turn(self, client: socket.socket) -> None:
        self._awaited.pop(client, None)
        connections[DEFAULT_DB_ALIAS] = self._turns.get()
        connection.close_if_unusable_or_obsolete()

    def _give_turn_back(self, client: socket.socket) -> None:
        turn = connections[DEFAULT_DB_ALIAS]
        del connections[DEFAULT_DB_ALIAS]
        self._turns.put(turn)
        self._awaited[client] = math.inf


class _Body(io.RawIOBase):
    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read
        self.size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        piece = self._read(len(target))
        target[: len(piece)] = piece
        self.size += len(piece)
        return len(piece)


def _shareable_connection() -> BaseDatabaseWrapper:
    database = connections.create_connection(DEFAULT_DB_ALIAS)
    database.inc_thread_sharing()
    return database


def _linger(client: socket.socket) -> None:
    """Let a client that is still sending read its refusal. Gunicorn would wait for that in its main loop."""
    with suppress(OSError):
        close_graceful(client.dup(), timeout=LINGER_SECONDS, max_drain=sys.maxsize)
    _hang_up(client)


def _hang_up(client: socket.socket) -> None:
    with suppress(OSError):
        client.shutdown(socket.SHUT_RDWR)
