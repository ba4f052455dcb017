"""The edges of a mask in COCO's compressed run lengths, found without making its pixels."""

import numpy as np
import shapely

from evaluation.arrays import Ints


def mask_contours(counts: str, height: int, tolerance: float = 0.9) -> list[list[float]]:
    """An outline for each part and each hole, to be filled by the even-odd rule. Steps of a pixel are smoothed out."""
    xs, ys = np.divmod(_corners(_run_lengths(counts), height), height + 1)
    # In the order of the columns, each two corners are the ends of a vertical edge; in that of the rows, a horizontal.
    by_row = np.lexsort((xs, ys))
    across = np.empty_like(by_row)
    across[by_row] = by_row.reshape(-1, 2)[:, ::-1].ravel()
    contours, is_used = [], np.zeros(len(xs), bool)
    for corner in range(len(xs)):
        ring = []
        while not is_used[corner]:
            ring += [corner, corner ^ 1]
            is_used[corner] = is_used[corner ^ 1] = True
            corner = across[corner ^ 1]
        if ring:
            smoothed = shapely.LinearRing(np.column_stack([xs[ring], ys[ring]])).simplify(tolerance)
            contours.append(shapely.get_coordinates(smoothed)[:-1].ravel().tolist())
    return contours


def _run_lengths(counts: str) -> list[int]:
    """A character holds 5 bits of a signed number, and whether more follow.

    From the fourth on, a number is the difference from the last length of the same colour.
    """
    lengths: list[int] = []
    number = shift = 0
    for code in counts.encode():
        bits = code - ord("0")
        number, shift = number | (bits & 0b11111) << shift, shift + 5
        if not bits & 0b100000:
            number -= bool(bits & 0b10000) << shift
            lengths.append(number + (lengths[-2] if len(lengths) > 2 else 0))
            number = shift = 0
    return lengths


def _corners(lengths: list[int], height: int) -> Ints:
    """As x * (height + 1) + y, in order. The runs go down the columns, and start with background."""
    changes = np.cumsum(lengths[: len(lengths) // 2 * 2], dtype=np.int64)
    # A run that goes on in the next column is cut in two.
    columns = np.arange(1, changes.max(initial=0) // height + 1)
    cuts = columns[changes.searchsorted(columns * height) % 2 == 1] * (height + 1)
    changes = np.concatenate([changes + changes // height, cuts - 1, cuts])
    # There is a corner where a column changes and its neighbour does not.
    places, uses = np.unique(np.append(changes, changes + height + 1), return_counts=True)
    return np.asarray(places[uses % 2 == 1])
