"""WSGI middleware that keeps slow clients from locking others out.

Each client has a thread, which is cheap. It borrows one of a few database connections only while it runs Django.
"""

import io
import math
import socket
import time
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from queue import LifoQueue
from typing import NoReturn
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from competitions.catalog.streams import CallbackReader

DATABASE_CONNECTIONS = 16
SILENCE_SECONDS = 60
MOST_SLOW_CLIENTS = 400
WATCH_SECONDS = 0.1
BODY_PIECE_BYTES = 256 * 1024
# Linux would queue megabytes, and take more only when a third has gone. A slow download would then look silent.
MOST_UNSENT_BYTES = 128 * 1024
# The socket module of conda-forge's Python lacks the name.
TCP_NOTSENT_LOWAT = 25

# The clients that threads are waiting for, the longest wait first.
deadlines: dict[socket.socket, float] = {}


def drop_slow_clients() -> NoReturn:
    while True:
        time.sleep(WATCH_SECONDS)
        waiting = deadlines.copy()
        for place, (client, deadline) in enumerate(waiting.items()):
            if place < len(waiting) - MOST_SLOW_CLIENTS or deadline < time.monotonic():
                with suppress(OSError):
                    client.shutdown(socket.SHUT_RDWR)


class ConnectionPool:
    """Django's own pool needs psycopg 3, so threads share connections the way that its LiveServerTestCase does."""

    def __init__(self, application: WSGIApplication) -> None:
        self._application = application
        # Last in, first out, so that a quiet site opens few connections.
        self._free: LifoQueue[BaseDatabaseWrapper] = LifoQueue()
        for _ in range(DATABASE_CONNECTIONS):
            database = connections.create_connection(DEFAULT_DB_ALIAS)
            database.inc_thread_sharing()
            self._free.put(database)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        client, body = environ["gunicorn.socket"], environ["wsgi.input"]
        client.settimeout(SILENCE_SECONDS)
        if client.family != socket.AF_UNIX:
            client.setsockopt(socket.IPPROTO_TCP, TCP_NOTSENT_LOWAT, MOST_UNSENT_BYTES)

        def read(size: int) -> bytes:
            with ExitStack() as waiting:
                if not connection.in_atomic_block:
                    self._give_back(client)
                    waiting.callback(self._borrow, client)
                piece: bytes = body.read(size)
            if not piece:
                # Django asks for no more than the declared length, and would take half an upload for a whole one.
                raise ConnectionError("The client broke off its request.")
            return piece

        environ["wsgi.input"] = io.BufferedReader(CallbackReader(read), BODY_PIECE_BYTES)
        self._borrow(client)
        try:
            return self._application(environ, start_response)
        finally:
            self._give_back(client)

    def _borrow(self, client: socket.socket) -> None:
        deadlines.pop(client, None)
        connections[DEFAULT_DB_ALIAS] = self._free.get()
        connection.close_if_unusable_or_obsolete()

    def _give_back(self, client: socket.socket) -> None:
        self._free.put(connections[DEFAULT_DB_ALIAS])
        del connections[DEFAULT_DB_ALIAS]
        deadlines[client] = math.inf
