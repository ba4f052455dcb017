"""One bubblewrap process, from its start until every process inside it has ended."""

import errno
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from evaluation.sandbox.cgroups import ControlGroups
from evaluation.sandbox.containers import TOOLS, arguments_in
from evaluation.sandbox.folders import SANDBOX_ID
from evaluation.sandbox.mounts import USER, USER_ID, mount_arguments, written_files
from evaluation.sandbox.output import Log
from evaluation.sandbox.pidfds import pidfd_open, pidfd_send_signal
from evaluation.sandbox.privileges import Privileges
from evaluation.sandbox.runtimes import with_added_runtime
from evaluation.sandbox.syscalls import seccomp_filter
from evaluation.sandbox.types import Caps, Command, SandboxFault

ISOLATION = (
    *("--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--disable-userns", "--die-with-parent", "--new-session", "--clearenv"),
    *("--uid", str(USER_ID), "--gid", str(USER_ID), "--hostname", USER),
)
# Standard input is a socket to the worker. The shell writes a line when it is ready, waits for a line back, and closes
# the socket as it becomes the command. So the worker reads nothing on it that the command's code could have written.
# The setup keeps out of the working folder, where Wine would find a cmd.exe or a DLL of the command's.
GATE = """
echo 1000 > /proc/self/oom_score_adj
(cd / && sh -ec "$0") < /dev/null || exit
echo >&0
read -r go || exit
exec "$@" < /dev/null
"""
START_SECONDS = 120
# Above the cap on processes, so that the monitor sees the cap being passed, and Wine's services have room.
SPARE_PROCESSES = 128
OPEN_FILES = 4096
TERMINAL_SIZE = (24, 100)
# A limit of 1 byte, unlike 0, also keeps a dump from the host's crash reporter.
NO_DUMPS = ("prlimit", "--core=1", "--")
APPARMOR_PROFILE = Path(__file__).with_name("rubric-bwrap.apparmor")


class Sandbox:
    """Closing `stack` kills it. The thread that made it must outlive it: --die-with-parent follows the thread."""

    def __init__(self, command: Command, caps: Caps, groups: ControlGroups, stack: ExitStack) -> None:
        self.log = Log(caps.log_kilobytes)
        self._stack = stack
        self._first_process: int | None = None
        self._gate, inner_gate = map(stack.enter_context, socket.socketpair())
        information, inner_information = map(stack.enter_context, socket.socketpair())
        self._log_pipe, inner_log = _terminal() if command.has_terminal else os.pipe()
        stack.callback(os.close, self._log_pipe)
        with inner_gate, inner_information, os.fdopen(inner_log, "wb"):
            bubblewrap = self._spawn(command, caps, inner_gate, inner_information.fileno(), inner_log)
            self._bubblewrap = stack.enter_context(bubblewrap)
        stack.callback(self.kill)

        information.settimeout(START_SECONDS)
        with information.makefile("rb") as stream:
            described = stream.read()
        try:
            self._pid: int = json.loads(described)["child-pid"]
            self._first_process = pidfd_open(self._pid)
            groups.add_process(self._pid)
            self._gate.send(b"\n")
            is_ready = self._wait_for(self._gate.fileno(), START_SECONDS) and bool(self._gate.recv(1))
        except (ValueError, ProcessLookupError, ConnectionError):
            is_ready = False
        if not is_ready:
            self.kill()
            raise SandboxFault(_why_not_started(self.log.text()))

    def host_path(self, place: str) -> Path:
        """The host's path to a folder inside, which stays valid after the sandbox has ended."""
        descriptor = os.open(f"/proc/{self._pid}/root{place}", os.O_RDONLY | os.O_DIRECTORY)
        self._stack.callback(os.close, descriptor)
        return Path(f"/proc/self/fd/{descriptor}")

    def start_command(self) -> None:
        self._gate.send(b"\n")
        self._gate.close()

    def ends_within(self, seconds: float) -> bool:
        """The kernel lets a namespace's first process end only when all the others are gone."""
        assert self._first_process is not None
        return self._wait_for(self._first_process, seconds)

    def kill(self) -> int:
        """End every process, wait until they are gone, and give the command's exit status."""
        if self._bubblewrap.returncode is None:
            self._gate.close()
            if self._first_process is None:
                self._bubblewrap.kill()
            else:
                with suppress(ProcessLookupError):
                    pidfd_send_signal(self._first_process, signal.SIGKILL)
                self.ends_within(START_SECONDS)
                os.close(self._first_process)
            self._bubblewrap.wait()
            os.set_blocking(self._log_pipe, False)
            with suppress(BlockingIOError):
                while self._read_log():
                    pass
        return self._bubblewrap.returncode

    def _wait_for(self, descriptor: int, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        poll = select.poll()
        poll.register(descriptor, select.POLLIN)
        poll.register(self._log_pipe, select.POLLIN)
        while (left := deadline - time.monotonic()) > 0:
            ready = dict(poll.poll(left * 1000))
            if descriptor in ready:
                return True
            if ready and not self._read_log():
                poll.unregister(self._log_pipe)
        return False

    def _read_log(self) -> bool:
        try:
            data = os.read(self._log_pipe, 2**16)
        except OSError as error:
            # A terminal ends with this error.
            if error.errno != errno.EIO:
                raise
            return False
        self.log.add(data)
        return bool(data)

    def _spawn(
        self, command: Command, caps: Caps, gate: socket.socket, information: int, log: int
    ) -> subprocess.Popen[bytes]:
        bubblewrap = shutil.which("bwrap")
        if not bubblewrap:
            raise SandboxFault("The sandbox needs bubblewrap 0.8 or later, and `bwrap` is not installed.")
        privileges = Privileges()
        command = with_added_runtime(command)
        arguments = [bubblewrap, *ISOLATION, *["--share-net"] * command.has_network]
        arguments += mount_arguments(command, caps, privileges.accessible_path)
        files = {place: self._pipe_with(text.encode()) for place, text in written_files(command).items()}
        for place, descriptor in files.items():
            arguments += ["--file", str(descriptor), place]
        seccomp = self._pipe_with(seccomp_filter(allows_links=not command.shared, has_devices=bool(command.devices)))
        # The first byte sent to the gate lets bubblewrap go on, once it is in its control groups.
        arguments += ["--remount-ro", "/", "--seccomp", str(seccomp), "--info-fd", str(information)]
        arguments += ["--block-fd", str(gate.fileno())]
        arguments += ["--", *_gated(command, caps)]
        return subprocess.Popen(
            [*NO_DUMPS, *privileges.launcher(), *arguments],
            stdin=gate.fileno(),
            stdout=log,
            stderr=subprocess.STDOUT,
            pass_fds=(*files.values(), seccomp, information, gate.fileno()),
            env={"PATH": "/usr/bin:/bin:/usr/sbin:/sbin"},
            cwd="/",
            # Ctrl-C on the worker's terminal would otherwise look like a crash of the command.
            start_new_session=True,
        )

    def _pipe_with(self, data: bytes) -> int:
        reading, writing = os.pipe()
        self._stack.callback(os.close, reading)
        os.write(writing, data)
        os.close(writing)
        return reading


def _terminal() -> tuple[int, int]:
    """Two ends, as of a pipe, that pass bytes unchanged."""
    import termios  # Windows has none, and must be able to list the protocols that import this module.
    import tty

    reading, writing = os.openpty()
    tty.setraw(writing)
    termios.tcsetwinsize(writing, TERMINAL_SIZE)
    if os.geteuid() == 0:
        # So that it can open /dev/stdout.
        os.fchown(writing, SANDBOX_ID, -1)
    return reading, writing


def _gated(command: Command, caps: Caps) -> list[str]:
    """Limits are set inside the user namespace, where Linux 5.14 and later count this run's processes alone."""
    import resource  # Windows has none, and must be able to list the protocols that import this module.

    def allowed(kind: int, wanted: int) -> int:
        ceiling = resource.getrlimit(kind)[1]
        return wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)

    processes = allowed(resource.RLIMIT_NPROC, caps.processes + SPARE_PROCESSES)
    files = allowed(resource.RLIMIT_NOFILE, OPEN_FILES)
    if command.container:
        gate = f"ulimit -u {processes} -n {files} || exit{GATE}"
        return [f"{TOOLS}/sh", "-c", gate, command.setup, *arguments_in(command.container, command)]
    limited = ["/usr/bin/prlimit", f"--nproc={processes}", f"--nofile={files}", "--"]
    return [*limited, "/bin/sh", "-c", GATE, command.setup, *command.arguments]


def _why_not_started(log: str) -> str:
    said = (log.strip().splitlines() or ["it gave no reason"])[-1].rstrip(".")
    if "Unknown option" in said:
        return f"The sandbox needs bubblewrap 0.8 or later ({said})."
    if any(sign in said for sign in ("namespace", "uid map", "RTM_NEWADDR", "not permitted")):
        return (
            f"This host or container does not let the worker make the namespaces that the sandbox needs ({said}); "
            f"on Ubuntu 24.04, install the AppArmor profile {APPARMOR_PROFILE} as its first lines say."
        )
    return f"The sandbox did not start ({said})."
