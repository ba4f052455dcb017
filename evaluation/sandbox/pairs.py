"""Two commands that run at once, each in its own sandbox, and talk through one folder."""

from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from pathlib import Path
from threading import Event

from evaluation.sandbox.folders import remove_folder, run_folder
from evaluation.sandbox.running import run
from evaluation.sandbox.types import Caps, Command, RunResult, SandboxFault

# Like all that a command writes, the shared folder is held in memory.
MEMORY_FOLDER = Path("/dev/shm")


def run_pair(leader: Command, companion: Command, caps: Caps, destination: Path, *, shared: str) -> RunResult:
    """The leader's result, with the companion's log after its own. Each has `caps`, and both see the folder `shared`.

    The companion is stopped when the leader ends, and its output is dropped.
    """
    if not MEMORY_FOLDER.is_dir():
        raise SandboxFault(f"This host has no {MEMORY_FOLDER}, where two sandboxes share their files.")
    has_ended = Event()
    with run_folder(MEMORY_FOLDER, remove_folder) as folder, ThreadPoolExecutor(1) as pool:
        (folder / "shared").mkdir()
        (folder / "shared").chmod(0o777)
        leader, companion = (replace(each, shared={shared: folder / "shared"}) for each in (leader, companion))
        beside = pool.submit(copy_context().run, run, companion, caps, folder / "output", only="", stop=has_ended)
        try:
            result = run(leader, caps, destination)
        finally:
            has_ended.set()
        return replace(result, log=f"{result.log}\n--- beside it:\n{beside.result().log}")
