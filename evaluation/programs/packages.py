"""Installs wheels from the operator's index into a folder, which a run then has on its PYTHONPATH.

No package's code runs here. uv has the network and the index's credentials, and only ever starts Rubric's own Python.
The runtime's Python has neither.
"""

import hashlib
import os
import platform
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import tomli_w
from msgspec import structs
from uv import find_uv_bin

from evaluation.findings import printable, refuse
from evaluation.limits import MEGABYTE
from evaluation.programs.executables import Executable, Workspace
from evaluation.programs.package_indexes import IndexFault, check_indexes, package_indexes, without_secrets
from evaluation.programs.requirements import REQUIREMENTS
from evaluation.programs.scripts import PACKAGES, Script
from evaluation.programs.unpacking import write_files
from evaluation.sandbox.folder_cache import FolderCache
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.running import run
from evaluation.sandbox.runtimes import PACKAGES as RUNTIME_PACKAGES
from evaluation.sandbox.runtimes import runtime_identity
from evaluation.sandbox.types import Caps, Cause, Command

WORK, SETTINGS, UV = "/work", "/settings", "/uv"
OWN_PYTHON = Path(sys.base_prefix, "bin", f"python3.{sys.version_info.minor}")
# With -I and -S, Python reads no .pth file and imports nothing from PYTHONPATH.
BARE_PYTHON = ("python3", "-I", "-S")
DESCRIBE_PYTHON = "import platform; print('Python', platform.python_version(), 'glibc', platform.libc_ver()[1])"
# The minor versions of glibc for which uv can choose wheels.
GLIBC_VERSIONS = (17, 28, *range(31, 41))
# Python reads no .pth files in a folder that is only on PYTHONPATH, and some packages need theirs.
# It imports one such module alone, so this serves both a script's packages and its runtime's.
SITE_CUSTOMIZE = f"import site\n\nsite.addsitedir({PACKAGES!r})\nsite.addsitedir({RUNTIME_PACKAGES!r})\n"
MOST_FILES = 500_000
SPARE_MEGABYTES = 4096
SHOWN_CHARACTERS = 1500
SMALLER = "list fewer or smaller packages, or upload a container image"


@contextmanager
def installed_for(
    executables: Iterable[Executable], requirements: Sequence[str], workspace: Workspace
) -> Iterator[None]:
    """Gives the scripts their packages, which stay in the cache meanwhile. Raises Refusal or SandboxFault."""
    if not requirements:
        yield
        return
    runtime = workspace.runtime
    identity = repr((requirements, _describe_python(runtime), runtime_identity(runtime), package_indexes()))
    key = "packages-" + hashlib.sha256(identity.encode()).hexdigest()
    install = partial(install_packages, requirements, runtime=runtime)
    with FolderCache.of_host(workspace.cache).opened(key, install) as folder:
        for executable in executables:
            if isinstance(executable, Script):
                executable.packages = folder
        yield


def install_packages(requirements: Sequence[str], target: Path, runtime: str = "") -> int:
    """Make the folder `target` from what `read_requirements` gave, and return its size in MB.

    Raises Refusal, IndexFault or SandboxFault.
    """
    version, system = _describe_python(runtime)
    caps = install_caps()
    # The sandbox measures a whole disk's growth, others' files included. The folder itself is measured afterwards.
    loose = structs.replace(caps, disk_megabytes=caps.disk_megabytes + SPARE_MEGABYTES)
    with staging_folder(target.parent) as staging:
        work = staging / "work"
        cause = run(_uv_command(requirements, version, system, work), loose, staging / "none").cause
        if cause is Cause.CRASHED:
            check_indexes()
            said = _error_in((work / "log").read_text(errors="replace"))
            refuse(REQUIREMENTS, "", f"cannot be installed for Python {version} on Linux. {said}")
        if cause is Cause.TIME:
            refuse(REQUIREMENTS, "", f"was not installed within {caps.seconds:,.0f} s; {SMALLER}")
        _checked_megabytes(work, caps)
        if cause is not Cause.NO_OUTPUT:
            refuse(REQUIREMENTS, "", f"was not installed: the worker ran short ({cause}); send it again")
        packages = work / "packages"
        _adapt(packages)
        # Or each run would compile all that it imports, on the clock. What is left uncompiled still works.
        arguments = [*BARE_PYTHON, "-m", "compileall", "-qqf", "-j2", "--invalidation-mode=unchecked-hash", PACKAGES]
        run(Command(arguments=arguments, kept={PACKAGES: packages}, runtime=runtime), loose, staging / "none")
        megabytes = _checked_megabytes(packages, caps)
        packages.rename(target)
    return megabytes


def install_caps() -> Caps:
    return Caps(
        seconds=int(os.environ.get("RUBRIC_PACKAGE_SECONDS") or 900),
        disk_megabytes=int(os.environ.get("RUBRIC_PACKAGE_MEGABYTES") or 16_384),
        disk_files=MOST_FILES,
    )


def _describe_python(runtime: str) -> tuple[str, str]:
    """Its version, and its platform as uv names it."""
    with staging_folder() as folder:
        command = Command(arguments=[*BARE_PYTHON, "-c", DESCRIBE_PYTHON], runtime=runtime)
        result = run(command, Caps(seconds=60), folder)
    found = re.search(r"Python (3\.\d+\.\d+)\S* glibc (?:2\.(\d+))?", result.log)
    if not found:
        refuse(REQUIREMENTS, "", "needs python3, which is not installed; choose a runtime that has it")
    glibc = max((minor for minor in GLIBC_VERSIONS if minor <= int(found[2] or 0)), default=None)
    return found[1], platform.machine() + (f"-manylinux_2_{glibc}" if glibc else "-unknown-linux-musl")


def _uv_command(requirements: Sequence[str], version: str, system: str, work: Path) -> Command:
    """It writes `packages` and `log` in the new folder `work`."""
    if not package_indexes():
        raise IndexFault("This worker has no package index. The site's operator names one in RUBRIC_PACKAGE_INDEX.")
    *others, last = package_indexes()
    # In a file, since any user of the host can read a process's arguments.
    indexes = {"index": [*({"url": url} for url in others), {"url": last, "default": True}]}
    files = {REQUIREMENTS: "\n".join(requirements).encode(), "uv.toml": tomli_w.dumps(indexes).encode()}
    settings = write_files(files, work.with_suffix(".settings"))
    work.mkdir()
    work.chmod(0o777)
    uv = Path(find_uv_bin())
    arguments = [
        *(f"{UV}/{uv.name}", "pip", "install", "--no-progress", "--color=never", f"--config-file={SETTINGS}/uv.toml"),
        *("--only-binary=:all:", "--system-certs", f"--python={OWN_PYTHON}", "--no-python-downloads"),
        # Otherwise an index that has some version of a package hides the versions in the next.
        "--index-strategy=unsafe-first-match",
        *(f"--cache-dir={WORK}/cache", "--link-mode=hardlink", f"--target={WORK}/packages"),
        *(f"--requirements={SETTINGS}/{REQUIREMENTS}", f"--python-version={version}", f"--python-platform={system}"),
    ]
    own_python = {} if sys.base_prefix == "/usr" else {sys.base_prefix: Path(sys.base_prefix)}
    return Command(
        # Its messages may hold credentials, so they stay out of the sandbox's log.
        arguments=["sh", "-c", f'exec "$@" > {WORK}/log 2>&1', "sh", *arguments],
        inputs={SETTINGS: settings, UV: uv.parent, **own_python},
        kept={WORK: work},
        environment={"UV_NO_WRAP": "1"},
        has_network=True,
    )


def _checked_megabytes(folder: Path, caps: Caps) -> int:
    # By inode, since uv links each file from its cache.
    sizes = {
        status.st_ino: max(status.st_size, status.st_blocks * 512) for status in map(Path.lstat, folder.rglob("*"))
    }
    megabytes = sum(sizes.values()) // MEGABYTE + 1
    if megabytes > caps.disk_megabytes or len(sizes) > MOST_FILES:
        refuse(REQUIREMENTS, "", f"needs over {caps.disk_megabytes:,} MB or {MOST_FILES:,} files; {SMALLER}")
    return megabytes


def _error_in(log: str) -> str:
    """As sentences on one line."""
    sentences = re.sub(r"\.?\n\s*(cause|hint): ", ". ", without_secrets(log.partition("error:")[2] or log))
    said = printable(" ".join(sentences.split())[:SHOWN_CHARACTERS].rstrip("."))
    local = re.search(r"no version of \S+==[\w.]+(\+\w+)", said)
    return f"{said}. Try the version without its `{local[1]}`" if local else said


def _adapt(packages: Path) -> None:
    """Make the folder work from PYTHONPATH, with any Python."""
    packages.mkdir(exist_ok=True)
    if not (start := packages / "sitecustomize.py").exists():
        start.write_text(SITE_CUSTOMIZE)
        start.chmod(0o644)
    first_line = b"#!" + bytes(OWN_PYTHON)
    for script in packages.glob("bin/*"):
        if script.is_file() and script.stat().st_size < MEGABYTE and script.read_bytes().startswith(first_line):
            script.write_bytes(script.read_bytes().replace(first_line, b"#!/usr/bin/env python3", 1))
