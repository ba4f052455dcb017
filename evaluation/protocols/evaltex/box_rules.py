"""What holds for a box in every format."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import comb

import numpy as np

from evaluation.arrays import Floats
from evaluation.findings import Findings, quoted
from evaluation.geometry.neighbours import overlapping_boxes
from evaluation.limits import Limits
from evaluation.protocols.evaltex.layout import Picture
from evaluation.protocols.evaltex.rectangles import LARGEST

LARGE_BOX = 300


def coordinates(values: Mapping[str, str], names: Sequence[str]) -> list[float]:
    """Raises ValueError, with a message for the file's author."""
    numbers = []
    try:
        for name in names:
            numbers.append(float(values[name]))
    except KeyError:
        raise ValueError(f"found no {name}; expected {', '.join(names)}") from None
    except ValueError:
        cause = ", with a point as the decimal mark" if "," in values[name] else ""
        raise ValueError(f"{name} is {quoted(values[name])}; expected a number of pixels{cause}") from None
    check_range(numbers, names)
    return numbers


def check_range(numbers: list[float], names: Sequence[str]) -> None:
    for number in numbers:
        if not -LARGEST <= number <= LARGEST:
            name = names[numbers.index(number)]
            raise ValueError(f"{name} is {number:g}; expected a number from {-LARGEST:,} to {LARGEST:,}")


def check_extent(width: float, height: float, cause: str = "") -> None:
    if width < 0 or height < 0:
        name, value = ("width", width) if width < 0 else ("height", height)
        raise ValueError(f"{name} is {value:g}; expected 0 or more{cause}")


def checked_text(text: str, limits: Limits) -> str:
    if len(text) > limits.transcription_characters:
        raise ValueError(f"the text has {len(text):,} characters; the limit is {limits.transcription_characters:,}")
    return text.strip()


def check_overlaps(pictures: Sequence[Picture], limits: Limits, findings: Findings) -> None:
    """Each large detection links to many objects, and a pile of them gives each object a different union to measure."""
    most = limits.large_box_overlaps
    for picture in pictures:
        if comb(len(picture.boxes), 2) > most and _overlaps_more_than(most, np.array(picture.boxes)):
            found = f"over {most:,} pairs of large detections (width + height above {LARGE_BOX}) overlap"
            findings.problem(*picture.place, f"{found}; the limit is {most:,} an image, so suppress the duplicates")


def _overlaps_more_than(most: int, boxes: Floats) -> bool:
    large = boxes[(boxes[:, 2:] - boxes[:, :2]).sum(axis=1) > LARGE_BOX].T
    images = np.zeros(large.shape[1], np.int64)
    counts = (np.count_nonzero(one < other) for one, other, _ in overlapping_boxes(large, images, large, images))
    return any(total > most for total in accumulate(counts))


def check_count(picture: Picture, most: int | None, findings: Findings) -> None:
    if most is not None and len(picture.boxes) > most:
        findings.refuse(*picture.place, f"found over {most:,} detections in one image; the limit is {most:,}")
