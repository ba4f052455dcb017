"""The read-only environments that the operator offers, such as a venv or a conda prefix."""

import os
from pathlib import Path

from evaluation.findings import quoted
from evaluation.sandbox.types import SandboxFault


def runtimes() -> dict[str, Path]:
    """RUBRIC_RUNTIMES, which has the form `name=/path,name=/path`."""
    named = {}
    for entry in filter(str.strip, os.environ.get("RUBRIC_RUNTIMES", "").split(",")):
        name, _, path = map(str.strip, entry.partition("="))
        if not name or not Path(path).is_absolute():
            raise SandboxFault(f"RUBRIC_RUNTIMES holds {quoted(entry)}; expected name=/absolute/path.")
        named[name] = Path(os.path.normpath(path))
    return named


def runtime_folders(name: str) -> list[Path]:
    """The runtime's own folder, and then those of the Python that a venv was made from."""
    if not name:
        return []
    offered = runtimes()
    if name not in offered:
        raise SandboxFault(f"RUBRIC_RUNTIMES has no runtime {quoted(name)}; it has: {', '.join(offered) or 'none'}.")
    prefix = offered[name]
    if not prefix.is_dir():
        raise SandboxFault(f"The runtime {quoted(name)} is at {prefix}, which is not a folder.")
    return [prefix, *_base_python_folders(prefix)]


def _base_python_folders(prefix: Path) -> list[Path]:
    settings = prefix / "pyvenv.cfg"
    if not settings.is_file():
        return []
    pairs = (line.partition("=") for line in settings.read_text().splitlines())
    homes = [Path(value.strip()) for key, _, value in pairs if key.strip() == "home"]
    homes += [(home / "python3").resolve().parent for home in homes]
    folders = [folder for home in homes for folder in (home, home.parent / "lib", home.parent / "lib64")]
    return [folder for folder in dict.fromkeys(folders) if folder.is_dir()]
