"""Takes captions, comments and tags out of an image, since they may hold its label. No pixel is encoded anew."""

import re
import struct
from collections.abc import Iterator
from contextlib import suppress

JPEG_START = b"\xff\xd8"
# Within compressed data, FF is followed by 00 or by a restart marker.
JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
JPEG_END = b"\xff\xd9"
JPEG_NOTES = {*range(0xE0, 0xF0), 0xFE}
# Notes that a decoder needs to get the colours right.
JPEG_COLOURS = (b"JFIF\0", b"ICC_PROFILE\0", b"Adobe")
EXIF = b"Exif\0\0"
ORIENTATION = 274

PNG_START = b"\x89PNG\r\n\x1a\n"
PNG_KEPT = {b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"gAMA", b"cHRM", b"sRGB", b"iCCP", b"sBIT", b"pHYs"}

TIFF_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}
TIFF_TEXT = 2
TIFF_SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4}
TIFF_ENTRY_BYTES = 12
# XMP, IPTC, Photoshop's resources, and the five texts that Windows sets.
TIFF_NOTES = {700, 33723, 34377, *range(40091, 40096)}
# EXIF and GPS, which have directories of their own.
TIFF_BRANCHES = {34665, 34853}


def without_metadata(image: bytes) -> bytes:
    """For JPEG, PNG and TIFF. Any other file, and one that is too damaged to take apart, stays as it is."""
    with suppress(struct.error):
        if image.startswith(JPEG_START):
            return b"".join(_jpeg_parts(image))
        if image.startswith(PNG_START):
            return b"".join(_png_parts(image))
        if image[:4] in TIFF_ORDERS:
            return _blanked_tiff(image)
    return image


def _jpeg_parts(image: bytes) -> Iterator[bytes]:
    position = 0
    while marker := JPEG_MARKER.search(image, position):
        yield image[position : marker.start()]
        if marker[0] == JPEG_END:
            # Cameras put further pictures and notes after the end.
            yield JPEG_END
            return
        position = marker.end() + struct.unpack_from(">H", image, marker.end())[0]
        content = image[marker.end() + 2 : position]
        if marker[0][1] not in JPEG_NOTES or content.startswith(JPEG_COLOURS):
            yield image[marker.start() : position]
        elif content.startswith(EXIF):
            yield _orientation_alone(content)
    yield image[position:]


def _orientation_alone(content: bytes) -> bytes:
    """Some libraries turn the picture by it, so it belongs to the pixels."""
    from PIL import Image

    found, kept = Image.Exif(), Image.Exif()
    with suppress(SyntaxError, struct.error):
        found.load(content)
        if found.get(ORIENTATION) in range(2, 9):
            kept[ORIENTATION] = found[ORIENTATION]
            return b"\xff\xe1" + struct.pack(">H", len(kept.tobytes()) + 2) + kept.tobytes()
    return b""


def _png_parts(image: bytes) -> Iterator[bytes]:
    yield PNG_START
    position, kind = len(PNG_START), b""
    while kind != b"IEND" and position < len(image):
        length, kind = struct.unpack_from(">I4s", image, position)
        end = position + length + 12
        if kind in PNG_KEPT:
            yield image[position:end]
        position = end


def _blanked_tiff(image: bytes) -> bytes:
    """Pixels are found by their offsets in the file, so texts are overwritten where they stand."""
    order = TIFF_ORDERS[image[:4]]
    blanked = bytearray(image)
    directories = [(struct.unpack_from(order + "I", image, 4)[0], False)]
    for directory, is_branch in directories:
        (count,) = struct.unpack_from(order + "H", image, directory)
        end = directory + 2 + count * TIFF_ENTRY_BYTES
        linked = [] if is_branch else [(struct.unpack_from(order + "I", image, end)[0], False)]
        for entry in range(directory + 2, end, TIFF_ENTRY_BYTES):
            tag, kind, values, pointer = struct.unpack_from(order + "HHII", image, entry)
            size = values * TIFF_SIZES.get(kind, 0)
            start = pointer if size > 4 else entry + 8
            if tag in TIFF_BRANCHES:
                linked.append((pointer, True))
            elif is_branch or kind == TIFF_TEXT or tag in TIFF_NOTES:
                blanked[start : start + size] = bytes(len(image[start : start + size]))
        directories += [link for link in linked if link[0] and link not in directories]
    return bytes(blanked)
