"""COCO's polygons and run lengths. Their sizes are checked before hotcoco's native code gets them."""

from itertools import chain
from math import dist
from typing import Annotated, Any

import msgspec
import numpy as np
from hotcoco import mask
from msgspec import Meta, Struct

from evaluation.arrays import Floats, Ints
from evaluation.findings import Findings
from evaluation.formats.coco import MOST_PIXELS, Coordinate, Listed
from evaluation.formats.json_problems import decoder
from evaluation.geometry.pixels import require_pixels
from evaluation.limits import Limits

Rle = dict[str, Any]
Side = Annotated[int, Meta(ge=1, le=MOST_PIXELS)]

# Filling a polygon takes time and memory for each pixel along its outline, and a little however short that is.
LONGEST_OUTLINE, SHORTEST_COUNTED = 1_000_000, 100
# Run lengths have 32 bits.
MOST_MASK_PIXELS = 2**32 - 1
EXPECTED = (
    'expected polygons in pixels, as [[x1, y1, x2, y2, x3, y3, ...]], or COCO\'s run lengths, as {"size": '
    '[height, width], "counts": "..."}; write counts.decode(), and not str(counts)'
)


class RunLengths(Struct, gc=False):
    size: tuple[Side, Side]
    counts: Annotated[str, Meta(pattern=r"^[0-o]+\Z")] | list[Annotated[int, Meta(ge=0)]]


def read_masks(listed: Listed, sizes: Ints, limits: Limits, findings: Findings) -> tuple[list[str], Floats, Floats]:
    """Each row's compressed run lengths, the box around them, and their area. Raises Refusal.

    `sizes` has the width and height of each row's image, or zeros where they are unknown.
    """
    rles, segmentations = [], decoder(RunLengths | list[list[Coordinate]] | None)
    extremes: list[float] = []
    for row, (text, (width, height)) in enumerate(zip(listed.segmentations, sizes.tolist(), strict=True)):
        try:
            shape = segmentations.decode(text or b"null") or _rectangle(*listed.boxes[row].tolist())
            if isinstance(shape, RunLengths):
                rles.append(_from_runs(shape, height, width, limits, findings))
            else:
                rles.append(_from_polygons(shape, height, width, findings))
                extremes += min(chain(*shape)), max(chain(*shape))
        except msgspec.ValidationError:
            findings.problem(*listed.place(row), f'cannot read its "segmentation"; {EXPECTED}')
        except ValueError as error:
            findings.problem(*listed.place(row), str(error))
    findings.refuse_if_any()
    if len(extremes) == 2 * len(rles):
        require_pixels(np.array(extremes), listed.place(0), findings)
    return [rle["counts"].decode() for rle in rles], mask.to_bbox(rles), mask.area(rles).astype(float)


def mask_ious(detected: list[str], true: list[str], crowds: list[bool], size: Ints) -> Floats:
    """Of each detection with each true object, on an image of this width and height."""
    shape = size[::-1].tolist()
    first, second = ([{"size": shape, "counts": counts} for counts in side] for side in (detected, true))
    return mask.iou(first, second, crowds)


def _rectangle(x: float, y: float, width: float, height: float) -> list[list[float]]:
    """pycocotools takes a detection's box where it has no mask."""
    if not width >= 0:
        raise ValueError('has no "bbox" and no "segmentation"; expected at least one of them')
    return [[x, y, x, y + height, x + width, y + height, x + width, y]]


def _from_runs(runs: RunLengths, height: int, width: int, limits: Limits, findings: Findings) -> Rle:
    pixels, size = runs.size[0] * runs.size[1], list(runs.size)
    if height * width and size != [height, width]:
        raise ValueError(f"found a mask of size {size}; expected its image's [height, width], {[height, width]}")
    if pixels > min(limits.mask_megapixels * 10**6, MOST_MASK_PIXELS):
        raise ValueError(f"found a mask of {pixels:,} pixels; the limit is {limits.mask_megapixels:,} megapixels")
    if isinstance(runs.counts, list) and sum(runs.counts) != pixels:
        raise ValueError(f"found run lengths that do not add up to height x width, {pixels:,}")
    findings.add_to_total("total_outline_pixels", max(len(runs.counts), SHORTEST_COUNTED))
    # hotcoco raises ValueError for a run that is negative or passes the end.
    return mask.merge([{"size": size, "counts": runs.counts}])


def _from_polygons(polygons: list[list[float]], height: int, width: int, findings: Findings) -> Rle:
    if max(map(len, polygons)) < 6 or any(len(polygon) % 2 for polygon in polygons):
        raise ValueError("found a polygon with too few numbers, or an odd count; expected x and y of 3 or more points")
    if not height * width:
        # An image of unknown size is taken to hold the whole outline.
        height = width = max(int(max(chain(*polygons))), 0) + 1
    if height * width > MOST_MASK_PIXELS:
        raise ValueError(f"its image is too large for a mask; the limit is {MOST_MASK_PIXELS:,} pixels")
    length = sum(max(_perimeter(polygon), len(polygon), SHORTEST_COUNTED) for polygon in polygons)
    if length > LONGEST_OUTLINE:
        raise ValueError(f"found an outline of {length:,.0f} pixels; the limit is {LONGEST_OUTLINE:,}")
    findings.add_to_total("total_outline_pixels", length)
    return _union([mask.fr_poly(polygon, height, width) for polygon in polygons])


def _perimeter(polygon: list[float]) -> float:
    points = list(zip(polygon[::2], polygon[1::2], strict=True))
    return sum(map(dist, points, points[1:] + points[:1]))


def _union(parts: list[Rle]) -> Rle:
    """By halves, since merging them one after another takes quadratic time."""
    half = len(parts) // 2
    return mask.merge([_union(parts[:half]), _union(parts[half:])]) if half else parts[0]
