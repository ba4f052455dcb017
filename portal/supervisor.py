"""Keeps a site's processes running, and stops them all on SIGINT or SIGTERM."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any, NoReturn, Self

import click
import httpx

STOP_SECONDS = 5
WATCH_SECONDS = 1
# Its input is a pipe from the supervisor, which closes however that ends. It then kills its own process group.
GUARD = ["/bin/sh", "-c", "read line; kill -s KILL 0"]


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
