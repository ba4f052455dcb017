"""Reads a `requirements.txt`. Only names, versions, extras, markers and hashes get through to the installer."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping

from packaging.requirements import InvalidRequirement, Requirement

from evaluation.findings import Findings, quoted, refuse
from evaluation.formats.text import WINDOWS_1252, decode
from evaluation.programs.executables import Executable
from evaluation.programs.package_indexes import package_indexes
from evaluation.programs.scripts import Script
from evaluation.programs.unpacking import Member

REQUIREMENTS = "requirements.txt"
MOST_BYTES = 2**20
LONGEST_REQUIREMENT = 500
COMMENT = re.compile(r"(^|\s)#.*")
HASH = re.compile(r"\s--hash[= ](sha\d+:[0-9a-fA-F]+)(?!\S)")
OPTION = re.compile(r"(^|\s)-")
# Installers take a name with one of these endings for a file.
LOCATION = re.compile(r"[@/\\:$]|^\.|\.(whl|zip|tar|t?[gxl]z|t?bz2?|lzma|zst)\b", re.IGNORECASE)
# Debian's and Ubuntu's `pip freeze` lists this, and there is no such package.
PHANTOM = re.compile(r"pkg[-_]resources==0\.0\.0")

NO_INDEX = (
    "this site installs no packages. Choose a runtime that has them, zip them with your program, or upload a "
    "container image; then leave this file out"
)
DOCKERFILE = (
    "this site builds no images. Build it yourself and upload the archive that `docker save` writes, "
    "or leave this file out"
)


def check_environment(members: Mapping[str, Member], executables: Iterable[Executable]) -> None:
    """At upload, refuse a script that asks for an environment which it would not get. Raises Refusal.

    A compiled program may come with the files that it was built from, so they are left alone.
    """
    for script in _scripts(executables):
        refuse_dockerfile(members, script)
        file = _find(members, REQUIREMENTS, script)
        if file and not package_indexes() and any(_joined_lines(_text(file))):
            refuse(file.name, "", NO_INDEX)
        if file:
            read_requirements(_text(file), file.name)


def refuse_dockerfile(members: Mapping[str, Member], script: str = "") -> None:
    if file := _find(members, "Dockerfile", script):
        refuse(file.name, "", DOCKERFILE)


def requirements_of(members: Mapping[str, Member], executables: Iterable[Executable]) -> list[str]:
    """What to install. With no index that is nothing, so that a script which was accepted still runs."""
    files = {_find(members, REQUIREMENTS, script) for script in _scripts(executables) if package_indexes()}
    return sorted({line for file in files if file for line in read_requirements(_text(file), file.name)})


def _scripts(executables: Iterable[Executable]) -> list[str]:
    return sorted({executable.path for executable in executables if isinstance(executable, Script)})


def _find(members: Mapping[str, Member], name: str, script: str) -> Member | None:
    """Beside the script, or else at the top of the upload. One in another folder belongs to a bundled library."""
    paths = {path.lower(): path for path in members}
    wanted = (posixpath.join(posixpath.dirname(script), name).lower(), name.lower())
    return next((members[paths[path]] for path in wanted if path in paths), None)


def _text(file: Member) -> str:
    if file.is_link:
        refuse(file.name, "", "is a link; put the file itself in its place")
    data = file.head(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        refuse(file.name, "", "is larger than 1 MB; list only the packages that your program imports")
    # Requirements are ASCII, so the encoding of a comment does not matter.
    return decode(data, file.name, WINDOWS_1252)


def read_requirements(text: str, name: str = "") -> list[str]:
    """Each requirement, spelled anew, in a fixed order. Raises Refusal."""
    findings, requirements = Findings(), set()
    for number, line in _joined_lines(text):
        hashes = "".join(f" --hash={digest}" for digest in sorted(HASH.findall(line)))
        wanted = HASH.sub("", line).strip()
        if problem := _problem(wanted):
            findings.problem(name, f"line {number}", problem)
        elif not PHANTOM.fullmatch(wanted):
            requirements.add(f"{Requirement(wanted)}{hashes}")
    findings.refuse_if_any()
    return sorted(requirements)


def _joined_lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments and empty lines. A backslash at a line's end continues it."""
    parts: list[str] = []
    for number, line in enumerate([*text.splitlines(), ""], 1):
        line = COMMENT.sub("", line).rstrip()
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if joined := " ".join(" ".join(parts).split()):
                yield number - len(parts) + 1, joined
            parts = []


def _problem(line: str) -> str:
    # The rest of such a line may hold its author's password for an index.
    start = quoted(re.sub(r"//.*", "//…", line))
    if OPTION.search(line):
        return f"found an option in {start}; remove it, and list every package by name, to come from this site's index"
    if LOCATION.search(line):
        return (
            f"found a file or an address in {start}; expected a name and a version, as `pip list --format=freeze` "
            "writes them. Zip a package that is on no index with your program"
        )
    try:
        if len(line) <= LONGEST_REQUIREMENT and line.isascii() and line.isprintable() and Requirement(line):
            return ""
    except (InvalidRequirement, RecursionError):
        pass
    return f"found {start}; expected a package's name, perhaps with a version, such as numpy==2.2.1"
