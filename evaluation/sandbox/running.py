"""Runs a command to its end, within its caps."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from threading import Event

from evaluation.limits import MEGABYTE
from evaluation.sandbox.cgroups import ControlGroups, control_groups
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.mounts import writable_folders
from evaluation.sandbox.output import keep_linked_output, keep_output, written_files
from evaluation.sandbox.process import Sandbox
from evaluation.sandbox.types import Caps, Cause, Command, RunResult, SandboxFault
from evaluation.sandbox.usage import UsageMonitor
from evaluation.stopping import is_stopped

POLL_SECONDS = 0.05
LOG_SECONDS = 0.25
# Files get their times from a clock that may lag by one tick of the kernel's.
TICK_SECONDS = 0.011
# For the kernel's own tables and for Wine's services.
SPARE_MEGABYTES = 256


def run(
    command: Command,
    caps: Caps,
    destination: Path,
    *,
    only: str | None = None,
    stop: Event | None = None,
    on_start: Callable[[], object] = lambda: None,
    on_log: Callable[[str], object] = lambda text: None,
) -> RunResult:
    """Run a command. If it exits with 0, copy its output folder's regular files (or `only` one) to `destination`.

    Whatever the command does ends as a `Cause`. Raises SandboxFault only before the command starts. Another thread
    can set `stop`, which ends it as its time limit would. `on_start` is called between the setup and the command.
    `on_log` gets the log so far whenever it has grown, and must not block: no cap is checked meanwhile.
    """
    with ExitStack() as stack:
        try:
            groups = stack.enter_context(control_groups())
            # Written files live in memory, and a control group counts them.
            megabytes = caps.memory_megabytes + caps.disk_megabytes + SPARE_MEGABYTES
            groups.cap_memory(megabytes * MEGABYTE + command.copied_bytes)
            sandbox = Sandbox(command, caps, groups, stack)
            writable = {place: sandbox.host_path(place) for place in writable_folders(command)}
            watched = [*writable.values(), *command.shared.values(), *command.kept.values()]
            monitor = UsageMonitor(sandbox.host_path("/proc"), watched, caps, has_memory_files=bool(command.devices))
            groups.cap_processes(monitor.most_threads)
            on_start()
            set_up_at = time.time()
            time.sleep(TICK_SECONDS)
            started = time.monotonic()
            sandbox.start_command()
        except OSError as error:
            raise SandboxFault(f"The sandbox did not start ({error}).") from error
        cause = _await_end(sandbox, monitor, groups, started + caps.seconds, stop or Event(), on_log)
        seconds = time.monotonic() - started
        exit_status = sandbox.kill()
        cause = cause or monitor.disk_cap_passed() or groups.cap_passed()
        if cause is None:
            cause = Cause.CRASHED if exit_status else keep_output(writable[command.output], destination, caps, only)
        written = written_files(writable, command, set_up_at) if cause is Cause.NO_OUTPUT else {}
        if written and only is None:
            cause = keep_linked_output(written, command, destination, caps)
        return RunResult(cause, sandbox.log.text(), seconds, exit_status, list(written))


def probe(runtime: str = "") -> str | None:
    """One sentence on why the sandbox cannot start here, or None if it can."""
    try:
        with staging_folder() as folder:
            result = run(Command(arguments=["sh", "-c", "echo yes > works"], runtime=runtime), Caps(), folder)
    except SandboxFault as fault:
        return str(fault)
    except OSError as error:
        return f"The sandbox cannot use the temporary folder ({error})."
    return None if result.cause is Cause.FINISHED else f"A trial command in the sandbox ended as {result.cause}."


def _await_end(
    sandbox: Sandbox,
    monitor: UsageMonitor,
    groups: ControlGroups,
    deadline: float,
    stop: Event,
    on_log: Callable[[str], object],
) -> Cause | None:
    reported_bytes, reported_at = 0, 0.0
    while not sandbox.ends_within(POLL_SECONDS):
        if cause := monitor.cap_passed() or groups.cap_passed():
            return cause
        if time.monotonic() > deadline or stop.is_set():
            return Cause.TIME
        if is_stopped():
            return Cause.STOPPED
        if len(sandbox.log) > reported_bytes and time.monotonic() > reported_at + LOG_SECONDS:
            reported_bytes, reported_at = len(sandbox.log), time.monotonic()
            on_log(sandbox.log.text())
    return None
