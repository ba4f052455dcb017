"""Gunicorn's threaded worker, with time limits for clients.

None of gunicorn's settings limits how long a client may take over its headers, and no hook runs before they have come:
https://github.com/benoitc/gunicorn/issues/2652. So `handle` is wrapped, and pyproject.toml bounds gunicorn's version.
"""

import socket
import threading
import time
from contextlib import suppress
from typing import Any

from django.db import connections
from gunicorn.workers.gthread import ThreadWorker

from portal.slow_clients import deadlines, drop_slow_clients

HEADER_SECONDS = 20
LINGER_SECONDS = 10
# Gunicorn skips this much of a body that Django has not read. With more, it closes a connection that it said to keep.
MOST_SKIPPED_BYTES = 64 * 1024


class Worker(ThreadWorker):  # type: ignore[misc]
    def handle(self, conn: Any) -> Any:
        client = conn.sock
        deadlines[client] = time.monotonic() + HEADER_SECONDS
        # Or gunicorn would set a silent connection aside, where it counts against the limit and cannot be dropped.
        conn.data_ready = True
        try:
            if keep_open := super().handle(conn):
                return keep_open
            # Let a client that is still sending read its refusal. Gunicorn would hold up its main loop for that.
            deadlines[client] = time.monotonic() + LINGER_SECONDS
            with suppress(OSError):
                client.shutdown(socket.SHUT_WR)
                while client.recv(MOST_SKIPPED_BYTES):
                    pass
            return False
        finally:
            deadlines.pop(client, None)
            # A streamed response may have opened a connection outside the pool.
            connections.close_all()


def post_fork(server: Any, worker: Worker) -> None:
    threading.Thread(target=drop_slow_clients, daemon=True).start()


def pre_request(worker: Worker, request: Any) -> None:
    headers = dict(request.headers)
    if "TRANSFER-ENCODING" in headers or int(headers.get("CONTENT-LENGTH", 0)) > MOST_SKIPPED_BYTES:
        request.force_close()
