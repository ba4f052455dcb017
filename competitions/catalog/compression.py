"""Zstandard, for what gains by it. A location's suffix says whether its content is compressed."""

import io
import shutil
from typing import IO, Any, cast

from django.core.files import File
from zstandard import ZstdCompressor, ZstdDecompressor

from evaluation.limits import MEGABYTE

SUFFIX = ".zst"
# A smaller file takes one block of a disk either way.
LEAST_BYTES = 4096
# A larger one is a program's models. They gain little, and each run would first have to copy them out.
MOST_BYTES = 1024 * MEGABYTE
SAMPLES = 8
SAMPLE_BYTES = 32 * 1024
LEAST_SAVING = 0.1
# Whoever uploads is waiting. On results files, the default level takes twice as long for the same size.
LEVEL = 2
THREADS = 2


def is_compressed(location: str) -> bool:
    return location.endswith(SUFFIX)


def is_compressible(file: "File[Any]") -> bool:
    """Judged by pieces from all over it, so that what is compressed already costs no time."""
    if not LEAST_BYTES < file.size <= MOST_BYTES:
        return False
    sample = io.BytesIO()
    for start in range(0, file.size, max(file.size // SAMPLES, SAMPLE_BYTES)):
        file.seek(start)
        sample.write(file.read(SAMPLE_BYTES))
    return len(ZstdCompressor().compress(sample.getvalue())) < (1 - LEAST_SAVING) * sample.tell()


def compress(file: "File[Any]", target: IO[bytes]) -> None:
    file.seek(0)
    compressor = ZstdCompressor(level=LEVEL, write_checksum=True, threads=THREADS)
    with compressor.stream_writer(target, file.size, closefd=False) as writer:
        shutil.copyfileobj(file, writer, MEGABYTE)


def decompressing(stream: IO[bytes], start: int = 0) -> IO[bytes]:
    """The content from this byte on. Closing it closes the stream. Reading raises ZstdError if it is damaged."""
    reader = ZstdDecompressor().stream_reader(stream, closefd=True)
    reader.seek(start)
    # Django replaces the `close` of a file that it serves, which zstandard's own reader does not allow.
    return io.BufferedReader(cast("io.RawIOBase", reader))
