"""How an invocation ended, in words. The program controls what they say, so they are as secret as its log."""

import signal

from evaluation.findings import counted, first_few
from evaluation.sandbox.types import Cause, Command, RunResult

# A shell, and bubblewrap, report the signal N as this plus N.
SIGNALLED = 128
MISSING_FILE = "which usually means that a command, an interpreter or a shared library was not found"
USUAL_MEANINGS = {126: "which usually means that a file could not be executed", 127: MISSING_FILE}


def ending(result: RunResult, command: Command, only: str | None) -> list[str]:
    """What its cause leaves unsaid."""
    if result.cause is Cause.CRASHED:
        return [_exit_status(result.exit_status)]
    if result.cause is not Cause.NO_OUTPUT:
        return []
    expected = f"the file {command.output}/{only}" if only else f"its result files in the folder {command.output}"
    written = f"{counted(len(result.written), 'file')}: {first_few(result.written)}" if result.written else "no file"
    return [f"Expected {expected}, not empty. It wrote {written}."]


def _exit_status(status: int) -> str:
    number = status - SIGNALLED
    if number in list(signal.Signals):
        return f"It was ended by {signal.Signals(number).name} ({signal.strsignal(number)}): exit status {status}."
    meaning = f", {USUAL_MEANINGS[status]}" if status in USUAL_MEANINGS else ""
    return f"It ended with exit status {status}{meaning}."
