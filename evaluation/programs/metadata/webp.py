import struct
from collections.abc import Iterator

from evaluation.programs.metadata.exif import orientation_alone

PIXELS = {b"VP8 ", b"VP8L", b"ALPH"}
ALPHA_AND_ANIMATION_FLAGS, EXIF_FLAG = 0x12, 0x08
FRAME_HEADER_BYTES = 16


def stripped(image: bytes) -> bytes:
    (size,) = struct.unpack_from("<I", image, 4)
    chunks = list(_chunks(image[12 : 8 + size]))
    exif = orientation_alone(dict(chunks).get(b"EXIF", b""))
    parts = [b"WEBP"]
    for kind, content in chunks:
        if kind == b"VP8X":
            flags = content[0] & ALPHA_AND_ANIMATION_FLAGS | (EXIF_FLAG if exif else 0)
            parts.append(_chunk(kind, bytes([flags, 0, 0, 0]) + content[4:10]))
        elif kind == b"ANMF":
            frame = [_chunk(*each) for each in _chunks(content[FRAME_HEADER_BYTES:]) if each[0] in PIXELS]
            parts.append(_chunk(kind, b"".join([content[:FRAME_HEADER_BYTES], *frame])))
        elif kind in PIXELS or kind == b"ANIM":
            parts.append(_chunk(kind, content))
    return _chunk(b"RIFF", b"".join([*parts, _chunk(b"EXIF", exif) if exif else b""]))


def _chunks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = 0
    while position < len(content):
        kind, length = struct.unpack_from("<4sI", content, position)
        yield kind, content[position + 8 : position + 8 + length]
        position += 8 + length + length % 2


def _chunk(kind: bytes, content: bytes) -> bytes:
    return struct.pack("<4sI", kind, len(content)) + content + bytes(len(content) % 2)
