"""A Codabench (or CodaLab) scoring program."""

import json
import re
from collections.abc import Mapping
from typing import Any

import yaml

from evaluation.findings import Refusal
from evaluation.formats.text import decode
from evaluation.programs.unpacking import Member, write_files
from evaluation.protocol import ScorerFault
from evaluation.protocols.outside.scorer import OUTPUT, PROGRAM, Files, OutsideScorer, ScorerOptions
from evaluation.sandbox.folders import share, staging_folder

INPUT = "/app/input"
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


class CodabenchProgram(OutsideScorer[ScorerOptions]):
    title = "Your own scorer: a Codabench scoring program"
    options_type = ScorerOptions

    def command_line(self, scorer: Mapping[str, Member]) -> list[str]:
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
        return ["sh", "-c", VARIABLE.sub(lambda found: VARIABLES[found[1]], command)]

    def scores(self, truth: Files, submission: Files) -> Any:
        with staging_folder() as staging:
            write_files(truth, staging / "input" / "ref")
            write_files(submission, staging / "input" / "res")
            output, log = self.run_scorer(staging, {INPUT: share(staging / "input")})
            try:
                if (output / "scores.json").is_file():
                    return json.loads((output / "scores.json").read_bytes())
                if (output / "scores.txt").is_file():
                    text = self._text((output / "scores.txt").read_bytes(), "scores.txt")
                    return yaml.safe_load(TIGHT_KEY.sub(r"\g<0> ", text))
            except (ValueError, yaml.YAMLError) as error:
                raise ScorerFault(f"The scorer's scores cannot be read: {error}\n{log}") from error
        raise ScorerFault(f"The scorer wrote neither scores.json nor scores.txt in {OUTPUT}.\n{log}")

    def _text(self, data: bytes, name: str) -> str:
        try:
            return decode(data, name, self.option_encodings.get("scorer", ""))
        except Refusal as refusal:
            raise ScorerFault(f"The scorer's {refusal}") from refusal
