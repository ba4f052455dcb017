"""Opens zips from strangers: no size that one declares is trusted, and nothing is written to disk."""

import zlib
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO, cast
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from evaluation.findings import Findings, Problem, Refusal
from evaluation.formats.file_kinds import is_clutter, tidy_name
from evaluation.formats.unpacked_size import PackedFile, UnpackedSize, check_entries
from evaluation.limits import MEGABYTE, Limits

ENTRY_SIGNATURE = b"PK\x01\x02"
ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError)
ENCRYPTED_FLAG = 0x1
MOST_DIRECTORY_BYTES = 256 * MEGABYTE


def read_members(name: str, stream: BinaryIO, unpacked: UnpackedSize, findings: Findings) -> list[PackedFile]:
    """The zip's files, without clutter. Adds them to `unpacked`. Raises Refusal."""
    archive = open_zip(name, stream, unpacked.limits, findings)
    members = []
    for entry in archive.infolist():
        inner = tidy_name(entry.filename)
        if not inner.endswith("/") and not is_clutter(inner):
            members.append(PackedFile(inner, entry.file_size, partial(read_member, archive, entry, inner)))
    unpacked.add(sum(member.size for member in members), files=len(members))
    return members


def open_zip(name: str, stream: BinaryIO, limits: Limits, findings: Findings) -> ZipFile:
    watched = _WatchedStream(name, stream, limits)
    archive = read_directory(name, cast(BinaryIO, watched), findings)
    watched.limits = None
    return archive


class _WatchedStream:
    """ZipFile reads the whole list of entries and builds an object for each. This checks the list on its way there."""

    def __init__(self, name: str, stream: BinaryIO, limits: Limits | None) -> None:
        self._name, self._stream, self.limits = name, stream, limits
        self.seek, self.tell, self.seekable = stream.seek, stream.tell, stream.seekable

    def read(self, size: int = -1) -> bytes:
        if self.limits and size > MOST_DIRECTORY_BYTES:
            raise BadZipFile(f"its list of files takes {size // MEGABYTE:,} MB")
        data = self._stream.read(size)
        if self.limits:
            check_entries(self._name, data.count(ENTRY_SIGNATURE), self.limits)
        return data


def read_directory(name: str, stream: BinaryIO, findings: Findings) -> ZipFile:
    """Reads only the end of the zip, and so sets no bound on the number of its files."""
    try:
        archive = _with_readable_names(stream)
    except ZIP_ERRORS as error:
        findings.refuse(name, "", f"cannot be opened as a zip ({error}); the upload may have been cut off")
    if any(member.flag_bits & ENCRYPTED_FLAG for member in archive.infolist()):
        findings.refuse(name, "", "is encrypted; zip the files again without a password")
    # Python inflates bzip2 and LZMA members with no bound on memory.
    if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in archive.infolist()):
        message = "uses an uncommon compression, such as bzip2, LZMA or Deflate64; zip the files again with Deflate"
        findings.refuse(name, "", message)
    return archive


def read_member(archive: ZipFile, member: ZipInfo, name: str) -> bytes:
    try:
        with archive.open(member) as stream:
            # A bare `read()` would inflate up to 2 GB before it noticed that the declared size is false.
            return stream.read(member.file_size + 1)
    except ZIP_ERRORS as error:
        raise Refusal([Problem(name, "", f"cannot be unpacked ({error}); zip the files again")]) from error


def zip_files(files: Iterable[tuple[str, Path]], target: IO[bytes] | Path) -> None:
    with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        for name, path in files:
            archive.write(path, name)


def _with_readable_names(stream: BinaryIO) -> ZipFile:
    """macOS writes UTF-8 names without the flag that says so."""
    try:
        return ZipFile(stream, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return ZipFile(stream)
