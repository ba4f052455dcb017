"""BMP and PNM."""

import re
import struct

FILE_HEADER = struct.Struct("<2sI4xI")
CORE_HEADER_BYTES, INFO_HEADER_BYTES = 12, 40
HEADER_SIZES = (CORE_HEADER_BYTES, INFO_HEADER_BYTES, 52, 56, 64, 108, 124)
# From here on, a header describes the colour space, and may name or point to a profile.
COLOUR_SPACE_AT, SRGB = 56, b"BGRs"
RUN_LENGTHS = (1, 2)
# For each way of storing plain rows, the size of the masks that follow a short header.
MASK_BYTES = {0: 0, 3: 12, 6: 16}

NUMBER = rb"(?:\s|#[^\r\n]*+)++(\d++)"
PNM_HEADER = re.compile(rb"(?:P[14]%b%b|P[2356]%b%b%b)\s" % ((NUMBER,) * 5))
COMMENT = re.compile(rb"#[^\r\n]*")


def stripped_bmp(image: bytes) -> bytes:
    _, _, start = FILE_HEADER.unpack_from(image)
    (size,) = struct.unpack_from("<I", image, FILE_HEADER.size)
    if size not in HEADER_SIZES:
        raise ValueError("The header is of no known version.")
    after = FILE_HEADER.size + size
    header = image[FILE_HEADER.size : after]
    if size == CORE_HEADER_BYTES:
        (width, height, bits), compression, length, colours = struct.unpack_from("<HH2xH", header, 4), 0, 0, 0
    else:
        width, height, bits, compression, length, colours = struct.unpack_from("<ii2xHII8xI", header, 4)
    if size >= 108:
        header = (header[:COLOUR_SPACE_AT] + SRGB).ljust(size, b"\0")
    tables = (colours or 1 << bits) * (3 if size == CORE_HEADER_BYTES else 4) if bits <= 8 else 0
    if compression not in RUN_LENGTHS:
        masks = MASK_BYTES[compression]
        tables += masks if size == INFO_HEADER_BYTES else 0
        length = (width * bits + 31) // 32 * 4 * abs(height)
    if length <= 0:
        raise ValueError("The pixels have no length.")
    # Some writers leave the palette out of the offset.
    start = start if start > after else after + tables
    header += image[after : min(after + tables, start)]
    pixels, offset = image[start : start + length], FILE_HEADER.size + len(header)
    return FILE_HEADER.pack(b"BM", offset + len(pixels), offset) + header + pixels


def stripped_pnm(image: bytes) -> bytes:
    found = PNM_HEADER.match(image)
    if not found:
        raise ValueError("The header lacks a number.")
    kind, body = image[:2], image[found.end() :]
    width, height, *brightest = (int(number) for number in found.groups() if number)
    header = b"%b\n%d %d\n" % (kind, width, height) + b"".join(b"%d\n" % value for value in brightest)
    count = width * height * (3 if kind in (b"P3", b"P6") else 1)
    if kind == b"P4":
        return header + body[: (width + 7) // 8 * height]
    if kind in (b"P5", b"P6"):
        return header + body[: count * (1 if brightest[0] < 256 else 2)]
    values = re.findall(rb"\d" if kind == b"P1" else rb"\d+", COMMENT.sub(b"", body))
    return header + b"\n".join(values[:count]) + b"\n"
