"""The process that reads a file for a check. It starts afresh, since a threaded web server cannot safely fork.

Its input comes from the web process and is trusted. Its output is JSON, since it has read an untrusted file.
"""

import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec

from competitions.jobs.isolation import run_isolated
from evaluation import pipeline
from evaluation.findings import Problem, Refusal
from evaluation.formats.files import Source
from evaluation.protocol import AnyProtocol, Truth


@dataclass(frozen=True)
class CheckOutput:
    warnings: list[str] = field(default_factory=list)
    errors: list[Problem] = field(default_factory=list)


def read(make_protocol: Callable[[], AnyProtocol], sources: list[Source], truth: Truth) -> bytes:
    try:
        _, warnings = pipeline.read_submission(make_protocol(), sources, truth)
    except Refusal as refusal:
        return msgspec.json.encode(CheckOutput(errors=refusal.problems))
    return msgspec.json.encode(CheckOutput(warnings=warnings))


if __name__ == "__main__":
    arguments, caps = pickle.load(sys.stdin.buffer)
    sys.stdout.buffer.write(run_isolated(lambda: read(*arguments), **caps))
