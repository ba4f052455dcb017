"""What holds for a box in every format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from evaluation.findings import Findings, quoted
from evaluation.geometry.neighbours import overlapping_pairs
from evaluation.geometry.pixels import may_be_fractions, require_pixels
from evaluation.geometry.runs import expand, slices_of_about
from evaluation.limits import Limits, total
from evaluation.protocols.evaltex.layout import Box, Layout, Picture
from evaluation.protocols.evaltex.rectangles import LARGEST, snapped

LARGE_BOX = 300
BOXES_PER_BLOCK = 20_000


class EvaLTexLimits(Limits, frozen=True):
    large_box_overlaps: Annotated[int, Meta(ge=1, title="Overlapping pairs of large boxes an image")] = 10_000
    mask_runs: Annotated[int, Meta(ge=1, title="Runs of white pixels a mask")] = 5_000_000
    total_runs: Annotated[int, total("runs of white pixels")] = 75_000_000


@dataclass(frozen=True)
class Checks:
    """What the readers of all formats hold a picture to. `most` detections is None for truth."""

    limits: EvaLTexLimits
    most: int | None
    findings: Findings

    def text(self, text: str) -> str:
        if len(text) > (limit := self.limits.transcription_characters):
            raise ValueError(f"the text has {len(text):,} characters; the limit is {limit:,}")
        return text.strip()

    def add_box(self, picture: Picture, box: Box, text: str, rejected: bool, leader: int | None = None) -> None:
        picture.leaders.append(len(picture.boxes) if leader is None else leader)
        picture.boxes.append(box)
        picture.texts.append(text)
        picture.rejected.append(rejected)
        if (most := self.most) is not None and len(picture.boxes) > most:
            self.findings.refuse(*picture.place, f"found over {most:,} detections in one image; the limit is {most:,}")

    def add_to_totals(self, picture: Picture) -> None:
        self.findings.add_to_total("total_detections", len(picture.boxes), picture.place[0])
        self.findings.add_to_total("total_characters", sum(map(len, picture.texts)), picture.place[0])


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


def check_pixels(pictures: Sequence[Picture], findings: Findings) -> None:
    """Goes by the numbers as they were written."""
    with_boxes = [picture for picture in pictures if picture.boxes]
    written = []
    for picture in with_boxes:
        boxes = np.array(picture.boxes)
        boxes[:, 2:] -= 1 if picture.is_inclusive else boxes[:, :2]
        written.append(snapped(boxes))
        if not may_be_fractions(written[-1]):
            return
    if written:
        require_pixels(np.concatenate(written), with_boxes[0].place, findings)


def check_overlaps(detections: Layout, pictures: Sequence[Picture], limits: EvaLTexLimits, findings: Findings) -> None:
    """Each detection of a pile links to the objects under it, which gives each object a different union to measure.

    Pairs of detections are counted, and not links, since a refusal must tell nothing of the truth.
    """
    counts = np.array([len(picture.boxes) for picture in pictures], dtype=np.int64)
    possible, most = counts * (counts - 1) // 2, limits.large_box_overlaps
    if possible.sum() <= limits.total_overlaps:
        counts[possible <= most] = 0
    large_pairs = np.zeros(len(pictures))
    for block in slices_of_about(BOXES_PER_BLOCK, counts):
        boxes = detections.bounds[expand(detections.offsets[block], counts[block])]
        owners = np.arange(block.start, block.stop).repeat(counts[block])
        is_large = (boxes[:, 2:] - boxes[:, :2]).sum(axis=1) > LARGE_BOX
        for one, other in overlapping_pairs(boxes.T, owners - block.start):
            np.add.at(large_pairs, owners[one[is_large[one] & is_large[other]]], 1)
            if len(piled := np.flatnonzero(large_pairs[block] > most)):
                found = f"over {most:,} pairs of large detections (width + height above {LARGE_BOX}) overlap"
                picture: Picture = pictures[block.start + piled[0]]
                findings.refuse(*picture.place, f"{found}; the limit is {most:,} an image, so suppress the duplicates")
            findings.add_to_total("total_overlaps", len(one))
