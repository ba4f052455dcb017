"""Code submissions by Codabench's convention. An organizer's ingestion program calls them, or they state a command."""

import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Self

import yaml

from evaluation.findings import Findings, Refusal, quoted
from evaluation.formats.files import Source
from evaluation.formats.text import decode
from evaluation.formats.yaml_text import load_yaml
from evaluation.limits import Limits
from evaluation.programs.executables import Executable, Workspace
from evaluation.programs.scripts import fix_line_ends
from evaluation.programs.unpacking import Member, open_members, unpack
from evaluation.programs.working_folder import MOST_LINKS
from evaluation.protocol import Ingestion, Invocation
from evaluation.sandbox.copies import with_writable_copy
from evaluation.sandbox.folders import share
from evaluation.sandbox.mounts import has_program
from evaluation.sandbox.types import Command, SandboxFault

PROGRAM, SUBMISSION, INPUT_DATA = "/app/program", "/app/ingested_program", "/app/input_data"
OUTPUT, SHARED = "/app/output", "/app/shared"
VARIABLES = {
    "program": PROGRAM,
    "ingestion_program": PROGRAM,
    "submission_program": SUBMISSION,
    "input": INPUT_DATA,
    "output": OUTPUT,
    "predictions": OUTPUT,
    "tmp": OUTPUT,
    "shared": SHARED,
    # Commands still pass it on, and nothing is there.
    "hidden": "/app/input/ref",
}
# Ingestion during scoring is part of the score, so its input data is kept with the truth, in this folder.
INPUT_DATA_IN_TRUTH = "_input_data/"
METADATA_NAMES = ("metadata.yaml", "metadata")
METADATA_BYTES = 2**16
CODE_SUFFIXES = {".py", ".pyc", ".so", ".ipynb", ".r", ".sh", ".jar"}
# It has no name, so its output lies in no folder.
INVOCATION = Invocation("", ())
# For an organizer's own files, which the limits on participants' uploads do not bind.
ORGANIZER_LIMITS = Limits(upload_megabytes=2**20, unpacked_megabytes=2**20, unpacked_files=2_000_000)


def is_code(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in CODE_SUFFIXES


def stated_command(members: Mapping[str, Member], variables: Mapping[str, str], encoding: str = "") -> str:
    """The shell command in a program's metadata file, with its variables filled in. Raises Refusal."""
    findings = Findings()
    file = next((members[name] for name in METADATA_NAMES if name in members), None)
    if file is None:
        findings.refuse("", "", "found no metadata.yaml or metadata at the top of the zip")
    try:
        metadata = load_yaml(decode(file.head(METADATA_BYTES), file.name, encoding))
    except ValueError as error:
        findings.refuse(file.name, "", f"is not valid YAML: {error}")
    command = metadata.get("command") if isinstance(metadata, dict) else None
    if not isinstance(command, str) or not command.strip() or "\0" in command:
        findings.refuse(file.name, "", "has no line such as `command: python3 $program/main.py`")
    return re.sub(rf"\$({'|'.join(variables)})", lambda found: variables[found[1]], command)


def open_ingestion(ingestion: Ingestion) -> AbstractContextManager[dict[str, Member]]:
    # The portal may store the file under any name.
    return open_members(Source("ingestion.zip", Path(ingestion.program)), ORGANIZER_LIMITS)


def unpack_ingestion(ingestion: Ingestion, folder: Path) -> str:
    """Write the organizer's program to a new folder, and give its command. Raises Refusal."""
    with open_ingestion(ingestion) as members:
        fix_line_ends(unpack(members, folder))
        return stated_command(members, VARIABLES)


def ingestion_command(line: str, program: Path, submission: Path, input_data: Path, runtime: str) -> Command:
    """The sandbox in which submitted code runs. The truth is never among its inputs."""
    # A submission keeps its folders. If one of them wraps it all, its modules are found all the same.
    wrapping = [entry.name for entry in submission.iterdir()]
    is_wrapped = len(wrapping) == 1 and (submission / wrapping[0]).is_dir()
    # Codabench copies the submission to the output, and older programs import it from there. Links are not output.
    modules = sorted(path.name for path in submission.glob("*.py"))[:MOST_LINKS]
    command = Command(
        arguments=["sh", "-c", line],
        inputs={PROGRAM: program, SUBMISSION: submission, INPUT_DATA: input_data},
        output=OUTPUT,
        folder=PROGRAM,
        links={f"{OUTPUT}/{name}": f"{SUBMISSION}/{name}" for name in modules},
        environment={"PYTHONPATH": f"{SUBMISSION}/{wrapping[0]}"} if is_wrapped else {},
        runtime=runtime,
    )
    for place in (PROGRAM, SUBMISSION, INPUT_DATA):
        command = with_writable_copy(command, place)
    return command


@dataclass(eq=False, kw_only=True)
class CodeSubmission(Executable):
    """`input_data` is a zip or a folder. `line` is the shell command, once it is known."""

    ingestion: Ingestion
    input_data: Path | None = None
    line: str = ""

    @classmethod
    def recognize(cls, path: str, head: bytes, *, wine32: bool) -> Self | None:
        """The task decides on this kind, and no file does."""
        return None

    @classmethod
    def of(cls, members: Mapping[str, Member], ingestion: Ingestion, input_data: Path | None = None) -> Self:
        """Raises Refusal."""
        line = "" if ingestion.program else stated_command(members, VARIABLES)
        return cls("", ingestion=ingestion, input_data=input_data, line=line)

    def prepare(self, workspace: Workspace, findings: Findings) -> None:
        if self.ingestion.during_scoring:
            return
        try:
            if self.ingestion.program:
                self.line = unpack_ingestion(self.ingestion, self._program(workspace))
            self._unpack_input_data(workspace)
        except Refusal as refusal:
            raise SandboxFault(f"The ingestion program or its input data cannot be used: {refusal}") from refusal
        # A missing interpreter would otherwise look like a crash, and cost quota.
        first_word = self.line.split()[0]
        if re.fullmatch(r"python[\d.]*|Rscript|java", first_word) and not has_program(first_word, workspace.runtime):
            needs = f"needs {quoted(first_word)}, which the task's runtime lacks"
            if self.ingestion.program:
                raise SandboxFault(f"The ingestion program {needs}.")
            findings.problem("metadata", "", needs)

    def command(self, invocation: Invocation, image_names: list[str], workspace: Workspace) -> Command:
        if self.ingestion.during_scoring:
            # The code itself is the output. The scoring runs it, in a sandbox beside the scorer's.
            return Command(arguments=["cp", "-R", f"{SUBMISSION}/.", "."], inputs={SUBMISSION: workspace.program})
        folders = self._program(workspace), workspace.program, self._input_data(workspace)
        command = ingestion_command(self.line, *folders, workspace.runtime)
        return replace(command, scratch=[*command.scratch, SHARED])

    def finish(self, output: Path, seconds: float) -> None:
        """Codabench adds this file, and scorers read the time from it."""
        metadata = output / "metadata"
        if not (self.ingestion.during_scoring or metadata.is_dir()):
            times = dict.fromkeys(["elapsedTime", "ingestionElapsedTime"], round(seconds, 2))
            metadata.write_text(yaml.safe_dump({"exitCode": 0, "ingestionExitCode": 0, **times}))

    def _program(self, workspace: Workspace) -> Path:
        return workspace.program.with_name("ingestion") if self.ingestion.program else workspace.program

    def _input_data(self, workspace: Workspace) -> Path:
        if self.input_data and self.input_data.is_dir():
            return self.input_data
        return workspace.program.with_name("input_data")

    def _unpack_input_data(self, workspace: Workspace) -> None:
        folder = self._input_data(workspace)
        if self.input_data is None:
            folder.mkdir()
            share(folder)
        elif folder != self.input_data:
            with open_members(Source("input_data.zip", self.input_data), ORGANIZER_LIMITS, unwrap=False) as members:
                unpack(members, folder)
