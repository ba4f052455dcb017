"""Programs that are container images."""

import hashlib
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Self

from evaluation.findings import Findings, quoted
from evaluation.formats.files import Source
from evaluation.limits import Limits
from evaluation.programs.executables import HEAD_BYTES, Executable, Workspace
from evaluation.programs.native import NativeExecutable
from evaluation.programs.scripts import SHELLS
from evaluation.programs.unpacking import Member
from evaluation.protocol import Invocation
from evaluation.sandbox import container_archives
from evaluation.sandbox.container_tools import ImageCaps
from evaluation.sandbox.containers import find_program, head_of, host_path
from evaluation.sandbox.folder_cache import FolderCache
from evaluation.sandbox.types import Command, Container

AS_A_LIST = 'such as ENTRYPOINT ["python", "/app/run.py"]'
IN_A_ZIP = "is a container image; upload it by itself, and not in a zip"


@dataclass(frozen=True)
class ImageUpload:
    """An archive whose digest is known, so that a host which has unpacked it need not read it again."""

    name: str
    sha256: str
    read: Callable[[], Iterable[bytes]]

    @classmethod
    def of(cls, source: Source) -> Self:
        with source.path.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        return cls(source.name, digest, Member(source.name, lambda: source.path.open("rb")).chunks)


def is_image(source: Source) -> bool:
    return container_archives.is_image_archive(head_of(source.path, container_archives.HEAD_BYTES))


@dataclass(eq=False)
class ContainerImage(Executable):
    """`container` is known once a worker has unpacked it."""

    container: Container | None = None

    @classmethod
    def recognize(cls, path: str, head: bytes, *, wine32: bool) -> Self | None:
        """This sees only the files of a zip: `is_image` has looked at the upload itself."""
        return cls(path, problem=IN_A_ZIP) if container_archives.is_image_archive(head) else None

    @classmethod
    @contextmanager
    def opened(cls, upload: ImageUpload, cache: FolderCache, limits: Limits) -> Iterator[Self]:
        """Raises Refusal or SandboxFault."""
        caps = ImageCaps(megabytes=limits.unpacked_megabytes)
        with container_archives.open_image(upload.name, upload.sha256, upload.read, cache, caps) as container:
            yield cls(upload.name, container=container)

    def prepare(self, workspace: Workspace, findings: Findings) -> None:
        assert self.container
        if problem := _why_not_startable(self.container):
            findings.problem(self.path, "", problem)

    def command(self, invocation: Invocation, image_names: list[str], workspace: Workspace) -> Command:
        assert self.container
        command = self.bare_command(invocation, image_names, workspace)
        arguments = [*self.container.entry_point, *command.arguments]
        return replace(command, arguments=arguments, container=self.container, folder=self.container.folder)


def _why_not_startable(container: Container) -> str:
    words = list(container.entry_point)
    if not words:
        instead = f", only the CMD {quoted(shlex.join(container.default_command))}" * bool(container.default_command)
        return f"has no ENTRYPOINT{instead}; give it one, {AS_A_LIST}"
    if PurePosixPath(words[0]).name in SHELLS and words[1:2] == ["-c"] and len(words) == 3 and "$" not in words[2]:
        return f"has an ENTRYPOINT in shell form, which would get no arguments; write it as a list, {AS_A_LIST}"
    place = find_program(container, words[0], container.folder)
    path = place and host_path(container.root, place)
    if not isinstance(path, Path):
        return f"has the ENTRYPOINT {quoted(words[0])}, which is not an executable file in the image"
    head = head_of(path, HEAD_BYTES)
    # The kernel splits this line at spaces alone, so a Windows line end is part of the interpreter's name.
    named = head[2:].partition(b"\n")[0].strip(b" \t").decode(errors="replace").split(" ")
    if head.startswith(b"#!") and named[-1].endswith("\r"):
        return f"has the ENTRYPOINT {quoted(words[0])}, which has Windows line ends; save it with Unix ones"
    if head.startswith(b"#!") and not find_program(container, named[0], container.folder):
        return f"has the ENTRYPOINT {quoted(words[0])}, which needs {quoted(named[0])}, and the image lacks that"
    native = NativeExecutable.recognize(words[0], head, wine32=False)
    return f"has the ENTRYPOINT {quoted(words[0])}, which {native.problem}" if native and native.problem else ""
