"""Read-only environments, by name: the operator's folders, and those that the caller adds for a while."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import cast

from evaluation.findings import quoted
from evaluation.sandbox.types import Command, Container, SandboxFault

PACKAGES = "/runtime"
# An image, or a folder of Python packages for the system's Python.
AddedRuntime = Container | Path
_added: ContextVar[Mapping[str, AddedRuntime]] = ContextVar("added")


@contextmanager
def adding(name: str, runtime: AddedRuntime) -> Iterator[None]:
    """Within the block, and in processes forked there, the name stands for this runtime. No other thread knows it."""
    token = _added.set({**_added.get({}), name: runtime})
    try:
        yield
    finally:
        _added.reset(token)


def added_runtime(name: str) -> AddedRuntime | None:
    return _added.get({}).get(name)


def runtime_identity(name: str) -> str:
    """Unlike the name, it differs between any two runtimes of this host."""
    added = added_runtime(name)
    return str(added.root if isinstance(added, Container) else added or runtime_folders(name))


def with_added_runtime(command: Command) -> Command:
    """The same command, with no runtime named but one of the operator's."""
    added = added_runtime(command.runtime)
    if command.container or isinstance(added, Container):
        return replace(command, runtime="", container=command.container or cast(Container, added))
    if added:
        return with_packages(replace(command, runtime=""), added, PACKAGES)
    return command


def with_packages(command: Command, folder: Path, place: str) -> Command:
    """The folder of Python packages is searched after any that the command has already."""
    return replace(
        command,
        inputs={**command.inputs, place: folder},
        environment=merged({"PYTHONPATH": place}, command.environment),
        program_folders=[*command.program_folders, f"{place}/bin"],
    )


def merged(of_runtime: Mapping[str, str], of_command: Mapping[str, str]) -> dict[str, str]:
    """The command's variables win. Its search paths are followed by the runtime's."""
    paths = {"PYTHONPATH", "LD_LIBRARY_PATH"} & of_runtime.keys() & of_command.keys()
    return {**of_runtime, **of_command, **{name: f"{of_command[name]}:{of_runtime[name]}" for name in paths}}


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
    if not name or added_runtime(name):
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
