"""Stores structs that hold NumPy arrays and references to files, in a form that loads fast and runs no code."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Struct

from evaluation.differences import Differences, from_differences, to_differences
from evaluation.formats.files import FileReference, InputFile

StructT = TypeVar("StructT", bound=Struct)
ARRAY_CODE = 1
DIFFERENCES_CODE = 2
FILE_CODE = 3


def pack(value: Struct, *, compact: bool = False) -> bytes:
    """`compact` takes a little longer each way. It is for what will be compressed and kept."""
    return msgspec.msgpack.encode(value, enc_hook=partial(_encode, compact))


def unpack(data: bytes, declared: type[StructT], find_file: Callable[[str], InputFile] | None = None) -> StructT:
    """`find_file` is called with the name of a FileReference whenever that is opened."""
    decode = partial(_decode, find_file)
    return msgspec.msgpack.decode(data, type=declared, ext_hook=decode, dec_hook=lambda _, value: value)


def _encode(compact: bool, value: Any) -> msgspec.msgpack.Ext:
    if isinstance(value, FileReference):
        return msgspec.msgpack.Ext(FILE_CODE, value.name.encode())
    if compact and (differences := to_differences(np.asarray(value))):
        return msgspec.msgpack.Ext(DIFFERENCES_CODE, pack(differences))
    buffer = io.BytesIO()
    np.save(buffer, value, allow_pickle=False)
    return msgspec.msgpack.Ext(ARRAY_CODE, buffer.getbuffer())


def _decode(find_file: Callable[[str], InputFile] | None, code: int, data: memoryview) -> Any:
    if code == FILE_CODE:
        return FileReference(str(data, "utf-8"), find_file)
    if code == DIFFERENCES_CODE:
        return from_differences(unpack(bytes(data), Differences))
    return np.load(io.BytesIO(data), allow_pickle=False)
