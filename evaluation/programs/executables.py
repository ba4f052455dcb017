"""The interface that each kind of program implements. `inspection.KINDS` lists the implementations."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

from evaluation.findings import Findings
from evaluation.programs.command_lines import filled
from evaluation.programs.unpacking import write_files
from evaluation.programs.working_folder import IMAGES, LISTS, OUTPUT, PROGRAM, mirror_program, placeholder_paths
from evaluation.protocol import Invocation
from evaluation.sandbox.copies import with_writable_copy
from evaluation.sandbox.types import Command

HEAD_BYTES = 4096


@dataclass(frozen=True)
class Workspace:
    """One run's folders on the host, and its runtime. Only `cache` outlives the run."""

    program: Path
    images: Path
    lists: Path
    cache: Path
    runtime: str


@dataclass(eq=False)
class Executable(ABC):
    """`path` is within the upload. `problem` says why it cannot run on this site, if so."""

    path: str
    interpreter: tuple[str, ...] = ()
    problem: str = ""
    line_end: ClassVar[str] = "\n"

    @classmethod
    @abstractmethod
    def recognize(cls, path: str, head: bytes, *, wine32: bool) -> Self | None:
        """None unless a file that starts with these bytes is of this kind. It runs in the web server."""

    def prepare(self, workspace: Workspace, findings: Findings) -> None:  # noqa: B027 (a kind may need nothing)
        """Called once, before the run costs quota. Reports a fault of the upload, or raises SandboxFault."""

    def command(self, invocation: Invocation, image_names: list[str], workspace: Workspace) -> Command:
        """By default it runs on the system's programs and the runtime, with the whole upload beside it."""
        bare = self.bare_command(invocation, image_names, workspace)
        links, setup = mirror_program(workspace.program, self.path, invocation)
        command = replace(
            bare,
            arguments=[*self.interpreter, self.native_path(f"{PROGRAM}/{self.path}"), *bare.arguments],
            inputs={PROGRAM: workspace.program, **bare.inputs},
            links=links,
            setup=setup,
            runtime=workspace.runtime,
        )
        return with_writable_copy(command, PROGRAM, or_folders=links.values())

    def bare_command(self, invocation: Invocation, image_names: list[str], workspace: Workspace) -> Command:
        """The invocation's arguments, inputs and output, with no program yet."""
        listing = "".join(self.native_path(f"{IMAGES}/{name}") + self.line_end for name in image_names)
        lists = write_files({invocation.list_name: listing.encode()}, workspace.lists)
        values = {name: self.native_path(path) for name, path in placeholder_paths(invocation).items()}
        return Command(
            arguments=filled(invocation.arguments, values | {"command": invocation.command}),
            inputs={IMAGES: workspace.images, LISTS: lists},
            output=OUTPUT,
            environment={"RUBRIC_COMMAND": invocation.command},
        )

    def finish(self, output: Path, seconds: float) -> None:  # noqa: B027 (a kind may need nothing)
        """Called after an invocation that has finished, with the folder of its output."""

    def native_path(self, path: str) -> str:
        """A path inside the sandbox, written as the program expects it."""
        return path
