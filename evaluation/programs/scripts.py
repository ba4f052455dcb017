"""Programs that an interpreter runs."""

import codecs
import re
from pathlib import Path, PurePosixPath
from typing import Self

from evaluation.findings import Findings, quoted
from evaluation.limits import MEGABYTE
from evaluation.programs.executables import HEAD_BYTES, Executable, Workspace
from evaluation.protocol import Invocation
from evaluation.sandbox.mounts import has_program
from evaluation.sandbox.runtimes import with_packages
from evaluation.sandbox.types import Command

INTERPRETERS = {
    ".py": ("python3",),
    ".sh": ("bash",),
    ".pl": ("perl",),
    ".rb": ("ruby",),
    ".r": ("Rscript",),
    ".jar": ("java", "-jar"),
}
SHELLS = {"sh", "bash", "dash", "zsh"}
PACKAGES = "/packages"


class Script(Executable):
    # The folder into which its requirements were installed.
    packages: Path | None = None

    @classmethod
    def recognize(cls, path: str, head: bytes, *, wine32: bool = False) -> Self | None:
        interpreter = shebang(head) or INTERPRETERS.get(PurePosixPath(path).suffix.lower())
        return cls(path, interpreter) if interpreter else None

    def prepare(self, workspace: Workspace, findings: Findings) -> None:
        # A missing interpreter would otherwise look like a crash, and cost quota.
        if not has_program(self.interpreter[0], workspace.runtime):
            needed = quoted(self.interpreter[0])
            findings.problem(self.path, "", f"needs {needed}, which is not installed; choose a runtime that has it")

    def command(self, invocation: Invocation, image_names: list[str], workspace: Workspace) -> Command:
        command = super().command(invocation, image_names, workspace)
        return with_packages(command, self.packages, PACKAGES) if self.packages else command


def shebang(head: bytes) -> tuple[str, ...]:
    """The words of a #! line. The interpreter's folder is dropped, since it is one on the author's machine."""
    text = head.removeprefix(codecs.BOM_UTF8)
    words = text.splitlines()[0][2:].decode(errors="replace").split() if text.startswith(b"#!") else []
    if words and PurePosixPath(words[0]).name == "env":
        words = words[2:] if words[1:2] == ["-S"] else words[1:]
    if not words or not "".join(words).isprintable():
        return ()
    name = re.split(r"[/\\]", words[0])[-1].removesuffix(".exe")
    return (re.sub(r"^python3\.\d+$", "python3", name), *words[1:])


def fix_line_ends(folder: Path) -> Path:
    """Convert the scripts that were saved on Windows: all of them, since any program may call one."""
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink():
            _fix_line_ends(path)
    return folder


def _fix_line_ends(path: Path) -> None:
    """A CR or a byte order mark breaks a shell script anywhere, and any other script in its #! line."""
    with path.open("rb") as stream:
        first_line = stream.readline(HEAD_BYTES)
    if not (first_line.endswith(b"\r\n") or first_line.startswith(codecs.BOM_UTF8)):
        return
    script = Script.recognize(path.name, first_line)
    is_shell = script and script.interpreter[0] in SHELLS
    if is_shell or shebang(first_line):
        # In place, and piece by piece: a script may carry a model at its end.
        with path.open("rb") as source, path.open("r+b") as target:
            source.seek(len(first_line))
            target.write(first_line.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n"))
            while piece := source.read(MEGABYTE):
                piece += source.read(1) if source.peek(1).startswith(b"\n") else b""
                target.write(piece.replace(b"\r\n", b"\n") if is_shell else piece)
            target.truncate()
