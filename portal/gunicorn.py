"""The web server: gunicorn, with time limits for clients."""

import resource
import socket
import threading
import time
from contextlib import suppress
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connections
from django.urls import reverse
from gunicorn.app.base import BaseApplication
from gunicorn.workers.gthread import ThreadWorker

from evaluation.reports.templating import compile_templates
from portal.cli.manage import start_django
from portal.slow_clients import ConnectionPool, deadlines, drop_slow_clients
from portal.warming import load_protocols

HEADER_SECONDS = 20
LINGER_SECONDS = 10
# Gunicorn skips this much of a body that Django has not read. With more, it closes a connection that it said to keep.
MOST_SKIPPED_BYTES = 64 * 1024


class Worker(ThreadWorker):  # type: ignore[misc]
    """No setting limits how long a client may take over its headers, and no hook runs before they have come:
    https://github.com/benoitc/gunicorn/issues/2652. So `handle` is wrapped, and pyproject.toml bounds the version.
    """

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


SETTINGS = {
    "worker_class": "portal.gunicorn.Worker",
    "post_fork": post_fork,
    "pre_request": pre_request,
    # One for each connection, started when it is first needed.
    "threads": 900,
    "worker_connections": 1000,
    # Longer than clients and load balancers keep theirs, so that none sends an upload into a closing connection.
    "keepalive": 75,
    "preload_app": True,
    "graceful_timeout": 10,
    "loglevel": "warning",
    # By default it opens one in the user's home folder, which two sites would share.
    "control_socket_disable": True,
    # RUBRIC_PROXIES alone decides whether forwarded headers are trusted.
    "secure_scheme_headers": {},
}


class WebServer(BaseApplication):  # type: ignore[misc]
    """Gunicorn's own command would put the current folder on the import path."""

    def __init__(self, *, bind: str, processes: int) -> None:
        self._settings = SETTINGS | {"bind": bind, "workers": processes}
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._settings.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        start_django()
        reverse("home")  # Imports every view now, so that the first visitor does not wait for it.
        compile_templates()
        load_protocols()
        # Each file of an upload is held open, and many systems start a process with room for only 1,024.
        _, most_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_open_files, most_open_files))
        django = ConnectionPool(get_wsgi_application())
        # An https site's proxy may not say how a request came. Redirecting to https would then never end.
        scheme = {"wsgi.url_scheme": settings.SITE_ADDRESS.scheme}

        def application(environ: WSGIEnvironment, start_response: StartResponse) -> Any:
            response: Any = django(environ | scheme, start_response)
            if environ["REQUEST_METHOD"] != "HEAD":
                return response
            # Django leaves the body in. Gunicorn would read a whole download to drop it, and log a warning.
            response.close()
            return []

        return application
