#!/usr/bin/env python3
"""A sample entry for CVSI: `classify_scripts.py LIST RESULT`. It reads the demo's 8-bit BMP captions.

It measures how often lettering continues a few pixels away in some directions, and picks the nearest script.
"""

import math
import struct
import sys
from pathlib import Path

STEPS = ((1, 0), (3, 0), (0, 3), (2, 3), (-2, 3))
# The mean of each measure, in percent, over pictures generated from a training seed.
SCRIPTS = {
    "Eng": (61, 29, 45, 22, 22),
    "Hin": (74, 53, 47, 30, 29),
    "Ben": (67, 45, 37, 26, 23),
    "Ori": (58, 29, 30, 16, 17),
    "Guj": (62, 31, 32, 31, 22),
    "Pun": (83, 55, 52, 39, 38),
    "Kan": (75, 38, 42, 25, 32),
    "Tam": (49, 28, 25, 29, 20),
    "Tel": (65, 32, 27, 20, 29),
    "Arb": (46, 29, 15, 21, 32),
    "Mam": (78, 45, 35, 36, 21),
    "Chi": (62, 48, 37, 19, 19),
    "Tha": (45, 36, 46, 15, 13),
    "Jap": (70, 38, 38, 48, 28),
    "Kor": (75, 39, 60, 36, 39),
}


def lettering(path: str) -> set[tuple[int, int]]:
    """The bright pixels above the caption. BMP stores rows from the bottom, padded to 4 bytes."""
    data = Path(path).read_bytes()
    start, header, width, height = struct.unpack_from("<IIii", data, 10)
    green = data[15 + header : start : 4]
    stride = -(-width // 4) * 4
    return {(x, y) for y in range(12, height) for x in range(width) if green[data[start + y * stride + x]] > 140}


def measure(path: str) -> list[float]:
    pixels = lettering(path)
    return [100 * sum((x + right, y + up) in pixels for x, y in pixels) / max(len(pixels), 1) for right, up in STEPS]


def identify(path: str) -> str:
    measures = measure(path)
    return min(SCRIPTS, key=lambda script: math.dist(measures, SCRIPTS[script]))


if __name__ == "__main__":
    listing, result = map(Path, sys.argv[1:])
    paths = [line.strip() for line in listing.read_text().splitlines() if line.strip()]
    result.write_text("".join(f"{path} | {identify(path)}\n" for path in paths))
