"""Scores a bundle's own solution. What scores becomes the phase's example submission, which proves its scorer."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from django.conf import settings
from django.core.files import File
from msgspec import structs

from competitions.accounts.models import User
from competitions.catalog.images.archives import ImageArchive
from competitions.catalog.models import Phase, new_secret
from competitions.catalog.prepared import prepare
from competitions.catalog.runtimes import find_runtime, scorer_runtime, using_runtime
from competitions.catalog.setups import create_setup
from competitions.catalog.site_limits import effective_caps
from competitions.catalog.storage import store, stored_content
from competitions.organizing.deleting import deleting_on_error
from competitions.organizing.rescoring import adopt
from evaluation.findings import Refusal, refuse
from evaluation.formats.files import Source
from evaluation.packing import unpack
from evaluation.programs.ingestion import INVOCATION, is_code
from evaluation.programs.running import run_program
from evaluation.protocol import ExampleReport, Ingestion, ScorerFault
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.types import Cause

LAST_LINES = 6
NO_SOLUTION = "Not checked: the bundle has no solution for it."
NO_RUNTIME = "Not checked: its Docker image is not ready. Runtimes shows how it stands. Submit the solution later."
NO_TRUTH = "Not checked: it lacks its scoring program or its reference data."


@dataclass(frozen=True)
class Check:
    phase: Phase
    outcome: str
    has_passed: bool = False
    # The end of what a failed run said.
    log: str = ""


def check_solutions(phase: Phase, solutions: Sequence[Path], *, actor: User | None, most_seconds: float) -> Check:
    """Stops at the first that scores. If none does, it tells of the first failure."""
    if not phase.setup:
        return Check(phase, NO_TRUTH)
    protocol = prepare(phase.setup).protocol
    ingestion, runtime = protocol.ingestion, find_runtime(phase.competition_id, scorer_runtime(protocol))
    if runtime and not runtime.is_ready:
        return Check(phase, NO_RUNTIME, log=runtime.problem)
    failures: dict[Path, Check] = {}
    for solution, is_run in _attempts(solutions, ingestion):
        try:
            with staging_folder(settings.CACHE_FOLDER) as staging, using_runtime(runtime):
                example = _output(phase, solution, staging, most_seconds) if is_run else solution
                scores = _score_as_example(phase, example, actor)
        except (Refusal, ScorerFault) as error:
            log = "\n".join(str(error).strip().splitlines()[-LAST_LINES:])
            failures.setdefault(solution, Check(phase, f"{solution.name} did not score.", log=log))
            continue
        kind = "code" if is_run or not phase.task.takes_files else "results"
        earlier = [failure.outcome for name, failure in failures.items() if name != solution]
        return Check(phase, " ".join([f"{solution.name}, as {kind}, scores {scores}.", *earlier]), has_passed=True)
    return next(iter(failures.values()), Check(phase, NO_SOLUTION))


def _attempts(solutions: Sequence[Path], ingestion: Ingestion | None) -> Iterator[tuple[Path, bool]]:
    """Each with whether to run it. An ingestion program may also take a data set as its submission."""
    for solution in solutions:
        if not ingestion or ingestion.during_scoring:
            yield solution, False
        elif _has_code(solution):
            yield solution, True
        else:
            yield from [(solution, False), (solution, True)]


def _has_code(solution: Path) -> bool:
    if not is_zipfile(solution):
        return is_code(solution.name)
    with ZipFile(solution) as archive:
        return any(map(is_code, archive.namelist()))


def _output(phase: Phase, solution: Path, staging: Path, most_seconds: float) -> Path:
    """Of a run like a participant's, as a zip. Raises Refusal or ScorerFault."""
    assert phase.setup
    protocol, caps = prepare(phase.setup).protocol, effective_caps(phase.task.program_caps)
    assert protocol.ingestion
    result = run_program(
        Source(solution.name, solution),
        [INVOCATION],
        {},
        seed=new_secret(),
        destination=staging / "output",
        cache=settings.CACHE_FOLDER,
        caps=structs.replace(caps, seconds=min(caps.seconds, most_seconds)),
        limits=protocol.limits,
        runtime=protocol.ingestion.runtime,
        ingestion=protocol.ingestion,
        input_data=ImageArchive.of(phase.images).path() if phase.images else None,
    )
    if result.cause is not Cause.FINISHED:
        refuse("", "", f"{result.log.rstrip()}\n{result.cause.sentence}")
    return Path(shutil.make_archive(str(staging / f"output-of-{solution.stem}"), "zip", staging / "output"))


def _score_as_example(phase: Phase, example: Path, actor: User | None) -> str:
    with example.open("rb") as stream:
        stored = store(File(stream, name=example.name))
    with deleting_on_error([stored]):
        setup = create_setup(phase, example=stored, actor=actor)
    adopt(phase, setup)
    assert setup.example_report
    scores = unpack(stored_content(setup.example_report), ExampleReport).totals
    return ", ".join(f"{each.label} {each.formatted(scores[each.key])}" for each in setup.columns if each.key in scores)
