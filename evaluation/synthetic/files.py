"""The bytes of generated files."""

import io
from collections.abc import Iterable

import msgspec
from PIL.Image import Image

# Contents by file name.
Files = dict[str, bytes]


def json_file(entries: Iterable[object]) -> bytes:
    """A list with one entry on each line."""
    lines = (msgspec.json.format(msgspec.json.encode(entry), indent=0) for entry in entries)
    return b"[\n" + b",\n".join(lines) + b"\n]\n"


def json_id(name: str) -> int | str:
    """Real truth files have numbers as ids, where submissions may have text."""
    return int(name) if name.isdecimal() and name == str(int(name)) else name


def image_file(image: Image, suffix: str) -> bytes:
    saved = io.BytesIO()
    if suffix == "jpg":
        image.convert("RGB").save(saved, "JPEG", quality=80)
    else:
        image.save(saved, suffix, compress_level=1)
    return saved.getvalue()
