"""Stores structs that hold NumPy arrays, in a form that loads fast and runs no code."""

import io
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Struct

StructT = TypeVar("StructT", bound=Struct)
ARRAY_CODE = 1


def pack(value: Struct) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_pack_array)


def unpack(data: bytes, declared: type[StructT]) -> StructT:
    return msgspec.msgpack.decode(data, type=declared, ext_hook=_unpack_array, dec_hook=lambda _, array: array)


def _pack_array(array: Any) -> msgspec.msgpack.Ext:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return msgspec.msgpack.Ext(ARRAY_CODE, buffer.getbuffer())


def _unpack_array(code: int, data: memoryview) -> Any:
    return np.load(io.BytesIO(data), allow_pickle=False)
