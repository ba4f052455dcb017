"""The distances within one split, a band of rows at a time, so that no second matrix is ever in memory."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from evaluation.arrays import Floats, Ints

# Matrix products of fewer rows are much slower.
BAND_ROWS = 500
# Up to this many multiplications, double precision takes about a second more than single.
MOST_DOUBLE_PRODUCTS = 2e10
# Where the mean distance is smaller, single precision would blur the order.
LEAST_SINGLE_DISTANCE = 0.01
# Adding and subtracting it rounds a double to 11 decimals, so that rounding errors break no tie.
ROUNDING = 2.0**16

Bands = Iterator[NDArray[np.floating]]


def given_distances(matrix: Floats, rows: Ints) -> Bands:
    """Only the order within a row counts, so places can stand in for negative distances."""
    for start in range(0, len(rows), BAND_ROWS):
        band = matrix[np.ix_(rows[start : start + BAND_ROWS], rows)]
        np.fill_diagonal(band[:, start:], 0)
        for row in np.flatnonzero(band.min(axis=1) < 0):
            band[row] = np.unique(band[row], return_inverse=True)[1]
        yield band


def cosine_distances(all_vectors: Floats, rows: Ints) -> Bands:
    vectors = all_vectors[rows]
    # Scaling by a power of two prevents overflow, and keeps the products of binary codes exact.
    np.ldexp(vectors, -np.frexp(abs(vectors).max(axis=1, keepdims=True))[1], out=vectors)
    # As in scikit-learn, a vector of zeros is at distance 1 from all.
    scales = 1 / np.maximum(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)), 0.5)
    mean_distance = 1 - np.square(np.einsum("i,ij->j", scales, vectors) / max(len(rows), 1)).sum()
    is_double = len(rows) * vectors.size <= MOST_DOUBLE_PRODUCTS or mean_distance < LEAST_SINGLE_DISTANCE
    dtype, rounding = (np.float64, ROUNDING) if is_double else (np.float32, 0)
    vectors, scales = vectors.astype(dtype, copy=False), scales.astype(dtype)
    repeats, originals = _repeats(vectors)
    for start in range(0, len(rows), BAND_ROWS):
        band = vectors[start : start + BAND_ROWS] @ vectors.T
        # BLAS may round equal columns differently, and equal vectors must tie.
        band[:, repeats] = band[:, originals]
        band *= scales
        band *= -scales[start : start + BAND_ROWS, None]
        band += 1 + rounding
        band -= rounding
        yield np.maximum(band, 0, out=band)


def _repeats(vectors: Floats) -> tuple[list[int], list[int]]:
    """The rows that repeat an earlier one, and those earlier rows."""
    seen: dict[bytes, int] = {}
    firsts = [seen.setdefault(vector.tobytes(), row) for row, vector in enumerate(vectors)]
    repeats = [row for row, first in enumerate(firsts) if first != row]
    return repeats, [firsts[row] for row in repeats]
