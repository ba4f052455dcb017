"""Throwaway Postgres and Redis servers on loopback."""

import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import closing, suppress
from itertools import cycle
from pathlib import Path

import psycopg2
import redis

# Below those that Linux hands out, one of which any connection could take before the server has started.
PORTS = cycle(random.SystemRandom().sample(range(20_000, 32_000), 12_000))


def free_port():
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", next(PORTS))) as server:
            return server.getsockname()[1]


def wait_until(condition, *, seconds=180, ignoring=(), what="the condition"):
    """The condition's first true value."""
    ends = time.monotonic() + seconds
    while True:
        try:
            if value := condition():
                return value
        except ignoring as error:
            value = error
        assert time.monotonic() < ends, f"Waited {seconds} s for {what}; last saw {value!r}"
        time.sleep(0.05)


class Postgres:
    def __init__(self, certificate=None, *, fsync=True):
        """With a trustme certificate, it offers TLS."""
        self.certificate, self.fsync = certificate, fsync
        # Postgres refuses to run as root, and pytest's folders are closed to other users.
        self.user = "postgres" if os.geteuid() == 0 else None
        self.folder = Path(tempfile.mkdtemp(prefix="rubric-postgres-"))
        self.port = free_port()
        if self.user:
            shutil.chown(self.folder, self.user)

    def __enter__(self):
        self._run("initdb", "--no-sync", "--auth=trust", "--username=rubric", "--encoding=UTF8", "--locale=C.UTF-8")
        if self.certificate:
            for name in ("server.crt", "server.key"):
                path = self.folder / "data" / name
                self.certificate.private_key_and_cert_chain_pem.write_to_path(path)
                path.chmod(0o600)
                shutil.chown(path, self.user or os.geteuid())
        self.start()
        return self

    def __exit__(self, *error):
        self._run("pg_ctl", "stop", "--mode=immediate", check=False)
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories={self.folder}"
        options += " -c ssl=on" if self.certificate else ""
        options += "" if self.fsync else " -c fsync=off"
        self._run("pg_ctl", "start", "--wait", f"--log={self.folder}/log", f"--options={options}")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def url(self, database="postgres"):
        return f"postgres://rubric@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"site_{uuid.uuid4().hex}"
        with closing(psycopg2.connect(self.url())) as connection:
            connection.autocommit = True
            connection.cursor().execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *arguments, check=True):
        # Debian keeps the server's programs off the PATH.
        path = os.pathsep.join([os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))])
        found = shutil.which(program, path=path)
        assert found, "Install PostgreSQL to run the stack tests."
        command = [found, f"--pgdata={self.folder}/data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=check, stdout=subprocess.DEVNULL)


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis(port=self.port, host="127.0.0.1")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=tempfile.gettempdir())
        wait_until(self.client.ping, ignoring=redis.ConnectionError, what="Redis")

    def stop(self):
        self.process.kill()
        self.process.wait()
