"""The web server."""

import resource
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import reverse
from gunicorn.app.base import BaseApplication

from portal.cli.manage import start_django
from portal.slow_clients import ConnectionPool
from portal.web_worker import post_fork, pre_request

SETTINGS = {
    "worker_class": "portal.web_worker.Worker",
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
        # Each file of an upload is held open, and many systems start a process with room for only 1,024.
        _, most_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_open_files, most_open_files))
        django = ConnectionPool(get_wsgi_application())
        # An https site's proxy may not say how a request came. Redirecting to https would then never end.
        scheme = {"wsgi.url_scheme": settings.SITE_ADDRESS.scheme}
        return lambda environ, start_response: django(environ | scheme, start_response)
