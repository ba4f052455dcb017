"""`rubric serve`: a whole site on one machine, whose processes it keeps running until SIGINT or SIGTERM."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from shlex import quote
from typing import Any, NoReturn, Self

import click
import httpx

from portal.cli.manage import open_site, require_linux
from portal.data_folder import DEMO_LOGINS, data_folder

STOP_SECONDS = 5
WATCH_SECONDS = 1
# Its input is a pipe from the supervisor, which closes however that ends. It then kills its own process group.
GUARD = ["/bin/sh", "-c", "read line; kill -s KILL 0"]

HOST = "127.0.0.1"


class Child:
    """A process in a group of its own, with a guard that ends the group if the supervisor is killed."""

    def __init__(self, arguments: tuple[str, ...]) -> None:
        self._guard = subprocess.Popen(GUARD, stdin=subprocess.PIPE, process_group=0)
        command = [sys.executable, "-P", "-m", "portal.cli", "run", *arguments]
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=self._guard.pid)

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._guard.pid, signal.SIGKILL)
        self._guard.communicate()
        self.process.wait()


class Supervisor:
    def __init__(self) -> None:
        self._children: dict[tuple[str, ...], Child] = {}

    def __enter__(self) -> Self:
        _on_stop_signals(lambda *_: sys.exit(0))
        return self

    def __exit__(self, *error: object) -> None:
        _on_stop_signals(signal.SIG_IGN)
        for child in self._children.values():
            child.process.terminate()
        ends = time.monotonic() + STOP_SECONDS
        for child in self._children.values():
            # A job that is cut short here is taken up again at the next start.
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(max(ends - time.monotonic(), 0))
            child.kill()

    def start(self, *arguments: str) -> None:
        self._children[arguments] = Child(arguments)

    def wait_for_page(self, url: str) -> None:
        with httpx.Client(timeout=30, trust_env=False) as client:
            while all(child.process.poll() is None for child in self._children.values()):
                with suppress(httpx.TransportError):
                    client.get(url)
                    return
                time.sleep(0.05)
        raise click.ClickException("A process ended as it started. Its error is above.")

    def watch(self) -> NoReturn:
        while True:
            time.sleep(WATCH_SECONDS)
            for arguments, child in self._children.items():
                if (code := child.process.poll()) is not None:
                    click.echo(f"The {arguments[0]} process ended with code {code}; restarting it.", err=True)
                    child.kill()
                    self.start(*arguments)


def _on_stop_signals(handler: Any) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, handler)


@click.command()
@click.option("--demo", is_flag=True, help="Fill the site with synthetic competitions, and print logins.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
def serve(demo: bool, port: int) -> None:
    """Migrate, then run the web server, the workers and the scheduler on 127.0.0.1."""
    require_linux()
    _require_free_port(port)
    folder = data_folder(demo=demo)
    os.environ["RUBRIC_DATA"] = str(folder)
    os.environ.setdefault("RUBRIC_URL", f"http://{HOST}:{port}")
    with Supervisor() as supervisor:
        if demo:
            from portal.demo.installing import open_demo

            open_demo(folder)
        else:
            open_site()
        supervisor.start("web", f"--bind={HOST}:{port}")
        supervisor.start("worker")
        supervisor.wait_for_page(f"http://{HOST}:{port}/healthz")
        supervisor.start("scheduler")
        supervisor.start("programs")
        click.echo("\n".join(_welcome(folder)))
        supervisor.watch()


def _welcome(folder: Path) -> list[str]:
    from competitions.accounts.models import User

    lines = ["", f"Rubric is serving at {os.environ['RUBRIC_URL']}/", f"Its data is in {folder}", ""]
    if (folder / DEMO_LOGINS).exists():
        from portal.demo.installing import needs

        passwords = json.loads((folder / DEMO_LOGINS).read_text())
        lines += ["This is the demo. Sign in with a username and password:"]
        lines += [f"  {username:<12} {password}" for username, password in passwords.items()]
        lines += [f"Files to upload are in {folder / 'samples'}"]
        lines += [f"For rubric manage, export or backup to use it: export RUBRIC_DATA={quote(str(folder))}"]
        lines += ["", *needs()]
    elif not User.objects.filter(is_superuser=True).exists():
        lines += ["To make the first organizer, run in another terminal: rubric manage createsuperuser", ""]
    return [*lines, "Press Ctrl+C to stop."]


def _require_free_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise click.ClickException(f"Port {port} cannot be used ({reason}). Choose another with --port.") from error
