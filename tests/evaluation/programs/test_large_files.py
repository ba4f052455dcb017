"""A program may be far larger than memory."""

import io
import shutil
import struct
import tracemalloc

import pytest

from evaluation.findings import Findings, Refusal
from evaluation.formats.zips import open_zip
from evaluation.limits import MEGABYTE, Limits
from evaluation.programs.scripts import fix_line_ends
from evaluation.programs.unpacking import DiskFull, Member, unpack
from tests.evaluation.programs.building import zipped


class CountingStream(io.BytesIO):
    bytes_read = 0

    def read(self, size=-1):
        data = super().read(size)
        self.bytes_read += len(data)
        return data


def test_opening_a_zip_reads_only_its_list_of_files():
    # The model looks like a million entries.
    stream = CountingStream(zipped({"model.bin": b"PK\x01\x02" * MEGABYTE}))
    archive = open_zip("model.zip", stream, Limits(), Findings())
    assert stream.bytes_read < 1000
    assert len(archive.read("model.bin")) == 4 * MEGABYTE


def test_a_list_of_files_that_claims_a_gigabyte_is_not_read(tmp_path):
    with (tmp_path / "model.zip").open("w+b") as stream:
        stream.seek(1024 * MEGABYTE)
        stream.write(struct.pack("<4s4H2LH", b"PK\x05\x06", 0, 0, 1, 1, 1024 * MEGABYTE, 0, 0))
        with pytest.raises(Refusal, match="its list of files takes 1,024 MB"):
            open_zip("model.zip", stream, Limits(), Findings())


@pytest.mark.parametrize(("interpreter", "line"), [(b"sh", b"x\n"), (b"python3", b"x\r\n")])
def test_a_long_script_is_converted_piece_by_piece(tmp_path, interpreter, line):
    # Lines of three bytes put a CR and its LF on either side of a piece's end.
    lines = 4 * MEGABYTE
    (tmp_path / "run").write_bytes(b"\xef\xbb\xbf#!/bin/" + interpreter + b"\r\n" + b"x\r\n" * lines)
    tracemalloc.start()
    fix_line_ends(tmp_path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 6 * MEGABYTE
    assert (tmp_path / "run").read_bytes() == b"#!/bin/" + interpreter + b"\n" + line * lines


def test_nothing_is_unpacked_of_a_program_that_would_fill_the_disk(tmp_path):
    model = Member("model.bin", io.BytesIO, size=shutil.disk_usage(tmp_path).total + 1)
    with pytest.raises(DiskFull, match="An upload unpacks to"):
        unpack({model.name: model}, tmp_path)
    assert list(tmp_path.iterdir()) == []
