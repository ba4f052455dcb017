"""A Codabench (or CodaLab) scoring program."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from evaluation.findings import Refusal
from evaluation.formats.text import decode
from evaluation.programs.unpacking import Member
from evaluation.protocol import ScorerFault
from evaluation.protocols.outside.files import Files
from evaluation.protocols.outside.options import Columns, MetricsAt, ScorerOptions
from evaluation.protocols.outside.scorer import INPUT, OUTPUT, PROGRAM, SCORES, OutsideScorer

FOLDERS = {"truth": "ref", "submission": "res"}
VARIABLES = {
    "program": PROGRAM,
    "input": INPUT,
    "output": OUTPUT,
    "hidden": f"{INPUT}/ref",
    "predictions": f"{INPUT}/res",
    "tmp": OUTPUT,
}
VARIABLE = re.compile(rf"\$({'|'.join(VARIABLES)})")
METADATA_BYTES = 2**16
# CodaLab also takes `accuracy:0.5`, which YAML would read as one word.
TIGHT_KEY = re.compile(r"^[^:\n]+:(?=\S)", re.MULTILINE)


class CodabenchOptions(ScorerOptions, frozen=True):
    columns: Columns = ("score:score:higher",)
    metrics_at: MetricsAt = ""


class CodabenchProgram(OutsideScorer[CodabenchOptions]):
    title = "Your own scorer: a Codabench scoring program"
    options_type = CodabenchOptions

    def usual_command(self, scorer: Mapping[str, Member]) -> str:
        file = scorer.get("metadata.yaml") or scorer.get("metadata")
        if file is None:
            raise ScorerFault("The scorer has no metadata.yaml at its top.")
        try:
            metadata = yaml.safe_load(self._text(file.head(METADATA_BYTES), file.name))
        except yaml.YAMLError as error:
            raise ScorerFault(f"The scorer's {file.name} is not valid YAML: {error}") from error
        command = metadata.get("command") if isinstance(metadata, dict) else None
        if not isinstance(command, str) or not command.strip():
            raise ScorerFault(f"The scorer's {file.name} has no line such as `command: python3 $program/score.py`.")
        return VARIABLE.sub(lambda found: VARIABLES[found[1]], command)

    def lay_out(self, side: str, files: Files) -> tuple[str, Files]:
        return FOLDERS[side], {f"{FOLDERS[side]}/{name}": content for name, content in files.items()}

    def read_scores(self, folder: Path, truth: Files) -> Any:
        if (folder / SCORES).is_file():
            return super().read_scores(folder, truth)
        if not (folder / "scores.txt").is_file():
            raise ValueError(f"it wrote neither scores.json nor scores.txt in {OUTPUT}")
        text = self._text((folder / "scores.txt").read_bytes(), "scores.txt")
        try:
            return yaml.safe_load(TIGHT_KEY.sub(r"\g<0> ", text))
        except yaml.YAMLError as error:
            raise ValueError(error) from error

    def _text(self, data: bytes, name: str) -> str:
        try:
            return decode(data, name, self.option_encodings.get("scorer", ""))
        except Refusal as refusal:
            raise ScorerFault(f"The scorer's {refusal}") from refusal
