"""From files to numbers. The command line and the workers both go through here."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from msgspec import Struct

from evaluation.arrays import Bools
from evaluation.corrections import apply_corrections
from evaluation.findings import Findings, refuse
from evaluation.formats.files import InputFile, Source, open_files
from evaluation.metrics import flattened, measure
from evaluation.protocol import AnyProtocol, ExampleReport, Part, ReadsAhead, Scored, Truth

ALL_SAMPLES = "all"


class Measures(Struct):
    metrics: dict[str, float]
    breakdowns: dict[str, dict[str, float]]

    def flattened(self) -> dict[str, float]:
        """Metrics by key, and breakdown entries as `<breakdown>.<entry>`."""
        return self.metrics | flattened(self.breakdowns)


class Result(Struct):
    measures: dict[str, Measures]
    warnings: list[str]
    scored: Scored


class HeadStart(Struct):
    """What `ReadsAhead.read_ahead` gave, and the totals that it has used up."""

    read: Any
    findings: Findings


def open_truth(
    protocol: AnyProtocol, sources: Sequence[Source], findings: Findings, corrections: list[InputFile] | None = None
) -> AbstractContextManager[list[InputFile]]:
    return open_parts(protocol, protocol.truth_parts or protocol.parts, sources, findings, corrections)


def read_truth(protocol: AnyProtocol, sources: Sequence[Source], *, check: bool = True) -> tuple[Truth, list[str]]:
    """The parsed truth, and warnings for the organizer. `check` adds the protocol's slow checks. Raises Refusal."""
    findings = Findings()
    corrections: list[InputFile] = []
    with open_truth(protocol, sources, findings, corrections) as files:
        truth = protocol.read_truth(files, findings)
    findings.refuse_if_any()
    if corrections:
        truth = apply_corrections(protocol, truth, corrections, findings)
    return truth, findings.warnings + (check_truth(protocol, truth) if check else [])


def check_truth(protocol: AnyProtocol, truth: Truth) -> list[str]:
    """Further warnings for the organizer. Raises Refusal."""
    protocol.check_truth(truth, findings := Findings())
    findings.refuse_if_any()
    return findings.warnings


def try_example(protocol: AnyProtocol, truth: Truth, sources: Sequence[Source]) -> ExampleReport:
    """Score an organizer's example submission. Raises Refusal, or SandboxFault where no sandbox starts."""
    if not protocol.takes_example:
        refuse("", "example submission", "is not needed: only an organizer's own scorer takes one")
    with open_parts(protocol, protocol.parts, sources, findings := Findings()) as files:
        return protocol.try_example(truth, files, findings)


def with_example(protocol: AnyProtocol, truth: Truth, sources: Sequence[Source], report: ExampleReport) -> Truth:
    with open_parts(protocol, protocol.parts, sources, Findings()) as files:
        completed: Truth = protocol.with_example(truth, files, report)
    return completed


def read_submission(protocol: AnyProtocol, sources: Sequence[Source], truth: Truth | None) -> tuple[Any, list[str]]:
    """The parsed answers, and warnings for the participant. Raises Refusal."""
    findings = Findings(protocol.limits, some_set_aside=bool(truth and truth.set_aside))
    with open_parts(protocol, protocol.parts, sources, findings) as files:
        answers = protocol.read_submission(files, truth, findings)
    findings.refuse_if_any()
    return answers, findings.warnings


def read_ahead(protocol: AnyProtocol, sources: Sequence[Source]) -> HeadStart | None:
    """None where there is a warning or a problem, since their order depends on the truth. Raises Refusal."""
    assert isinstance(protocol, ReadsAhead)
    with open_parts(protocol, protocol.parts, sources, findings := Findings(protocol.limits)) as files:
        read = protocol.read_ahead(files, findings)
    return None if read is None or findings.warnings or findings.problem_count else HeadStart(read, findings)


def evaluate(
    protocol: AnyProtocol,
    truth: Truth,
    sources: Sequence[Source],
    subsets: Mapping[str, Bools] | None = None,
    head_start: HeadStart | None = None,
) -> Result:
    """Score a submission on each named subset of the samples, or on `ALL_SAMPLES`. Raises Refusal."""
    findings = head_start.findings if head_start else Findings(protocol.limits)
    findings.some_set_aside = bool(truth.set_aside)
    if head_start and isinstance(protocol, ReadsAhead):
        answers = protocol.finish_reading(head_start.read, truth, findings)
        findings.refuse_if_any()
        scored = protocol.score(truth, answers)
    else:
        with open_parts(protocol, protocol.parts, sources, findings) as files:
            answers, scored = protocol.read_and_score(files, truth, findings)
    measures = {}
    for name, chosen in (subsets or {ALL_SAMPLES: truth.counted()}).items():
        measures[name] = Measures(*measure(protocol, truth, answers, scored.tallies, chosen))
    return Result(measures, findings.warnings, scored)


def open_parts(
    protocol: AnyProtocol,
    parts: Sequence[Part],
    sources: Sequence[Source],
    findings: Findings,
    corrections: list[InputFile] | None = None,
) -> AbstractContextManager[list[InputFile]]:
    suffixes = tuple(dict.fromkeys(suffix for part in parts for suffix in part.suffixes))
    return open_files(
        sources, suffixes, protocol.limits, findings, zips_only=protocol.opens_zips_only, corrections=corrections
    )
