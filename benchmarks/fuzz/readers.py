"""Fuzzes the readers and scorers: any bytes must soon give finite scores or a refusal.

    python -m benchmarks.fuzz.readers SECONDS [FOLDER]

Needs the `fuzz` extra. FOLDER keeps the corpus between runs, and gets the first input of each finding.
An input's first two bytes pick a case, and the rest replaces that case's file.
"""

import os
import re
import sys
import tempfile
import time
import traceback
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages
from random import Random

import atheris
import django

with atheris.instrument_imports(include=["evaluation", "competitions"]):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from benchmarks.fuzz.cases import Case
    from benchmarks.fuzz.other_cases import other_cases
    from benchmarks.fuzz.protocol_cases import protocol_cases
    from benchmarks.fuzz.sandbox_cases import sandbox_cases
    from evaluation import formats
    from evaluation.findings import Refusal
    from evaluation.registry import protocol_class, protocol_names

    # These are imported late otherwise, and so not instrumented.
    for protocol_name in protocol_names():
        protocol_class(protocol_name)
    for module in walk_packages(formats.__path__, "evaluation.formats."):
        import_module(module.name)

LONGEST_INPUT = 20_000
CASE_BYTES = 2
SLOW_SECONDS = 3
TOKEN = re.compile(rb"[\w.]+|.", re.DOTALL)
ODD_TOKENS = [
    *(bytes([character]) for character in b',;|\t\n "#/\\<>[]{}-'),
    *b"0 1 2 12 0,5 1e308 1e-320 4e6 99999999999999999999 nan inf null ### id FILENAME a.tif".split(),
    *b"true 2020-13-45 !!bool !!binary *a &a \\u0000 \\ud800 &#0; \0".split(),
    b"9" * 5_000,
    b"[" * 2_000,
    *map(str.encode, "²٣“\ufeff"),
]


@dataclass
class Run:
    """It goes on after a finding, so that one fault does not hide the next."""

    cases: list[Case]
    folder: Path
    ends: float
    tried: Counter[str] = field(default_factory=Counter)
    accepted: Counter[str] = field(default_factory=Counter)
    findings: set[str] = field(default_factory=set)

    def try_input(self, data: bytes) -> None:
        case, content = self.cases[int.from_bytes(data[:CASE_BYTES]) % len(self.cases)], data[CASE_BYTES:]
        if time.monotonic() > self.ends:
            self._finish()
        began = time.process_time()
        self.tried[case.reader] += 1
        try:
            case.run(content)
            self.accepted[case.reader] += 1
        except Refusal:
            pass
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            self._keep(f"{type(error).__name__} at {place.filename}:{place.lineno}", case, data, traceback.format_exc())
        if time.process_time() - began > SLOW_SECONDS:
            self._keep(f"Over {SLOW_SECONDS} s in {case.reader}", case, data)

    def _keep(self, finding: str, case: Case, data: bytes, details: str = "") -> None:
        if finding not in self.findings:
            self.findings.add(finding)
            path = self.folder / f"finding-{len(self.findings)}"
            path.write_bytes(data)
            print(f"{path}, {case.reader}: {finding}\n{details}", flush=True)

    def _finish(self) -> None:
        """libFuzzer's own time limit would end the process with no chance to print this."""
        for reader, count in sorted(self.tried.items()):
            print(f"{reader:40} {count:8,} tried {self.accepted[reader]:8,} accepted")
        print(f"{self.tried.total():,} inputs in {len(self.cases)} cases, in {time.process_time():.0f} s of CPU time")
        print(f"Findings: {len(self.findings)}", flush=True)
        os._exit(1 if self.findings else 0)


def mutate(seeds: list[bytes], data: bytes, longest: int, seed: int) -> bytes:
    """Random bytes seldom leave a text readable, so most changes move whole tokens."""
    choose = Random(seed)
    # libFuzzer itself never picks a case whose seed reaches only lines that another's does.
    data = choose.choice(seeds) if choose.random() < 0.2 else data
    case, content = data[:CASE_BYTES], data[CASE_BYTES:]
    if not content or b"\0\0" in content or choose.random() < 0.3:
        return case + bytes(atheris.Mutate(content, longest - CASE_BYTES))
    tokens = TOKEN.findall(content)
    for _ in range(choose.randint(1, 3)):
        start = choose.randrange(len(tokens) + 1)
        copied = tokens[choose.randrange(len(tokens) + 1) :][: choose.randrange(12)]
        tokens[start : start + choose.randrange(3)] = choose.choice([copied, [choose.choice(ODD_TOKENS)]])
    return (case + b"".join(tokens))[:longest]


def main(seconds: int, folder: Path) -> None:
    corpus, scratch = folder / "corpus", folder / "scratch"
    for each in (corpus, scratch):
        each.mkdir(parents=True, exist_ok=True)
    cases = [*protocol_cases(scratch), *other_cases(scratch), *sandbox_cases(scratch)]
    seeds = [number.to_bytes(CASE_BYTES) + case.seed for number, case in enumerate(cases)]
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    run = Run(cases, folder, time.monotonic() + seconds)
    # libFuzzer itself stops at a hang, and at 2 GB of memory.
    flags = [f"-max_len={LONGEST_INPUT}", "-timeout=120", f"-artifact_prefix={folder}/"]
    atheris.Setup([sys.argv[0], *flags, str(corpus)], run.try_input, custom_mutator=partial(mutate, seeds))
    atheris.Fuzz()


if __name__ == "__main__":
    # The process ends at once, so a temporary folder could not be cleared away.
    main(int(sys.argv[1]), Path(sys.argv[2] if len(sys.argv) > 2 else tempfile.mkdtemp(prefix="rubric-fuzz-")))
