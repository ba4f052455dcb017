"""Stores structs that hold NumPy arrays, in a form that loads fast and runs no code."""

import io
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Struct

from evaluation.differences import Differences, from_differences, to_differences

StructT = TypeVar("StructT", bound=Struct)
ARRAY_CODE = 1
DIFFERENCES_CODE = 2


def pack(value: Struct, *, compact: bool = False) -> bytes:
    """`compact` takes a little longer each way. It is for what will be compressed and kept."""
    return msgspec.msgpack.encode(value, enc_hook=_pack_compactly if compact else _pack_array)


def unpack(data: bytes, declared: type[StructT]) -> StructT:
    return msgspec.msgpack.decode(data, type=declared, ext_hook=_unpack_array, dec_hook=lambda _, array: array)


def _pack_array(array: Any) -> msgspec.msgpack.Ext:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return msgspec.msgpack.Ext(ARRAY_CODE, buffer.getbuffer())


def _pack_compactly(array: Any) -> msgspec.msgpack.Ext:
    differences = to_differences(np.asarray(array))
    return msgspec.msgpack.Ext(DIFFERENCES_CODE, pack(differences)) if differences else _pack_array(array)


def _unpack_array(code: int, data: memoryview) -> Any:
    if code == DIFFERENCES_CODE:
        return from_differences(unpack(bytes(data), Differences))
    return np.load(io.BytesIO(data), allow_pickle=False)
