"""Reads a file that holds one JSON value, such as an object of lists or an object keyed by sample."""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from evaluation.arrays import byte_count
from evaluation.findings import Findings, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.json_problems import decoder, expected, mismatches
from evaluation.formats.json_syntax import syntax_problem, with_numbers_for_nan

ValueT = TypeVar("ValueT")
# All values are in memory at once.
MOST_VALUES = 50_000_000


def read_json(file: InputFile, declared: type[ValueT], findings: Findings) -> ValueT:
    """`declared` is any type that msgspec decodes. Raises Refusal, with the path of each value that does not fit."""
    data = file.utf8()
    findings.add_to_total("total_records", byte_count(data, "{"), file.name)
    if len(data) > MOST_VALUES and byte_count(data, ",") + byte_count(data, "[") > MOST_VALUES:
        findings.refuse(file.name, "", f"has too many values; the limit is {MOST_VALUES:,}")
    with collector_paused():
        value: ValueT = _decode(file, data, declared, findings)
        if isinstance(value, dict) and (problem := repeated_key_problem(with_numbers_for_nan(data))):
            findings.refuse(file.name, "", problem)
    return value


def _decode(file: InputFile, data: bytes, declared: Any, findings: Findings) -> Any:
    with suppress(msgspec.DecodeError, RecursionError):
        return decoder(declared).decode(data)
    if not data.strip():
        findings.refuse(file.name, "", f"the file is empty{expected(declared)}")
    try:
        value = decoder(Raw).decode(with_numbers_for_nan(data))
    except (msgspec.DecodeError, RecursionError):
        findings.refuse(file.name, *syntax_problem(data.decode()))
    with suppress(msgspec.DecodeError, RecursionError):
        return decoder(declared).decode(value)
    for path, message in mismatches(value, declared):
        findings.problem(file.name, path, message)
    raise findings.refusal()


class _Key:
    """Unlike strings, no two of these are equal, so a dict keeps repeated keys."""

    def __init__(self, text: str) -> None:
        self.text = text


def repeated_key_problem(data: bytes | Raw) -> str:
    """A message if a key of this object comes twice. msgspec would silently keep the last."""
    keys = msgspec.json.decode(data, type=dict[_Key, Raw], dec_hook=lambda _, text: _Key(text))
    repeated = [text for text, count in Counter(key.text for key in keys).items() if count > 1]
    return f"{quoted(repeated[0])} appears twice; expected it once" if repeated else ""


@contextmanager
def collector_paused() -> Iterator[None]:
    """Decoded JSON has no cycles, and looking for them among millions of points doubles the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
