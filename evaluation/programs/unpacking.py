"""Writes uploaded files to a folder. No name or link can lead out of it."""

import os
import posixpath
import shutil
import stat
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from evaluation.findings import Findings, Problem, Refusal, quoted
from evaluation.formats.files import Source, open_files
from evaluation.formats.zips import ZIP_ERRORS, open_zip
from evaluation.limits import MEGABYTE, Limits
from evaluation.sandbox.folders import share
from evaluation.sandbox.types import SandboxFault
from evaluation.stopping import raise_if_stopped

LONGEST_NAME = 255
LONGEST_PATH = 1000
MOST_FOLDERS_DEEP = 50


class DiskFull(SandboxFault):
    """The worker has no room for an upload's files."""


@dataclass(frozen=True)
class Member:
    """A file that is read as a stream, since a model may be as large as the limit on uploads."""

    name: str
    open: Callable[[], IO[bytes]]
    is_link: bool = False
    size: int = 0

    def chunks(self, size: int = MEGABYTE) -> Iterator[bytes]:
        try:
            with self.open() as stream:
                while chunk := stream.read(size):
                    raise_if_stopped()
                    yield chunk
        except ZIP_ERRORS as error:
            raise Refusal([Problem(self.name, "", f"cannot be unpacked ({error}); zip the files again")]) from error

    def head(self, size: int) -> bytes:
        return next(self.chunks(size), b"")


@contextmanager
def open_members(source: Source, limits: Limits, *, unwrap: bool = True) -> Iterator[dict[str, Member]]:
    """One file, or a zip's files by their path, which `unwrap` takes below any wrapping folders. Raises Refusal."""
    findings = Findings()
    with open_files([source], (), limits, findings, zips_only=True) as files:
        # Without clutter, and without names that hold control characters, such as macOS's "Icon\r".
        tidy = {file.name for file in files}
    if not source.name.lower().endswith(".zip"):
        [name] = safe_paths(tidy, findings).values()
        yield {name: Member(name, lambda: source.path.open("rb"), size=source.path.stat().st_size)}
        return
    with source.path.open("rb") as stream, open_zip(source.name, stream, limits, findings) as archive:
        entries = {entry.filename.replace("\\", "/"): entry for entry in archive.infolist()}
        if not (names := [name for name in entries if name in tidy]):
            findings.refuse(source.name, "", "holds only files with control characters in their names; rename them")
        paths = safe_paths(names, findings, unwrap=unwrap)
        members = {}
        for name, path in paths.items():
            entry = entries[name]
            is_link = stat.S_ISLNK(entry.external_attr >> 16)
            members[path] = Member(path, partial(archive.open, entry), is_link, entry.file_size)
        for link in (member for member in members.values() if member.is_link):
            if _link_target(link).startswith(("/", "../")) or _link_target(link) == "..":
                findings.problem(link.name, "", "is a link that leads out of the zip; put the file itself in its place")
        findings.refuse_if_any()
        yield members


def safe_paths(names: Collection[str], findings: Findings, *, unwrap: bool = True) -> dict[str, str]:
    """For names from `open_files`, each one's path within the folder to unpack to. Raises Refusal."""
    paths = {name: PurePosixPath(name) for name in names}
    for name, path in paths.items():
        if path.is_absolute() or ".." in path.parts or not path.parts:
            findings.problem("", quoted(name), "leads out of its folder; zip the files again with relative paths")
        elif _is_too_long(path):
            findings.problem("", quoted(name), "has too long a name or path; shorten it")
    findings.refuse_if_any()
    parents = {path.parent for path in paths.values()}
    folders = {folder for parent in parents for folder in (parent, *parent.parents)}
    seen = set()
    for name, path in paths.items():
        if path in folders or path in seen:
            findings.problem("", quoted(name), "is also the name of another file or folder; rename one of them")
        seen.add(path)
    findings.refuse_if_any()
    wrapping = posixpath.commonpath(list(parents)) if unwrap else ""
    return {name: str(path.relative_to(wrapping)) for name, path in paths.items()}


def unpack(members: Mapping[str, Member], folder: Path) -> Path:
    """Write members from `open_members` to a new folder. Raises DiskFull."""
    folder.mkdir(parents=True, exist_ok=True)
    needed, free = sum(member.size for member in members.values()), shutil.disk_usage(folder).free
    if needed > free:
        raise DiskFull(
            f"An upload unpacks to {needed // MEGABYTE:,} MB, and the disk has {free // MEGABYTE:,} MB free."
        )
    for path, member in members.items():
        file = _with_folders(folder / path)
        if not member.is_link:
            with file.open("xb") as stream:
                stream.writelines(member.chunks())
    # Last, so that nothing is written through one. Each target is spelled anew: up to the top, then down.
    for path, member in members.items():
        if member.is_link:
            (folder / path).symlink_to(os.path.relpath(folder / _link_target(member), (folder / path).parent))
    return share(folder)


def write_files(files: Mapping[str, bytes], folder: Path) -> Path:
    """Write files, named as `safe_paths` gives them, to a new folder."""
    for path, content in files.items():
        _with_folders(folder / path).write_bytes(content)
    return share(folder)


def _with_folders(file: Path) -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def _link_target(link: Member) -> str:
    target = link.head(LONGEST_PATH).decode(errors="ignore").replace("\0", "")
    return posixpath.normpath(posixpath.join(posixpath.dirname(link.name), target))


def _is_too_long(path: PurePosixPath) -> bool:
    longest = max(len(part.encode()) for part in path.parts)
    return longest > LONGEST_NAME or len(bytes(path)) > LONGEST_PATH or len(path.parts) > MOST_FOLDERS_DEEP
