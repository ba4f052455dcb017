"""Stores values that hold NumPy arrays and references to files, in a form that loads fast and runs no code."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from evaluation.arrays import Ints
from evaluation.formats.files import FileReference, InputFile

ValueT = TypeVar("ValueT")
ARRAY_CODE = 1
DIFFERENCES_CODE = 2
FILE_CODE = 3

LEAST_SIZE = 1000
MOST_DECIMALS = 6
MOST_HEADER_BYTES = 10_000


def pack(value: object, *, compact: bool = False) -> bytes:
    """`compact` takes a little longer each way. It is for what will be compressed and kept."""
    return msgspec.msgpack.encode(value, enc_hook=partial(_encode, compact))


def unpack(
    data: bytes | memoryview,
    declared: type[ValueT],
    find_file: Callable[[str], InputFile] | None = None,
    *,
    copy: bool = True,
) -> ValueT:
    """`find_file` is called with the name of a FileReference whenever that is opened.

    Without `copy`, arrays are views of `data`. They load at once, but are not aligned, so computing on them is slower.
    """
    decode = partial(_decode, find_file, copy)
    return msgspec.msgpack.decode(data, type=declared, ext_hook=decode, dec_hook=lambda _, value: value)


def _encode(compact: bool, value: Any) -> msgspec.msgpack.Ext:
    if isinstance(value, FileReference):
        return msgspec.msgpack.Ext(FILE_CODE, value.name.encode())
    if compact and (differences := to_differences(np.asarray(value))):
        return msgspec.msgpack.Ext(DIFFERENCES_CODE, pack(differences))
    buffer = io.BytesIO()
    np.save(buffer, value, allow_pickle=False)
    return msgspec.msgpack.Ext(ARRAY_CODE, buffer.getbuffer())


def _decode(find_file: Callable[[str], InputFile] | None, copy: bool, code: int, data: memoryview) -> Any:
    if code == FILE_CODE:
        return FileReference(str(data, "utf-8"), find_file)
    if code == DIFFERENCES_CODE:
        return from_differences(unpack(data, Differences, copy=False))
    return _view_of(data).copy(order="K") if copy else _view_of(data)


def _view_of(data: memoryview) -> NDArray[Any]:
    """As `np.load`, which would copy the values three times."""
    head = io.BytesIO(data[:MOST_HEADER_BYTES])
    np.lib.format.read_magic(head)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(head)
    return np.frombuffer(data[head.tell() :], dtype).reshape(shape, order="F" if is_fortran else "C")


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
    # In place, since most of the time goes to the first touch of fresh memory.
    signs = -(coded & 1)
    coded >>= 1
    coded ^= signs
    # A float holds each narrow step exactly, and each sum, which was a float before.
    values = coded.view(f"<i{width}").astype(differences.dtype if width < 8 else np.int64)
    values = np.cumsum(values, axis=0, dtype=values.dtype, out=values).astype(differences.dtype, copy=False)
    if differences.decimals:
        values /= 10**differences.decimals
    return values


def _scaled(array: NDArray[Any], decimals: int) -> Ints | None:
    if array.dtype.kind == "i":
        return array.astype(np.int64, copy=False)
    with np.errstate(all="ignore"):
        whole = np.rint(array * 10**decimals).astype(np.int64)
    return whole if np.array_equal(whole / 10**decimals, array) else None
