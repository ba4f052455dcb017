import struct
from collections.abc import Iterator

SIGNATURE = b"\r\n\x87\n"
FILE_TYPE = b"jp2 \0\0\0\0jp2 "
HEADER_BOXES = {b"ihdr", b"bpcc", b"colr", b"pclr", b"cmap", b"cdef", b"res "}
BY_NUMBER, SRGB, GREY = 1, 16, 17

TILE, DATA, END = b"\xff\x90", b"\xff\x93", b"\xff\xd9"
TILE_HEADER = struct.Struct(">2sHHIH")
# Comments, and the optional index of the tiles' lengths, which change without them.
DROPPED = {b"\xff\x64", b"\xff\x55"}


def stripped(image: bytes) -> bytes:
    boxes: dict[bytes, bytes] = {}
    for kind, content in _boxes(image):
        boxes[kind] = content
        if kind == b"jp2c":
            break
    header = b"".join(
        _box(kind, _without_profile(content) if kind == b"colr" else content)
        for kind, content in _boxes(boxes[b"jp2h"])
        if kind in HEADER_BOXES
    )
    start = _box(b"jP  ", SIGNATURE) + _box(b"ftyp", FILE_TYPE) + _box(b"jp2h", header)
    return start + _box(b"jp2c", stripped_codestream(boxes[b"jp2c"]))


def stripped_codestream(stream: bytes) -> bytes:
    header, position = _segments(stream, 2, until=TILE)
    parts = [stream[:2], header]
    while stream.startswith(TILE, position):
        _, size, tile, length, part = TILE_HEADER.unpack_from(stream, position)
        header, start = _segments(stream, position + TILE_HEADER.size, until=DATA)
        # The last tile need not give its length.
        position = position + length if length else stream.index(END, start)
        if position <= start:
            raise ValueError("A tile ends within its header.")
        content = header + stream[start:position]
        parts += [TILE_HEADER.pack(TILE, size, tile, TILE_HEADER.size + len(content), part), content]
    return b"".join([*parts, END])


def _segments(stream: bytes, position: int, *, until: bytes) -> tuple[bytes, int]:
    """The segments to keep, and the offset at which they end."""
    kept = []
    while not stream.startswith(until, position):
        marker, length = struct.unpack_from(">2sH", stream, position)
        if marker not in DROPPED:
            kept.append(stream[position : position + 2 + length])
        position += 2 + length
    return b"".join(kept), position


def _without_profile(colours: bytes) -> bytes:
    """The box is required, so a standard colour space takes a profile's place."""
    if colours[0] == BY_NUMBER:
        return colours
    profile = colours[3:]
    return struct.pack(">B2xI", BY_NUMBER, GREY if profile[16:20] == b"GRAY" else SRGB)


def _boxes(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = 0
    while position < len(content):
        length, kind = struct.unpack_from(">I4s", content, position)
        start = position + 8
        if length == 1:
            (length,), start = struct.unpack_from(">Q", content, start), start + 8
        position = max(position + length, start) if length else len(content)
        yield kind, content[start:position]


def _box(kind: bytes, content: bytes) -> bytes:
    return struct.pack(">I4s", 8 + len(content), kind) + content
