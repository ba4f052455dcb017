"""Scoring one entry in a child process, and the test that tells whether the entry is to blame for passing a cap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from django.conf import settings

from competitions.catalog.columns import PROGRAM_SPEED
from competitions.catalog.prepared import Prepared
from competitions.jobs.isolation import run_isolated
from competitions.leaderboards.recording import StoredResult
from competitions.submissions.models import ProgramRun
from evaluation import pipeline
from evaluation.findings import Problem, Refusal
from evaluation.formats.files import Source
from evaluation.packing import pack
from evaluation.programs.aliases import aliased
from evaluation.protocol import AnyProtocol
from evaluation.sandbox.types import SandboxFault


class ScoringOutput(msgspec.Struct):
    """What the child process hands back."""

    metrics: dict[str, dict[str, float]] = {}
    warnings: list[str] = []
    errors: list[Problem] = []
    scored: bytes = b""
    # Why the sandbox that an outside scorer needs cannot start.
    obstacle: str = ""


@dataclass(frozen=True)
class Scoring:
    """All that the child process needs, fetched beforehand. The public methods raise as `run_isolated` does."""

    prepared: Prepared
    protocol: AnyProtocol
    sources: Sequence[Source]
    run: ProgramRun | None

    def parse_truth(self) -> None:
        """In a process of its own, so that it uses none of an entry's time and memory."""
        if not self.prepared.is_parsed:
            _isolated(self._parse)

    def score(self) -> ScoringOutput:
        return _isolated(self.evaluate_here)

    def scores_sample_file(self) -> bool:
        """Score the protocol's own sample submission under the same caps. False if it has none."""
        return bool(_isolated(self._evaluate_sample).metrics)

    def _parse(self) -> ScoringOutput:
        return ScoringOutput(warnings=self.prepared.warnings)

    def _evaluate_sample(self) -> ScoringOutput:
        files = self.protocol.sample_files_for(self.prepared.truth)
        if not files:
            return ScoringOutput()
        with TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
            sources = [Source(name, Path(folder, str(number))) for number, name in enumerate(files)]
            for source in sources:
                source.path.write_bytes(files[source.name])
            return Scoring(self.prepared, self.protocol, sources, None).evaluate_here()

    def evaluate_here(self) -> ScoringOutput:
        truth = aliased(self.prepared.truth, self.run.alias_seed) if self.run else self.prepared.truth
        try:
            result = pipeline.evaluate(self.protocol, truth, self.sources, self.prepared.subsets)
        except Refusal as refusal:
            return ScoringOutput(errors=refusal.problems)
        except SandboxFault as fault:
            return ScoringOutput(obstacle=str(fault))
        metrics = {subset: self._columns(measures) for subset, measures in result.measures.items()}
        breakdowns = {subset: measures.breakdowns for subset, measures in result.measures.items()}
        return ScoringOutput(
            metrics, result.warnings, scored=pack(StoredResult(result.scored, breakdowns), compact=True)
        )

    def _columns(self, measures: pipeline.Measures) -> dict[str, float]:
        values = measures.flattened()
        shown = {
            column.key: float(values[column.key]) for column in self.prepared.setup.columns if column.key in values
        }
        if self.run and self.run.seconds_per_1000_images is not None:
            shown[PROGRAM_SPEED.key] = self.run.seconds_per_1000_images
        return shown


def _isolated(function: Callable[[], ScoringOutput]) -> ScoringOutput:
    caps = {"seconds": settings.SCORING_SECONDS, "megabytes": settings.SCORING_MEGABYTES}
    return msgspec.msgpack.decode(run_isolated(lambda: msgspec.msgpack.encode(function()), **caps), type=ScoringOutput)
