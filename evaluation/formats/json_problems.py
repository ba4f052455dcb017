"""Finds every value that does not fit its declared type. msgspec alone stops at the first.

A field is declared as `Annotated[type, Meta(description=...)]`, where the description follows the word "expected".
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, get_args, get_origin

import msgspec
from msgspec import Raw, Struct

from evaluation.findings import counted, first_few, quoted

DESCRIBED_BYTES = 10_000
# A search holds all parts of a value at once.
SEARCHED_BYTES = 8_000_000


class Mismatch(Struct):
    """A value of the wrong kind, or, with a `missing` key, an object that lacks it."""

    path: str
    value: Raw
    expected: str
    missing: str = ""

    def message(self, causes: Mapping[str, str]) -> str:
        """`causes` says what an unexpected key points to, such as the format of another task."""
        if not self.missing:
            return f"found {_described(self.value)}; expected {self.expected}"
        keys = list(msgspec.json.decode(self.value, type=dict[str, Raw]))
        cause = next((f"; {causes[key]}" for key in keys if key in causes), "")
        return f'has no "{self.missing}" (its keys: {first_few(keys, 5) or "none"}); expected {self.expected}{cause}'


def mismatches(value: Raw, declared: Any, path: str) -> Iterator[Mismatch]:
    if _decoded(value, declared) is not msgspec.UNSET:
        return
    bare, expected = _explained(declared)
    if len(value) > SEARCHED_BYTES:
        yield Mismatch(path, value, expected)
    elif _is_struct(bare) and (members := _decoded(value, dict[str, Raw])) is not msgspec.UNSET:
        for field in _fields(bare):
            if field.name in members:
                yield from mismatches(members[field.name], field.type, f"{path}.{field.name}")
            elif field.required:
                yield Mismatch(path, value, _explained(field.type)[1], missing=field.name)
    elif _is_list_of_structs(bare) and (items := _decoded(value, list[Raw])) is not msgspec.UNSET:
        for position, item in enumerate(items):
            yield from mismatches(item, get_args(bare)[0], f"{path}[{position}]")
    else:
        yield Mismatch(path, value, expected)


def expected_object(declared: type[Struct]) -> str:
    keys = " and ".join(f'"{field.name}"' for field in _fields(declared) if field.required)
    return f"an object with {keys}" if keys else "an object"


def expected_list(declared: type[Struct]) -> str:
    return f"a list in which each entry is {expected_object(declared)}"


def _decoded(value: Raw, declared: Any) -> Any:
    try:
        return _decoder(declared).decode(value)
    except (msgspec.DecodeError, RecursionError):
        return msgspec.UNSET


@cache
def _decoder(declared: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(declared, strict=False)


@cache
def _fields(declared: type[Struct]) -> tuple[msgspec.structs.FieldInfo, ...]:
    return msgspec.structs.fields(declared)


@cache
def _explained(declared: Any) -> tuple[Any, str]:
    if _is_struct(declared):
        return declared, expected_object(declared)
    bare, *_, meta = get_args(declared)
    return bare, meta.description


def _is_struct(declared: Any) -> bool:
    return isinstance(declared, type) and issubclass(declared, Struct)


def _is_list_of_structs(declared: Any) -> bool:
    return get_origin(declared) is list and _is_struct(get_args(declared)[0])


def _described(raw: Raw) -> str:
    if len(raw) > DESCRIBED_BYTES:
        return f"a long value starting {quoted(bytes(memoryview(raw)[:40]).decode(errors='ignore'))}"
    match _decoded(raw, Any):
        case msgspec.UNSET:
            return "NaN, infinity or a number out of range"
        case str(text):
            return f"the text {quoted(text)}"
        case dict(members):
            return f"an object with the keys {first_few(list(members))}" if members else "an empty object"
        case []:
            return "an empty list"
        case list(items) if all(type(item) in (int, float) for item in items):
            return counted(len(items), "number")
        case list(items):
            cause = ", with text where numbers may belong" if b'"' in bytes(raw) and b"{" not in bytes(raw) else ""
            return f"a list of {counted(len(items), 'item')}, {quoted(msgspec.json.encode(items).decode())}{cause}"
        case _:
            return bytes(raw)[:40].decode()
