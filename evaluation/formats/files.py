"""Turns bare files, folders and zips into one flat list of files. Nothing is unpacked to disk."""

import lzma
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile, ZipInfo

from evaluation.findings import Findings, Problem, Refusal, counted, first_few
from evaluation.formats.text import decode
from evaluation.limits import MEGABYTE, Limits

CLUTTER = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini"}
ZIP_ERRORS = (BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Source:
    """A file or folder on disk, with the name that its owner knows it by."""

    name: str
    path: Path

    @classmethod
    def at(cls, path: Path | str) -> "Source":
        return cls(Path(path).name, Path(path))


@dataclass(frozen=True)
class InputFile:
    """One file to read. `name` has forward slashes and keeps its folders."""

    name: str
    size: int
    read: Callable[[], bytes]

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    def text(self) -> str:
        return decode(self.read())


@contextmanager
def open_files(
    sources: Sequence[Source], suffixes: Sequence[str], limits: Limits, findings: Findings
) -> Iterator[list[InputFile]]:
    """The files with these suffixes (any, if none are given), sorted by name. There is at least one."""
    with ExitStack() as archives:
        found = [file for source in sources for file in _files_in(source, archives, limits, findings)]
        files = sorted((file for file in found if not _is_clutter(file.name)), key=lambda file: file.name)
        names = ", ".join(source.name for source in sources)
        _check_unpacked_size(names, files, limits, findings)
        wanted = [file for file in files if not suffixes or file.suffix in suffixes]
        skipped = [file.name for file in files if suffixes and file.suffix not in suffixes]
        expected = ", ".join(suffixes) or "any"
        if not wanted:
            findings.refuse(names, "", f"found {first_few(skipped) or 'no file'}; expected a file of type {expected}")
        if skipped:
            findings.warn(f"Skipped {counted(len(skipped), 'file')} not of type {expected}: {first_few(skipped)}.")
        yield wanted


def _files_in(source: Source, archives: ExitStack, limits: Limits, findings: Findings) -> Iterator[InputFile]:
    if source.path.is_dir():
        for path in source.path.rglob("*"):
            if path.is_file():
                yield from _files_in(Source(path.relative_to(source.path).as_posix(), path), archives, limits, findings)
        return
    size = source.path.stat().st_size
    if size > limits.upload_megabytes * MEGABYTE:
        findings.refuse(source.name, "", f"is {size / MEGABYTE:,.0f} MB; the limit is {limits.upload_megabytes:,} MB")
    if not source.name.lower().endswith(".zip"):
        yield InputFile(source.name, size, source.path.read_bytes)
        return
    try:
        archive = archives.enter_context(ZipFile(source.path))
    except ZIP_ERRORS as error:
        findings.refuse(source.name, "", f"cannot be opened as a zip ({error}); the upload may have been cut off")
    for member in archive.infolist():
        name = member.filename.replace("\\", "/")
        if not name.endswith("/"):
            yield InputFile(name, member.file_size, partial(_read_member, archive, member))


def _read_member(archive: ZipFile, member: ZipInfo) -> bytes:
    try:
        return archive.read(member)
    except ZIP_ERRORS as error:
        raise Refusal([Problem(member.filename, "", f"cannot be unpacked ({error}); zip the files again")]) from error


def _is_clutter(name: str) -> bool:
    return any(part in CLUTTER or part.startswith("._") for part in name.lower().split("/"))


def _check_unpacked_size(names: str, files: Sequence[InputFile], limits: Limits, findings: Findings) -> None:
    if len(files) > limits.unpacked_files:
        findings.refuse(names, "", f"holds {len(files):,} files; the limit is {limits.unpacked_files:,}")
    megabytes = sum(file.size for file in files) / MEGABYTE
    if megabytes > limits.unpacked_megabytes:
        findings.refuse(names, "", f"unpacks to {megabytes:,.0f} MB; the limit is {limits.unpacked_megabytes:,} MB")
