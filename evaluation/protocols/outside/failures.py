"""Whose fault it is when a scorer fails on a submission, and how much of its message the participant may read."""

import re
from collections.abc import Callable, Sequence
from enum import Enum, auto

from evaluation.findings import Findings, printable
from evaluation.protocol import ScorerFault, ScorerRefusal
from evaluation.protocols.outside.blanking import blanked, emptied
from evaluation.protocols.outside.files import Files, ScorerTruth, json_errors, type_mismatch, unnamed_samples
from evaluation.sandbox.types import SandboxFault

LONGEST_MESSAGE = 500
LAST_FRAME = re.compile(r'.*^  File "[^\n]*\n(?: [^\n]*\n)*', re.DOTALL | re.MULTILINE)
SAYS = "the organizers' scorer says: "
SAYS_ALONE = "the organizers' scorer cannot score this upload. In a run without the hidden truth, it says: "
WITHHELD = (
    "the organizers' scorer cannot score this upload. Its message could give away hidden truth, so only the "
    "organizers can read it. Compare your files with the format that the task describes"
)
# Runs the scorer on truth and a submission.
Run = Callable[[Files, Files], object]


class Ending(Enum):
    # It broke off, or left no score. That may as well be the scorer's own fault.
    CRASH = auto()
    # It caught an exception and passed on the text, which may be a line of the truth.
    EXCEPTION = auto()
    # It gave `errors`, which are meant for the participant.
    ERRORS = auto()


class ScorerFailed(ScorerFault):
    """A run gave no score. The text has the whole log, and `messages` its gist."""

    def __init__(self, ending: Ending, messages: Sequence[str], log: str = "") -> None:
        super().__init__("\n".join([*(message for message in messages if message not in log), log]).strip())
        self.ending = ending
        self.messages = list(messages)


def last_words(log: str) -> str:
    """The exception of a Python traceback, or else the last line."""
    if frames := LAST_FRAME.match(log):
        return log[frames.end() :].strip().removeprefix("Exception: ")
    return log.strip().rpartition("\n")[2]


def blame(failure: ScorerFailed, run: Run, truth: ScorerTruth, submission: Files, source: str) -> Exception:
    """A ScorerRefusal if the submission is at fault, and else a ScorerFault. `source` is the scorer's code."""
    if failure.ending is Ending.ERRORS:
        return _refusal(failure, [SAYS + message for message in failure.messages])
    if not truth.example and failure.ending is Ending.CRASH:
        return failure
    if truth.example and (also := _fault_of(run, truth.files, truth.example)):
        return ScorerFault(f"{failure}\n\nThe scorer fails on the example submission too:\n{also}")
    safe = _messages_without_truth(failure, run, truth, submission, source)
    if not (safe or truth.example):
        return failure
    mismatch = type_mismatch(submission, truth.example)
    if safe:
        return _refusal(failure, [*safe, *mismatch])
    hints = mismatch or json_errors(submission, truth.example) or unnamed_samples(submission, truth)
    return _refusal(failure, [WITHHELD, *hints])


def _messages_without_truth(
    failure: ScorerFailed, run: Run, truth: ScorerTruth, submission: Files, source: str
) -> list[str]:
    """Only the words of a run that never saw the truth are passed on."""
    empty, blank = emptied(truth.files), blanked(truth.files, source)
    for stand_in in [empty, blank] if any(blank.values()) else [empty]:
        again = set(_messages_of(run, stand_in, submission))
        if repeated := [SAYS + message for message in failure.messages if message in again]:
            return repeated
    # Where a submission can stand for truth, a faulty one fails by itself.
    if truth.example and not _fault_of(run, _as_truth(truth.example, truth.files), truth.example):
        return [SAYS_ALONE + message for message in _messages_of(run, _as_truth(submission, truth.files), submission)]
    return []


def _fault_of(run: Run, truth: Files, submission: Files) -> ScorerFault | None:
    try:
        run(truth, submission)
    except SandboxFault:
        raise
    except ScorerFault as fault:
        return fault
    return None


def _messages_of(run: Run, truth: Files, submission: Files) -> list[str]:
    fault = _fault_of(run, truth, submission)
    return list(filter(str.strip, fault.messages)) if isinstance(fault, ScorerFailed) else []


def _as_truth(submission: Files, truth: Files) -> Files:
    return dict(zip(truth, submission.values(), strict=True)) if len(truth) == len(submission) == 1 else submission


def _refusal(failure: ScorerFailed, messages: Sequence[str]) -> ScorerRefusal:
    findings = Findings()
    for message in messages[: findings.room]:
        findings.problem("", "", printable(" ".join(message.split())[:LONGEST_MESSAGE]))
    findings.count_unlisted(len(messages) - findings.problem_count)
    return ScorerRefusal(findings.refusal().problems, str(failure))
