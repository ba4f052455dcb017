"""Reads JSON lists of points into flat arrays. A tuple for each point would take twice as long."""

import re
import struct
from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec import Raw

OUTLINES_A_BLOCK = 256
NUMBERS_AND_SPACES = b"0123456789.eE+- \t\r\n"
# What is left of outlines of 3 or more points once each point has become "*".
SKELETON = re.compile(rb"(?:\[\*(?:,\*){2,}+\],)*+")
NUMBERS = msgspec.json.Decoder(list[float])


def decode_outlines(outlines: Sequence[Raw]) -> tuple[bytes, bytes]:
    """The bytes of two arrays: each outline's number of points (int64), and all x and y in turn (float64).

    Raises ValidationError unless each outline is `[[x, y], ...]` with 3 or more points.
    """
    skeletons, coordinates = [], []
    for start in range(0, len(outlines), OUTLINES_A_BLOCK):
        text = b",".join(outlines[start : start + OUTLINES_A_BLOCK])
        # A Raw is valid JSON, so "[,]" had a number on each side of its comma.
        skeleton = text.translate(None, NUMBERS_AND_SPACES).replace(b"[,]", b"*") + b","
        if not SKELETON.fullmatch(skeleton):
            raise msgspec.ValidationError("Expected lists of points")
        skeletons.append(skeleton)
        numbers = NUMBERS.decode(b"[%b]" % text.translate(None, b"[] "))
        coordinates.append(struct.Struct(f"{len(numbers)}d").pack(*numbers))
    # An outline of n points leaves 2n + 2 characters.
    ends = np.flatnonzero(np.frombuffer(b"".join(skeletons), np.uint8) == ord("]"))
    sizes = np.diff(ends, prepend=-2) // 2 - 1
    return sizes.astype(np.int64).tobytes(), b"".join(coordinates)
