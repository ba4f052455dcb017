#!/usr/bin/env python3
"""A sample entry for CLaMM: `classify_pages.py IMAGE_FOLDER OUTPUT_FOLDER`. It reads the demo's 8-bit BMP pages.

A page is described by how much its ink overlaps with shifted copies of itself, which reflects the pen and the slant.
"""

import csv
import math
import struct
import sys
from pathlib import Path

SHIFTS = ((1, 0), (3, 0), (0, 3), (2, 3), (-2, 3))
# The mean overlaps of classes 1 to 12, in percent, over pages generated from a training seed.
CLASSES = (
    (54, 29, 45, 18, 19),
    (52, 31, 21, 41, 30),
    (37, 28, 39, 15, 12),
    (36, 30, 12, 25, 23),
    (64, 37, 43, 33, 24),
    (77, 46, 37, 26, 29),
    (58, 38, 45, 22, 23),
    (74, 31, 57, 32, 34),
    (65, 29, 33, 20, 30),
    (71, 35, 45, 51, 29),
    (63, 39, 60, 26, 31),
    (73, 36, 66, 39, 42),
)


def ink_rows(path: Path) -> list[int]:
    """Each row above the caption as a number, with a bit set for each dark pixel."""
    bitmap = path.read_bytes()
    pixels_at, header_size, width, height = struct.unpack_from("<IIii", bitmap, 10)
    bits = bytes(b"01"[green < 135] for green in bitmap[15 + header_size : pixels_at : 4]).ljust(256, b"0")
    row_starts = range(pixels_at, len(bitmap), (width + 3) // 4 * 4)[12:height]
    return [int(bitmap[start : start + width].translate(bits), 2) for start in row_starts]


def overlaps(path: Path) -> list[float]:
    rows = ink_rows(path)

    def shared(sideways: int, upwards: int) -> int:
        pairs = zip(rows, rows[upwards:], strict=False)
        return sum((row << 4 & above << 4 + sideways).bit_count() for row, above in pairs)

    ink = max(shared(0, 0), 1)
    return [100 * shared(*shift) / ink for shift in SHIFTS]


def main(images: Path, output: Path) -> None:
    pages = {path.name: overlaps(path) for path in sorted(images.glob("*.bmp"))}
    with (output / "labels.csv").open("w", newline="") as file:
        labels = csv.writer(file)
        labels.writerow(["FILENAME", "SCRIPT_TYPE"])
        for name, page in pages.items():
            gaps = [math.dist(page, typical) for typical in CLASSES]
            labels.writerow([name, gaps.index(min(gaps)) + 1])
    distances = {name: [math.dist(page, other) for other in pages.values()] for name, page in pages.items()}
    total = sum(map(sum, distances.values())) or 1
    with (output / "distances.csv").open("w", newline="") as file:
        matrix = csv.writer(file)
        matrix.writerow(["N/A", *pages])
        matrix.writerows([name, *(distance / total for distance in row)] for name, row in distances.items())


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
