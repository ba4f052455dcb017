import os
import re
import socket
import sys
import time
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from msgspec import structs

from evaluation.programs.unpacking import write_files
from evaluation.sandbox.cgroups import control_groups
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.running import probe, run
from evaluation.sandbox.types import Caps, Cause, Command, SandboxFault
from tests.evaluation.programs.building import built
from tests.evaluation.sandbox.workers import USERS, WORKERS, as_worker, processes_marked, started_as

pytestmark = pytest.mark.stack

CAPS = Caps(
    seconds=15, memory_megabytes=64, processes=20, disk_megabytes=8, disk_files=500, output_megabytes=4, output_files=10
)
each_user = pytest.mark.parametrize("worker", [f"{user}-plain" for user in USERS])


def sandboxed(arguments, files=None, caps=CAPS, **settings):
    """The outcome, and the kept files."""
    with staging_folder() as staging:
        inputs = {"/program": write_files(files or {"input": b"x"}, staging / "program")}
        outcome = run(Command(arguments=arguments, inputs=inputs, **settings), caps, staging / "kept")
        kept = (path for path in (staging / "kept").rglob("*") if not path.is_dir())
        return outcome, {str(path.relative_to(staging / "kept")): path.read_bytes() for path in kept}


def shell(worker, script, **settings):
    return as_worker(worker, lambda: sandboxed(["bash", "-c", script], **settings))


@pytest.fixture
def planted():
    """A file that every user of the host can read."""
    with TemporaryDirectory() as folder:
        yield write_files({"truth.txt": b"planted-secret"}, Path(folder)) / "truth.txt"


@pytest.mark.parametrize("worker", WORKERS)
@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ("loop", Cause.TIME),
        ("eat-in-several", Cause.MEMORY),
        ("eat-in-a-thread", Cause.MEMORY),
        ("share-memory", Cause.FINISHED),
        ("fork", Cause.PROCESSES),
        ("threads", Cause.PROCESSES),
        ("fill", Cause.DISK),
        ("fill-everywhere", Cause.DISK),
        ("many-files", Cause.DISK),
        ("sparse-output", Cause.TOO_MUCH_OUTPUT),
        ("crash", Cause.CRASHED),
        ("nothing", Cause.NO_OUTPUT),
        ("leave-a-child", Cause.FINISHED),
    ],
)
def test_misbehaviour_ends_with_its_cause_and_leaves_nothing_behind(worker, how, cause):
    files, mark = {"misbehave": built("misbehave")}, uuid.uuid4().hex
    caps = structs.replace(CAPS, seconds=0.3) if how == "loop" else CAPS

    def work():
        outcome, kept = sandboxed(["/program/misbehave", how, mark], files, caps)
        return outcome.cause, list(kept), len(processes_marked(mark)), probe()

    assert as_worker(worker, work) == (cause, ["result.txt"] if cause is Cause.FINISHED else [], 0, None)


@pytest.mark.parametrize("worker", WORKERS)
def test_command_is_in_control_groups_of_its_own_where_the_host_gives_them(worker):
    mark = uuid.uuid4().hex

    def offered():
        with control_groups() as groups:
            return len(groups.folders)

    with started_as(worker, lambda: sandboxed(["sh", "-c", "sleep 0.5; :", mark])) as (process, answers):
        command = _running_command(mark)
        own, workers = (set(Path(f"/proc/{pid}/cgroup").read_text().split()) for pid in (command.pid, process.pid))
        assert 0 not in command.uids()
        answers.recv()
    assert len(own - workers) == as_worker(worker, offered)
    for membership in own - workers:
        _, kind, path = membership.split(":")
        assert not Path(f"/sys/fs/cgroup/{kind}{path}").exists()


@each_user
def test_command_dies_with_a_killed_worker(worker, planted, monkeypatch):
    mark = uuid.uuid4().hex
    planted.parent.chmod(0o777)
    monkeypatch.setattr("tempfile.tempdir", str(planted.parent))
    with started_as(worker, lambda: sandboxed(["sh", "-c", 'setsid sh -c "sleep 20; :" $0 & wait', mark])) as started:
        _running_command(mark)
        started[0].kill()
        assert _eventually(lambda: not processes_marked(mark))


@each_user
def test_output_is_never_read_through_a_link(worker, planted):
    script = f"ln -s {planted} result.txt; ln -s {planted.parent} folder; ln -s /program/input own; mkfifo pipe"
    outcome, kept = shell(worker, script)
    assert (outcome.cause, kept) == (Cause.NO_OUTPUT, {})


@each_user
def test_output_is_kept_whatever_its_permissions(worker):
    outcome, kept = shell(worker, "mkdir in; echo 1 > in/a; chmod 0 in/a in .")
    assert (outcome.cause, kept) == (Cause.FINISHED, {"in/a": b"1\n"})


@each_user
def test_too_many_output_files_are_not_kept(worker):
    outcome, kept = shell(worker, "for n in {1..11}; do echo > $n; done")
    assert (outcome.cause, kept) == (Cause.TOO_MUCH_OUTPUT, {})


@each_user
def test_planted_secrets_are_out_of_sight(worker, planted, monkeypatch):
    monkeypatch.setenv("SECRET_KEY", "planted-secret")
    script = f"cat {planted} /proc/*/environ /proc/*/cmdline; ls -A /tmp /proc/1 /usr /etc > result.txt"
    outcome, kept = shell(worker, script)
    assert "planted-secret" not in outcome.log
    assert "PATH=" in outcome.log
    assert not {"local", "src", "shadow", "environ", planted.parent.name} & set(kept["result.txt"].decode().split())


@each_user
def test_data_folder_within_a_runtime_is_blank(worker, planted, monkeypatch):
    runtime = write_files({"data/truth.txt": b"planted-secret", "bin/tool": b"echo tool"}, planted.parent / "runtime")
    monkeypatch.setenv("RUBRIC_RUNTIMES", f"other=/nowhere, tools={runtime}")
    monkeypatch.setenv("RUBRIC_DATA", str(runtime / "data"))
    _, kept = shell(worker, f"(tool; cat {runtime}/data/* {planted}; :) > result.txt", runtime="tools")
    assert kept == {"result.txt": b"tool\n"}


def test_venv_is_a_runtime_with_its_libraries(monkeypatch):
    monkeypatch.setenv("RUBRIC_RUNTIMES", f"python={sys.prefix}")
    code = "import msgspec; open('result.txt', 'wb').write(msgspec.json.encode([1]))"
    assert sandboxed(["python", "-c", code], runtime="python")[1] == {"result.txt": b"[1]"}


@each_user
def test_loopback_server_of_the_host_cannot_be_reached(worker):
    with socket.create_server(("127.0.0.1", 0)) as server:
        outcome, _ = shell(worker, f"echo hello > /dev/tcp/127.0.0.1/{server.getsockname()[1]}")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert outcome.cause is Cause.CRASHED
    assert "Connection refused" in outcome.log


@each_user
def test_only_the_capped_folders_are_writable(worker):
    writable = "! -type l -writable ! -exec test -c {} \\;"
    script = f"find / -path /proc -prune -o -path /usr -prune -o {writable} -print > /tmp/found"
    _, kept = shell(worker, f"{script}; test -w /usr/bin || test -w /proc/1 || sort /tmp/found > result.txt")
    assert kept["result.txt"].split() == [b"/dev/shm", b"/output", b"/tmp", b"/tmp/found"]


@each_user
@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("unshare --user true", "unshare failed"),
        ("ipcmk --shmem 4096", "not implemented"),
        ("python -c 'import os; os.memfd_create(\"hidden\")'", "not implemented"),
    ],
)
def test_namespaces_and_uncounted_memory_are_refused(worker, script, error):
    assert error in shell(worker, script)[0].log


def test_long_log_keeps_its_start_and_its_end():
    script = "echo first; head -c 5000000 /dev/zero; echo last >&2"
    outcome, _ = sandboxed(["sh", "-c", script], caps=structs.replace(CAPS, log_kilobytes=1))
    assert outcome.log == "first\n" + "\ufffd" * 506 + "\n[4,998,987 bytes left out]\n" + "\ufffd" * 507 + "last\n"


def test_setup_does_not_spend_the_time_cap():
    outcome, _ = sandboxed(["sh", "-c", "echo > done"], caps=structs.replace(CAPS, seconds=1), setup="sleep 1.2")
    assert outcome.cause is Cause.FINISHED


@pytest.mark.parametrize("arguments", [["sh", "-c", "echo 'bwrap: no namespace' >&2; exit 1"], ["/program/missing"]])
def test_command_cannot_pass_its_failure_off_as_ours(arguments):
    assert sandboxed(arguments)[0].cause is Cause.CRASHED


def test_failed_setup_is_our_fault():
    with pytest.raises(SandboxFault, match=r"^The sandbox did not start \(no luck\)\.$"):
        sandboxed(["true"], setup="echo no luck; false")


def test_probe_names_a_missing_bubblewrap(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert probe() == "The sandbox needs bubblewrap 0.8 or later, and `bwrap` is not installed."


def test_probe_names_a_host_without_user_namespaces(monkeypatch, planted):
    refusing = b"#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1"
    monkeypatch.setenv("PATH", f"{write_files({'bwrap': refusing}, planted.parent)}:{os.environ['PATH']}")
    reason = probe()
    assert reason.startswith("This host or container does not let the worker make the namespaces")
    profile = Path(re.search(r"AppArmor profile (\S+)", reason)[1])
    assert "/usr/bin/bwrap flags=(unconfined) {\n  userns,\n}" in profile.read_text()


def test_python_built_without_pidfds_runs_and_stops_commands(monkeypatch):
    monkeypatch.delattr("os.pidfd_open", raising=False)
    monkeypatch.delattr("signal.pidfd_send_signal", raising=False)
    assert probe() is None
    assert sandboxed(["sleep", "600"], caps=structs.replace(CAPS, seconds=0.1))[0].cause is Cause.TIME


def test_ctypes_finds_a_system_library():
    # Without a PATH, it cannot ask a compiler instead.
    script = "import ctypes.util; print(ctypes.util.find_library('m'))"
    outcome, _ = sandboxed(["env", "PATH=/nowhere", "/usr/bin/python3", "-c", script])
    assert outcome.log == "libm.so.6\n"


def test_probe_names_an_unknown_runtime(monkeypatch):
    monkeypatch.setenv("RUBRIC_RUNTIMES", "torch=/opt/torch")
    assert probe("jax") == 'RUBRIC_RUNTIMES has no runtime "jax"; it has: torch.'


def _running_command(mark):
    def commands():
        return [process for process in processes_marked(mark) if process.info["cmdline"][0] == "sh"]

    return _eventually(lambda: [process for process in commands() if process.info["cmdline"][1] == "-c"])[0]


def _eventually(found):
    deadline = time.monotonic() + 10
    while not (result := found()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return result
