"""What the fuzzer tries, and how an input becomes a file."""

import io
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from openpyxl import Workbook

from evaluation.formats.files import Source
from tests.evaluation.scenes import zipped


class Case(NamedTuple):
    """`run` gets changed copies of `seed`, and may raise nothing but Refusal."""

    reader: str
    seed: bytes
    run: Callable[[bytes], object]


@cache
def empty_workbook() -> dict[str, bytes]:
    saved = io.BytesIO()
    Workbook().save(saved)
    with ZipFile(saved) as archive:
        return {name: archive.read(name) for name in archive.namelist() if "theme" not in name}


def workbook_around(sheet: bytes) -> bytes:
    """A checksum would stop every change to a whole workbook, so only its sheet is fuzzed."""
    return zipped(empty_workbook() | {"xl/worksheets/sheet1.xml": sheet})


def written(name: str, content: bytes, folder: Path) -> Source:
    path = folder / name.replace("/", "-")
    path.write_bytes(workbook_around(content) if name.endswith(".xlsx") else content)
    is_utf8 = content.decode(errors="ignore").encode() == content
    return Source(name, path, "" if is_utf8 else "gbk")
