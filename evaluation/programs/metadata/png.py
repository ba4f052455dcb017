import struct
import zlib

from evaluation.programs.metadata.exif import orientation_alone

SIGNATURE_BYTES = 8
PIXELS = {b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"acTL", b"fcTL", b"fdAT"}
# The chunks that hold only numbers, about colour and resolution.
NUMBERS = {b"gAMA", b"cHRM", b"sRGB", b"cICP", b"sBIT", b"pHYs"}


def stripped(image: bytes) -> bytes:
    parts, position, kind = [image[:SIGNATURE_BYTES]], SIGNATURE_BYTES, b""
    while kind != b"IEND" and position < len(image):
        length, kind = struct.unpack_from(">I4s", image, position)
        end = position + length + 12
        if kind in PIXELS or kind in NUMBERS:
            parts.append(image[position:end])
        elif kind == b"eXIf" and (exif := orientation_alone(image[position + 8 : end - 4])):
            parts += [struct.pack(">I", len(exif)), kind, exif, struct.pack(">I", zlib.crc32(kind + exif))]
        position = end
    return b"".join(parts)
