"""Calls a function as each kind of worker would: root or not, with control groups or without."""

import multiprocessing
import os
import tty  # noqa: F401 (the sandbox imports it late, when the user may be unable to read this Python)
from contextlib import contextmanager, nullcontext

import psutil

from evaluation.sandbox.cgroups import control_groups

ORDINARY_ID = 65532
USERS = ["root", "user"] if os.geteuid() == 0 else ["user"]
WORKERS = [f"{user}-{groups}" for user in USERS for groups in ("cgroups", "plain")]


def as_worker(worker, function):
    with started_as(worker, function) as (_, answers):
        answer = answers.recv()
    if isinstance(answer, Exception):
        raise answer
    return answer


@contextmanager
def started_as(worker, function):
    context = multiprocessing.get_context("fork")
    answers, sender = context.Pipe(duplex=False)
    is_delegated = worker == "user-cgroups" and os.geteuid() == 0
    with control_groups() if is_delegated else nullcontext() as groups:
        process = context.Process(target=_work, args=(worker, groups, function, sender))
        process.start()
        sender.close()
        try:
            yield process, answers
        finally:
            process.kill()
            process.join()


def processes_marked(mark):
    return [process for process in psutil.process_iter(["cmdline"]) if mark in (process.info["cmdline"] or ())]


def _work(worker, groups, function, sender):
    if worker.endswith("plain"):
        os.environ["RUBRIC_CGROUP"] = "off"
    if groups:
        groups.add_process(os.getpid())
        for folder in groups.folders:
            for path in (folder, folder / "cgroup.procs"):
                os.chown(path, ORDINARY_ID, ORDINARY_ID)
    if worker.startswith("user") and os.geteuid() == 0:
        os.setgroups([])
        os.setgid(ORDINARY_ID)
        os.setuid(ORDINARY_ID)
    try:
        sender.send(function())
    except Exception as error:
        sender.send(error)
