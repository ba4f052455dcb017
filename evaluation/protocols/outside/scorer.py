"""The base of the protocols that run an organizer's scorer. Files reach it unread, and options name its columns."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from msgspec import Meta

from evaluation.arrays import Bools, Floats
from evaluation.caps import CapPassed
from evaluation.findings import Findings, Refusal, first_few, quoted
from evaluation.formats.files import InputFile, Source
from evaluation.limits import Limits
from evaluation.options import FileOption, Options
from evaluation.programs.scripts import fix_line_ends
from evaluation.programs.unpacking import Member, open_members, safe_paths, unpack
from evaluation.protocol import Metric, Part, Protocol, Ranking, SandboxNeeds, Scored, ScorerFault, Truth
from evaluation.sandbox.copies import with_writable_copy
from evaluation.sandbox.running import run
from evaluation.sandbox.types import Caps, Cause, Command
from evaluation.tallies import Tallies, Totals

Files = dict[str, bytes]
Columns = Annotated[
    tuple[str, ...],
    Meta(
        title="Columns",
        description="Each as key:Label:higher or key:Label:lower, or just the scorer's key. The first is ranked.",
    ),
]
PROGRAM, OUTPUT = "/app/program", "/app/output"
DIRECTIONS = {"": True, "higher": True, "lower": False}
COLUMN = re.compile(r"([^:]+)(?::([^:]*))?(?::([^:]*))?")


class ScorerOptions(Options, frozen=True):
    scorer: Annotated[FileOption, Meta(title="Scorer", description="A zip with the scorer and its own files.")] = ""
    columns: Columns = ("score",)
    runtime: Annotated[
        str, Meta(title="Runtime", description="One that the site's operator offers; empty for the system's Python.")
    ] = ""
    seconds: Annotated[int, Meta(ge=1, title="Time limit (s)", description="For one run of the scorer.")] = 300
    memory_megabytes: Annotated[int, Meta(ge=16, title="Memory limit (MB)", description="For all its processes.")] = (
        2048
    )
    keep_folders: Annotated[
        bool, Meta(title="Keep wrapping folders", description="Pass on a folder that holds all of a zip's files.")
    ] = False
    keep_archives: Annotated[
        bool, Meta(title="Keep tar and gzip files", description="Pass them on unopened. A zip is always opened.")
    ] = False

    def __post_init__(self) -> None:
        keys = [_metric(column).key for column in self.columns]
        if not keys or len(set(keys)) < len(keys):
            raise ValueError("columns must name at least one key, and each key once")

    def stated(self) -> dict[str, Any]:
        """These options say how the scorer is run, which participants need not know."""
        return {}


class TruthFiles(Truth, kw_only=True):
    """Only the scorer knows what a sample is, so `samples` is empty."""

    files: dict[str, bytes]

    def sample_names(self) -> list[str]:
        """The names by the Robust Reading convention, in which `res_img_7.txt` answers `gt_img_7.txt`."""
        return [name for path in self.files if (name := _named_after("gt_", path))]


OptionsT = TypeVar("OptionsT", bound=ScorerOptions)


class OutsideScorer(Protocol[OptionsT, TruthFiles, Files, Scored]):
    truth_type = TruthFiles
    parts = (Part("Results", ()),)
    submission_help = "Upload your results in the format that the organizers describe, as files or as one archive."
    truth_help = "The files that your scorer reads as truth, bare or in one archive. They reach it unchanged."
    supports_programs = False
    # A scorer of that time got tar and gzip files unopened, and may open them itself.
    format_1_defaults = {"keep_archives": True}

    def __init__(self, options: OptionsT, limits: Limits) -> None:
        super().__init__(options, limits)
        self.opens_zips_only = options.keep_archives
        self.sandbox_needs = SandboxNeeds(options.seconds, options.memory_megabytes, options.runtime)
        self.metrics = tuple(map(_metric, options.columns))
        self.rankings = (Ranking(self.metrics[0].key, self.metrics[0].label),)

    @abstractmethod
    def command_line(self, scorer: Mapping[str, Member]) -> list[str]:
        """How this scorer is started. Raises ScorerFault if it does not follow the convention."""

    @abstractmethod
    def scores(self, truth: Files, submission: Files) -> Any:
        """Run the scorer, and give what it reported."""

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> TruthFiles:
        try:
            with self._scorer() as scorer:
                self.command_line(scorer)
        except ScorerFault as fault:
            findings.refuse("", "option scorer", str(fault))
        return TruthFiles(samples=[], files=self._contents(files, findings))

    def read_submission(self, files: Sequence[InputFile], truth: TruthFiles | None, findings: Findings) -> Files:
        dropped = set(truth.dropped_samples if truth else ())
        return self._contents([file for file in files if _named_after("res_", file.name) not in dropped], findings)

    def _contents(self, files: Sequence[InputFile], findings: Findings) -> Files:
        paths = safe_paths([file.name for file in files], findings, unwrap=not self.options.keep_folders)
        if len(paths) < len(files):
            findings.refuse("", "", "two files have the same name; expected each name once")
        return {paths[file.name]: file.read() for file in files}

    def score(self, truth: TruthFiles, answers: Files) -> Scored:
        return Scored(Tallies({}))

    def compute(self, totals: Totals) -> dict[str, Floats]:
        return {}

    def compute_whole(self, truth: TruthFiles, answers: Files, chosen: Bools) -> dict[str, float]:
        reported = self.scores(truth.files, answers)
        if not isinstance(reported, dict):
            raise ScorerFault(f"The scorer reported {quoted(reported)}; expected a number for each key.")
        return {metric.key: _number(reported, metric.key) for metric in self.metrics}

    def summarize(self, truth: TruthFiles) -> dict[str, int | str]:
        return {"Files": len(truth.files), "As the scorer sees them": first_few(sorted(truth.files))}

    def run_scorer(self, staging: Path, inputs: Mapping[str, Path]) -> tuple[Path, str]:
        """The output folder (in `staging`) and the log of a run that finished. Raises ScorerFault for any other."""
        with self._scorer() as scorer:
            command = Command(
                arguments=self.command_line(scorer),
                inputs={**inputs, PROGRAM: fix_line_ends(unpack(scorer, staging / "scorer"))},
                output=OUTPUT,
                folder=PROGRAM,
                runtime=self.options.runtime,
            )
        for place in (*inputs, PROGRAM):
            command = with_writable_copy(command, place)
        caps = Caps(
            seconds=self.options.seconds,
            memory_megabytes=self.options.memory_megabytes,
            disk_megabytes=self.limits.unpacked_megabytes,
            output_megabytes=self.limits.unpacked_megabytes,
            output_files=self.limits.unpacked_files,
        )
        outcome = run(command, caps, staging / "output")
        if outcome.cause is Cause.TIME:
            raise CapPassed(f"The scorer passed the time limit of {caps.seconds:,} s.")
        if outcome.cause is Cause.MEMORY:
            raise CapPassed(f"The scorer passed the memory limit of {caps.memory_megabytes:,} MB.")
        if outcome.cause is not Cause.FINISHED:
            raise ScorerFault(f"{outcome.cause.sentence}\n{outcome.log}")
        return staging / "output", outcome.log

    @contextmanager
    def _scorer(self) -> Iterator[dict[str, Member]]:
        path = Path(self.options.scorer)
        if not path.is_file():
            raise ScorerFault("There is no scorer; expected a zip that holds it.")
        # The portal may store the file under any name.
        name = path.name if path.suffix == ".py" else "scorer.zip"
        try:
            with open_members(Source(name, path), self.limits) as members:
                yield members
        except Refusal as refusal:
            raise ScorerFault(f"The scorer cannot be unpacked: {refusal}") from refusal


def _named_after(prefix: str, path: str) -> str:
    stem = Path(path).stem
    return stem.removeprefix(prefix) if stem.startswith(prefix) else ""


def _metric(column: str) -> Metric:
    parts = COLUMN.fullmatch(column)
    key, label, direction = (part.strip() for part in parts.groups("")) if parts else ("", "", "")
    if not direction and label.lower() in DIRECTIONS:
        label, direction = "", label
    if not key or direction.lower() not in DIRECTIONS:
        raise ValueError(f"found the column {quoted(column)}; expected key:Label:higher or key:Label:lower")
    return Metric(key, label or key, higher_is_better=DIRECTIONS[direction.lower()])


def _number(reported: Mapping[Any, Any], key: str) -> float:
    if key not in reported:
        raise ScorerFault(f"The scorer reported no {quoted(key)}, only: {first_few(list(reported), most=20)}.")
    try:
        value = float(reported[key])
    except (TypeError, ValueError, OverflowError):
        value = math.nan
    if not math.isfinite(value):
        raise ScorerFault(f"The scorer reported {quoted(reported[key])} for {quoted(key)}; expected a finite number.")
    return value
