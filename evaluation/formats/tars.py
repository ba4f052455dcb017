"""Reads tars and single compressed files from strangers, in one pass. No name in one becomes a path."""

import lzma
import os
import tarfile
import weakref
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from importlib import import_module
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import IO, BinaryIO, cast

from zstandard import ZstdCompressor, decompress

from evaluation.findings import Problem, Refusal, printable, quoted, refuse
from evaluation.formats import file_kinds
from evaluation.formats.unpacked_size import PackedFile, UnpackedSize, check_entries
from evaluation.limits import MEGABYTE

ERRORS = (tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, OSError, ValueError, IndexError, RecursionError)
# What stands before a file's content. More than usual counts as unpacked size, and more than the most is refused.
USUAL_HEADER_BYTES = 4096
MOST_HEADER_BYTES = 2**16
MOST_PADDING_BYTES = 4 * MEGABYTE
BLOCK_BYTES = 512
MOST_BYTES_IN_MEMORY = 4 * MEGABYTE


class Spool:
    """Keeps unpacked files, compressed and mostly on disk, since they are read later and in another order."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(MOST_BYTES_IN_MEMORY)  # noqa: SIM115 (closed with this object)
        weakref.finalize(self, self._file.close)
        self._compressor = ZstdCompressor(level=1)
        self._lock = Lock()

    def keep(self, name: str, chunks: Iterable[bytes]) -> PackedFile:
        size, places = 0, []
        for chunk in chunks:
            size += len(chunk)
            try:
                places.append((self._file.seek(0, os.SEEK_END), self._file.write(self._compressor.compress(chunk))))
                self._file.flush()
            except OSError as error:
                # As an OSError, a full disk would be taken for a damaged archive.
                raise RuntimeError(f"The temporary folder cannot be written to: {error}") from error
        return PackedFile(name, size, lambda: b"".join(decompress(self._read(*place)) for place in places))

    def _read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


def read_members(name: str, stream: BinaryIO, unpacked: UnpackedSize, spool: Spool) -> list[PackedFile]:
    """A tar's files, or the one file that was compressed. Adds them to `unpacked`. Raises Refusal."""
    try:
        if module := file_kinds.compression(_head(stream)):
            stream = import_module(module).open(stream)
        head = _head(stream)
        # The oldest tars and empty ones have no signature.
        if file_kinds.TAR.match(head) or (file_kinds.TAR_NAME.search(name) and b"\0" in head):
            return list(_tar_members(name, stream, unpacked, spool))
        if not module:
            refuse(name, "", "is named as an archive, but is none; if it was unpacked on the way, rename it")
        inner = file_kinds.ARCHIVE_NAME.sub("", file_kinds.TAR_NAME.sub("", name))
        return [spool.keep(inner, _counted_chunks(stream, unpacked))]
    except ERRORS as error:
        message = f"cannot be unpacked ({printable(str(error)[:200])}); the upload may have been cut off"
        raise Refusal([Problem(name, "", message)]) from error


class _Headers:
    """What `tarfile` reads through. Left alone, it would read a header of any size, and go back for a negative one."""

    def __init__(self, stream: BinaryIO) -> None:
        self.bytes_read = 0
        self.last_block = b""
        self.tell = stream.tell
        self._stream = stream

    def read(self, size: int) -> bytes:
        self.bytes_read += size
        if size < 0 or self.bytes_read > MOST_HEADER_BYTES:
            raise tarfile.ReadError(f"a header is damaged, or over the limit of {MOST_HEADER_BYTES:,} bytes")
        self.last_block = self._stream.read(size)
        return self.last_block

    def seek(self, position: int) -> None:
        self.read(position - self.tell())


def _tar_members(name: str, stream: BinaryIO, unpacked: UnpackedSize, spool: Spool) -> Iterator[PackedFile]:
    headers = _Headers(stream)
    archive = tarfile.TarFile(fileobj=cast("IO[bytes]", headers), encoding="utf-8")
    for count, entry in enumerate(archive, 1):
        check_entries(name, count, unpacked.limits)
        if entry.size < 0:
            raise tarfile.ReadError("a file has a negative size")
        if entry.sparse is not None:
            refuse(name, "", f"holds {quoted(entry.name)} as a sparse file; pack it again without --sparse")
        inner, size = file_kinds.tidy_name(entry.name).removeprefix("./"), entry.size if entry.isfile() else 0
        is_listed = not (entry.isdir() or file_kinds.is_clutter(inner))
        unpacked.add(size + max(headers.bytes_read - USUAL_HEADER_BYTES, 0), files=is_listed)
        member = spool.keep(inner, _chunks(stream, size))
        if is_listed:
            advice = f"holds {quoted(inner)} as a link or a device; pack the file itself in its place"
            yield member if entry.isfile() else member._replace(read=partial(refuse, name, "", advice))
        headers.bytes_read = 0
        # Else every later entry would keep a copy of all global headers so far.
        cast("dict[str, str]", archive.pax_headers).clear()
    # `tarfile` takes a damaged or missing header for the end. A checksum is verified only once all is read.
    padding = headers.last_block + stream.read(MOST_PADDING_BYTES)
    if len(padding) < BLOCK_BYTES or padding.strip(b"\0") or stream.read(1):
        raise tarfile.ReadError("it does not end as a tar does")


def _chunks(stream: BinaryIO, size: int) -> Iterator[bytes]:
    while size:
        if not (chunk := stream.read(min(size, MEGABYTE))):
            raise EOFError("it ends inside a file")
        size -= len(chunk)
        yield chunk


def _counted_chunks(stream: BinaryIO, unpacked: UnpackedSize) -> Iterator[bytes]:
    while chunk := stream.read(MEGABYTE):
        unpacked.add(len(chunk))
        yield chunk


def _head(stream: BinaryIO) -> bytes:
    head = stream.read(file_kinds.HEAD_BYTES)
    stream.seek(0)
    return head
