"""A Codabench (or CodaLab) scoring program."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from evaluation.findings import Findings, Refusal, first_few, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.text import decode
from evaluation.formats.yaml_text import load_yaml
from evaluation.limits import Limits
from evaluation.options import FileOption
from evaluation.programs.ingestion import (
    INPUT_DATA,
    INPUT_DATA_IN_TRUTH,
    METADATA_NAMES,
    SHARED,
    ingestion_command,
    is_code,
    open_ingestion,
    stated_command,
    unpack_ingestion,
)
from evaluation.programs.unpacking import Member
from evaluation.protocol import Ingestion, ScorerFault
from evaluation.protocols.outside.files import Files, ScorerTruth
from evaluation.protocols.outside.options import Columns, MetricsAt, ScorerOptions
from evaluation.protocols.outside.output import as_number, look_up
from evaluation.protocols.outside.scorer import DETAILED_RESULTS, INPUT, OUTPUT, PROGRAM, SCORES, OutsideScorer, Results
from evaluation.sandbox.folders import share
from evaluation.sandbox.pairs import run_pair
from evaluation.sandbox.types import Caps, Command, RunResult

FOLDERS = {"truth": "ref", "submission": "res"}
VARIABLES = {
    "program": PROGRAM,
    "input": INPUT,
    "output": OUTPUT,
    "hidden": f"{INPUT}/ref",
    "predictions": f"{INPUT}/res",
    "tmp": OUTPUT,
    "shared": SHARED,
}
COMPUTATIONS: dict[str, Callable[[list[float]], Any]] = {"avg": np.mean, "sum": np.sum, "min": np.min, "max": np.max}
# CodaLab also takes `accuracy:0.5`, which YAML would read as one word.
TIGHT_KEY = re.compile(r"^[^:\n]+:(?=\S)", re.MULTILINE)


class CodabenchOptions(ScorerOptions, frozen=True):
    columns: Columns = ("score:score:higher",)
    metrics_at: MetricsAt = ""
    computed: Annotated[
        tuple[str, ...],
        Meta(title="Computed columns", description="Each as key:avg:first:second, or with sum, min or max."),
    ] = ()
    ingestion: Annotated[
        FileOption, Meta(title="Ingestion program", description="A zip with the program that calls submitted code.")
    ] = ""
    ingestion_during_scoring: Annotated[
        bool, Meta(title="Ingestion during scoring", description="It and the scorer run at once, and share a folder.")
    ] = False
    own_commands: Annotated[
        bool, Meta(title="Own commands", description="With no ingestion program, code states its command in metadata.")
    ] = False
    drop_code: Annotated[
        bool, Meta(title="Drop code", description="Keep it from the scorer, even if the task runs no submitted code.")
    ] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for text in self.computed:
            _computed(text)


class CodabenchProgram(OutsideScorer[CodabenchOptions]):
    title = "Your own scorer: a Codabench scoring program"
    options_type = CodabenchOptions

    def __init__(self, options: CodabenchOptions, limits: Limits) -> None:
        super().__init__(options, limits)
        if options.ingestion or options.own_commands:
            during_scoring = bool(options.ingestion) and options.ingestion_during_scoring
            self.ingestion = Ingestion(options.ingestion, options.runtime, during_scoring)

    def usual_command(self, scorer: Mapping[str, Member]) -> str:
        try:
            return stated_command(scorer, VARIABLES, self.option_encodings.get("scorer", ""))
        except Refusal as refusal:
            raise ScorerFault(f"The scorer has no command: {refusal}") from refusal

    def check_truth(self, truth: ScorerTruth, findings: Findings) -> None:
        super().check_truth(truth, findings)
        if self.ingestion and self.ingestion.program:
            try:
                with open_ingestion(self.ingestion) as members:
                    stated_command(members, VARIABLES)
            except Refusal as refusal:
                findings.refuse("", "option ingestion", str(refusal))

    def read_submission(self, files: Sequence[InputFile], truth: ScorerTruth | None, findings: Findings) -> Results:
        """Many scorers put the results on Python's path, where a module among them would run beside the truth."""
        if (self.ingestion and self.ingestion.during_scoring) or not (self.ingestion or self.options.drop_code):
            return super().read_submission(files, truth, findings)
        code = {file.name for file in files if is_code(file.name)}
        results, listed = [file for file in files if file.name not in code], first_few(sorted(code))
        if code and all(PurePosixPath(file.name).name in METADATA_NAMES for file in results):
            advice = "send code as a program" if self.ingestion else "this task has no ingestion program to run code"
            findings.refuse("", "", f"found code ({listed}) and no results; {advice}")
        if code:
            findings.warn(f"Code does not reach the scorer, so these were left out: {listed}.")
        return super().read_submission(results, truth, findings)

    def run_command(self, command: Command, caps: Caps, destination: Path) -> RunResult:
        """During scoring, the submission is code. It moves to a sandbox of its own, with the input data."""
        if not (self.ingestion and self.ingestion.during_scoring):
            return super().run_command(command, caps, destination)
        staging = destination.parent
        given, input_data = staging / "input", staging / "input_data"
        code = (given / "res").rename(staging / "code")
        for folder in (given / "res", given / "ref" / INPUT_DATA_IN_TRUTH):
            folder.mkdir(exist_ok=True)
            share(folder)
        (given / "ref" / INPUT_DATA_IN_TRUTH).rename(input_data)
        line = unpack_ingestion(self.ingestion, staging / "ingestion")
        companion = ingestion_command(line, staging / "ingestion", code, input_data, self.ingestion.runtime)
        leader = replace(command, inputs={**command.inputs, INPUT_DATA: input_data})
        return run_pair(leader, companion, caps, destination, shared=SHARED)

    def lay_out(self, side: str, files: Files) -> tuple[str, Files]:
        if side == "submission" and "metadata" in files:
            # Scorers read it with `yaml.load`, whose older versions run the code that a `!!python` tag names.
            files = files | {"metadata": files["metadata"].replace(b"!", b".")}
        return FOLDERS[side], {f"{FOLDERS[side]}/{name}": content for name, content in files.items()}

    def read_scores(self, folder: Path, truth: Files) -> Any:
        # CodaLab's name for that page.
        if (folder / "scores.html").is_file() and not (folder / DETAILED_RESULTS).exists():
            (folder / "scores.html").rename(folder / DETAILED_RESULTS)
        scores = self._written_scores(folder, truth)
        if not isinstance(scores, dict):
            return scores
        # YAML reads the key of `2020: 0.5` as a number.
        scores = {str(key): float(value) if isinstance(value, bool) else value for key, value in scores.items()}
        for key, computation, sources in map(_computed, self.options.computed):
            # Codabench skips a column that the scorer left out, as it does for a subtask that a team did not enter.
            values = [as_number(value) for each in sources if (value := look_up(scores, each)) is not None]
            if values:
                scores[key] = float(COMPUTATIONS[computation](values))
        return scores

    def _written_scores(self, folder: Path, truth: Files) -> Any:
        if (folder / SCORES).is_file():
            return super().read_scores(folder, truth)
        if not (folder / "scores.txt").is_file():
            raise ValueError(f"it wrote neither scores.json nor scores.txt in {OUTPUT}")
        text = self._text((folder / "scores.txt").read_bytes(), "scores.txt")
        return load_yaml(TIGHT_KEY.sub(r"\g<0> ", text))

    def _text(self, data: bytes, name: str) -> str:
        try:
            return decode(data, name, self.option_encodings.get("scorer", ""))
        except Refusal as refusal:
            raise ScorerFault(f"The scorer's {refusal}") from refusal


def _computed(text: str) -> tuple[str, str, list[str]]:
    """A column's key, its computation, and the keys that it is made of."""
    parts = [part.strip() for part in text.split(":")]
    if len(parts) < 3 or not all(parts) or parts[1] not in COMPUTATIONS:
        raise ValueError(f"found the computed column {quoted(text)}; expected key:avg:first:second, or sum, min or max")
    return parts[0], parts[1], parts[2:]
