"""Many sets at once, as sparse matrices: a row is a set, and its columns are its members."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from evaluation.arrays import Bools, Floats, Ints

Sets = csr_array


def from_pairs(rows: Ints, columns: Ints, shape: tuple[int, int], values: Floats | None = None) -> Sets:
    """Values of a repeated pair add up."""
    return csr_array((np.ones(len(rows), bool) if values is None else values, (rows, columns)), shape=shape)


def singletons(columns: Ints, width: int) -> Sets:
    return csr_array((np.ones(len(columns), bool), columns, np.arange(len(columns) + 1)), shape=(len(columns), width))


def sizes(sets: Sets) -> Ints:
    return np.diff(sets.indptr).astype(np.int64)


def pairs(sets: Sets) -> tuple[Ints, Ints]:
    return np.arange(sets.shape[0]).repeat(sizes(sets)), sets.indices.astype(np.int64)


def keep(sets: Sets, kept: Bools) -> Sets:
    """Only the members that are marked, in the order of `pairs`."""
    offsets = np.concatenate([[0], np.cumsum(kept)])[sets.indptr]
    return csr_array((np.ones(offsets[-1], bool), sets.indices[kept], offsets), shape=sets.shape)


def lookup(sets: Sets, rows: Ints, columns: Ints) -> NDArray[Any]:
    """The values at these places. SciPy's own indexing may scan a whole row for each."""
    if not sets.nnz or not len(rows):
        return np.zeros(len(rows), sets.dtype)
    own_rows, own_columns = pairs(ordered := sets if sets.has_sorted_indices else sets.sorted_indices())
    keys, wanted = own_rows * sets.shape[1] + own_columns, rows * sets.shape[1] + columns
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.asarray(ordered.data[places] * (keys[places] == wanted))


def distinct(sets: Sets) -> tuple[Sets, Ints]:
    """The different sets, and which of them each row is. They are told apart by a 64-bit fingerprint."""
    marks = np.random.default_rng(0).integers(2**64, size=sets.shape[1], dtype=np.uint64)
    _, firsts, which = np.unique(sets @ marks, return_index=True, return_inverse=True)
    return sets[firsts], which
