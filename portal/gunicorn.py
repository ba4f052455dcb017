"""The web server."""

import resource
from typing import Any

from gunicorn.app.base import BaseApplication

SETTINGS = {
    "worker_class": "portal.web_worker.Worker",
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
    # RUBRIC_PROXIES alone decides whether forwarded headers are believed.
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
        from portal.wsgi import application

        _allow_many_open_files()
        return application


def _allow_many_open_files() -> None:
    """Each file of an upload is held open, and many systems start a process with room for only 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 10_240 if hard == resource.RLIM_INFINITY else hard
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
