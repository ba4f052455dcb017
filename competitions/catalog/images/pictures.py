"""An image's content: in a form that is safe to send to a browser, and as a digest."""

import hashlib
import io
from contextlib import suppress
from typing import NamedTuple

from evaluation.programs.metadata import UnknownImage, without_metadata

SENT_AS_THEY_ARE = {
    "JPEG": "image/jpeg",
    "MPO": "image/jpeg",
    "PNG": "image/png",
    "GIF": "image/gif",
    "WEBP": "image/webp",
}
# Pillow knows more formats, and hands some of them to other programs.
OPENED = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "JPEG2000", "PPM")
PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B")
DIGEST_BYTES = 8
ROWS_AT_ONCE = 512


class Picture(NamedTuple):
    content: bytes
    media_type: str


class Decoded(NamedTuple):
    digest: bytes
    is_damaged: bool


def for_browsers(content: bytes) -> Picture | None:
    """The type comes from the content, whatever the file's name says."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(content), formats=OPENED) as image:
            if image.format in SENT_AS_THEY_ARE:
                return Picture(without_metadata(content), SENT_AS_THEY_ARE[image.format])
            converted = io.BytesIO()
            (image if image.mode in PNG_MODES else image.convert("RGB")).save(converted, "PNG", compress_level=1)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return Picture(without_metadata(converted.getvalue()), "image/png")


def digest_of(content: bytes) -> bytes:
    """Of the pixels, so it holds whatever the file's metadata, and in any format that loses nothing."""
    return decode(content).digest


def decode(content: bytes) -> Decoded:
    from PIL import Image

    try:
        with Image.open(io.BytesIO(content), formats=OPENED) as image:
            image.load()
            (width, height), mode = image.size, "F" if image.mode.startswith(("I", "F")) else "RGBA"
            digest = hashlib.sha256(f"{width} {height}".encode())
            for top in range(0, height, ROWS_AT_ONCE):
                digest.update(image.crop((0, top, width, min(top + ROWS_AT_ONCE, height))).convert(mode).tobytes())
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        # A program's own decoder may still read it.
        with suppress(UnknownImage):
            content = without_metadata(content)
        is_too_large = isinstance(error, Image.DecompressionBombError)
        return Decoded(hashlib.sha256(content).digest()[:DIGEST_BYTES], is_damaged=not is_too_large)
    return Decoded(digest.digest()[:DIGEST_BYTES], is_damaged=False)
