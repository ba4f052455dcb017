"""Telling that two uploads hold the same truth, however they are packed, named or ordered."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
import numpy as np

from evaluation import pipeline
from evaluation.findings import Findings
from evaluation.formats.files import Source
from evaluation.packing import pack
from evaluation.protocol import AnyProtocol, Truth


def fingerprints(protocol: AnyProtocol, truth: Truth, sources: Sequence[Source]) -> list[str]:
    """Truths are the same if any of these agree. The files' own holds across protocols and options too."""
    with pipeline.open_truth(protocol, sources, Findings()) as files:
        of_files = _digest(sorted(_digest([file.read()]).encode() for file in files))
    return [of_files, _of_parsed(protocol, truth)]


def _of_parsed(protocol: AnyProtocol, truth: Truth) -> str:
    names, labels = list(map(_stem, truth.samples)), protocol.labels(truth)
    if labels is not None:
        return _digest([msgspec.msgpack.encode(sorted(zip(names, labels, strict=True)))])
    # Whole numbers are mostly indexes, which follow the order of the file.
    coordinates = [np.sort(array, axis=None).tobytes() for array in _float_arrays(truth) if array.size]
    if coordinates:
        return _digest([msgspec.msgpack.encode(sorted(names)), *coordinates])
    return _digest([pack(truth)])


def _stem(name: str) -> str:
    file = name.casefold().replace("\\", "/").rpartition("/")[2]
    return file.rpartition(".")[0] or file


def _float_arrays(value: object) -> Iterator[np.ndarray[Any, Any]]:
    if isinstance(value, msgspec.Struct):
        for field in msgspec.structs.astuple(value):
            yield from _float_arrays(field)
    elif isinstance(value, np.ndarray) and value.dtype.kind == "f":
        yield value


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()
