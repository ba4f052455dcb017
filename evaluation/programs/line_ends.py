"""Scripts that were saved on Windows. A shell reads no CR or byte order mark, nor does the kernel in a #! line."""

import codecs
from pathlib import Path

from evaluation.programs.executables import HEAD_BYTES, recognize

SHELLS = {"sh", "bash", "dash", "zsh"}


def mend_scripts(folder: Path) -> Path:
    """All of them, since the one that is started may call others."""
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink():
            _mend(path)
    return folder


def _mend(path: Path) -> None:
    with path.open("rb") as stream:
        first_line = stream.readline(HEAD_BYTES)
    if not (first_line.endswith(b"\r\n") or first_line.startswith(codecs.BOM_UTF8)):
        return
    script = recognize(path.name, first_line, wine32=False)
    if not script or script.is_windows or not script.interpreter:
        return
    is_shell = script.interpreter[0] in SHELLS
    if is_shell or first_line.removeprefix(codecs.BOM_UTF8).startswith(b"#!"):
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        # Other interpreters read the rest as it is.
        path.write_bytes(content.replace(b"\r\n", b"\n", -1 if is_shell else 1))
