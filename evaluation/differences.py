"""Arrays of whole numbers or short decimals, such as coordinates and offsets, in a form that compresses well.

Each row is kept as its difference from the row before, and the differences' bytes are grouped by significance. Every
value comes back exactly, though -0.0 loses its sign.
"""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from evaluation.arrays import Ints

LEAST_SIZE = 1000
MOST_DECIMALS = 6


class Differences(Struct):
    dtype: str
    shape: tuple[int, ...]
    decimals: int
    # A row for each byte of a difference, the lowest first.
    planes: NDArray[np.uint8]


def to_differences(array: NDArray[Any]) -> Differences | None:
    """None if it holds other values, or is too small to gain."""
    if array.size < LEAST_SIZE or array.dtype not in (np.float64, np.int64, np.int32):
        return None
    for decimals in range(MOST_DECIMALS + 1):
        # The first values rule out most guesses at little cost.
        if _scaled(array.flat[:LEAST_SIZE], decimals) is not None and (whole := _scaled(array, decimals)) is not None:
            steps = np.diff(whole, axis=0, prepend=0).ravel()
            # Zigzag coding: 0, -1, 1, -2 become 0, 1, 2, 3, so that small steps leave the high bytes empty.
            coded = ((steps << 1) ^ (steps >> 63)).astype("<u8")
            width = np.min_scalar_type(coded.max()).itemsize
            planes = np.ascontiguousarray(coded.view(np.uint8).reshape(-1, 8)[:, :width].T)
            return Differences(array.dtype.str, array.shape, decimals, planes)
    return None


def from_differences(differences: Differences) -> NDArray[Any]:
    width = len(differences.planes)
    coded = np.stack(tuple(differences.planes), axis=1).view(f"<u{width}").reshape(differences.shape)
    steps = ((coded >> 1) ^ -(coded & 1)).view(f"<i{width}")
    return _unscaled(steps.cumsum(axis=0, dtype=np.int64), differences.decimals, differences.dtype)


def _scaled(array: NDArray[Any], decimals: int) -> Ints | None:
    if array.dtype.kind == "i":
        return array.astype(np.int64, copy=False)
    with np.errstate(all="ignore"):
        whole = np.rint(array * 10**decimals).astype(np.int64)
    return whole if np.array_equal(_unscaled(whole, decimals, array.dtype.str), array) else None


def _unscaled(whole: Ints, decimals: int, dtype: str) -> NDArray[Any]:
    return (whole / 10**decimals if decimals else whole).astype(dtype, copy=False)
