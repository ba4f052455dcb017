import struct
from contextlib import suppress

EXIF = b"Exif\0\0"
ORIENTATION = 274


def orientation_alone(exif: bytes) -> bytes:
    """Browsers and some libraries rotate the picture by this tag, so it is kept. Empty if there is no rotation."""
    from PIL import Image

    found, kept = Image.Exif(), Image.Exif()
    with suppress(SyntaxError, struct.error):
        found.load(exif)
        if found.get(ORIENTATION) in range(2, 9):
            kept[ORIENTATION] = found[ORIENTATION]
            return kept.tobytes().removeprefix(EXIF)
    return b""
