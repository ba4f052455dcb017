"""Builds the C programs in `sources/`. Each is built once for a test process."""

import io
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

SOURCES = Path(__file__).parent / "sources"
COMPILERS = {"linux": "gcc", "windows": "x86_64-w64-mingw32-gcc", "windows32": "i686-w64-mingw32-gcc"}


@cache
def built(name, system="linux", *options):
    """The executable's bytes. `classify` answers with each image's last three bytes, in CVSI's convention."""
    with TemporaryDirectory() as folder:
        executable = Path(folder) / "built.exe"
        source = SOURCES / f"{name}.c"
        subprocess.run([COMPILERS[system], "-pthread", "-s", source, *options, "-o", executable], check=True)
        return executable.read_bytes()


def zipped(files):
    """A zip's bytes, from {name or ZipInfo: text or bytes}."""
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()
