import re
import struct

from evaluation.programs.metadata.exif import EXIF, orientation_alone

# Within compressed data, FF is followed by 00 or by a restart marker.
MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
START, END = b"\xff\xd8", b"\xff\xd9"
SCAN, APP0, APP1, APP14 = 0xDA, 0xE0, 0xE1, 0xEE
# Frames, scans and their tables.
CODING = range(0xC0, 0xE0)


def stripped(image: bytes) -> bytes:
    parts, position, kind = [START], 0, 0
    while marker := MARKER.search(image, position):
        if kind == SCAN:
            parts.append(image[position : marker.start()])
        if marker[0] == END:
            # Cameras put further pictures and notes after the end.
            return b"".join([*parts, END])
        kind, position = marker[0][1], marker.end() + struct.unpack_from(">H", image, marker.end())[0]
        if content := _needed(kind, image[marker.end() + 2 : position]):
            parts += [marker[0], struct.pack(">H", len(content) + 2), content]
    return b"".join([*parts, image[position:] if kind == SCAN else b""])


def _needed(kind: int, content: bytes) -> bytes:
    # These two say how colours are coded. JFIF's ends with the size of a thumbnail.
    if kind == APP0 and content.startswith(b"JFIF\0"):
        return content[:12] + bytes(2)
    if kind == APP14 and content.startswith(b"Adobe"):
        return content[:12]
    if kind == APP1 and content.startswith(EXIF) and (orientation := orientation_alone(content)):
        return EXIF + orientation
    return content if kind in CODING else b""
