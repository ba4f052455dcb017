"""Reads JSON lists of points into flat arrays. A tuple for each point would take twice as long."""

import re
import struct
from collections.abc import Sequence
from math import isfinite
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Raw, Struct

OUTLINES_A_BLOCK = 256
NUMBERS_AND_SPACES = b"0123456789.eE+- \t\r\n"
NO_BRACKETS = bytes.maketrans(b"[]", b"  ")
# An outline of 3 or more points, without its numbers and its end. A Raw is valid JSON, so "[,]" had two numbers.
SKELETON = re.compile(rb"\[(?:\[,\],){2,}+\[,")
NUMBERS = msgspec.json.Decoder(list[float])


class Point(Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    """Read from `[x, y]` or from OpenCV's `[[x, y]]`, and written as the first."""

    x: float | tuple[float, float]
    y: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.x, tuple) and self.y is None:
            self.x, self.y = self.x
        # In quotes, "nan" and "inf" pass for numbers. Bounds on a float in a union with a tuple crash msgspec 0.23.
        if isinstance(self.x, tuple) or self.y is None or not (isfinite(self.x) and isfinite(self.y)):
            raise ValueError("Expected two finite numbers")


# Annotating the point keeps messages from describing it as an object with keys.
Vertices = Annotated[
    list[Annotated[Point, Meta()]], Meta(min_length=3, description="3 or more points, as [[x1, y1], [x2, y2], ...]")
]
OUTLINES = msgspec.json.Decoder(list[Vertices], strict=False)


def decode_outlines(outlines: Sequence[Raw]) -> tuple[bytes, bytes]:
    """The bytes of two arrays: each outline's number of points (int64), and all x and y in turn (float64).

    Raises ValidationError unless each outline fits `Vertices`.
    """
    lengths: list[int] = []
    coordinates = []
    for start in range(0, len(outlines), OUTLINES_A_BLOCK):
        text = b",".join(outlines[start : start + OUTLINES_A_BLOCK])
        *skeletons, rest = _skeletons(text)
        # There is one skeleton for each number of points, so few need a check.
        if rest or not all(map(SKELETON.fullmatch, set(skeletons))):
            text = msgspec.json.encode(OUTLINES.decode(b"[%b]" % text))[1:-1]
            *skeletons, _ = _skeletons(text)
        lengths += map(len, skeletons)
        numbers = NUMBERS.decode(b"[%b]" % text.translate(NO_BRACKETS))
        coordinates.append(struct.Struct(f"{len(numbers)}d").pack(*numbers))
    # An outline of n points leaves 4n - 1 characters.
    return (np.array(lengths, dtype=np.int64) // 4 + 1).tobytes(), b"".join(coordinates)


def _skeletons(text: bytes) -> list[bytes]:
    return (text.translate(None, NUMBERS_AND_SPACES) + b",").split(b"]],")
