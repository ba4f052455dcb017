"""Finds every value that does not fit its declared type. msgspec alone stops at the first, and gives no path as data.

To word a message yourself, declare `Annotated[type, Meta(description=...)]`. The description follows "expected".
"""

from collections.abc import Iterator, Mapping
from functools import cache
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec
from msgspec import Meta, Raw, Struct

from evaluation.findings import counted, first_few, printable, quoted
from evaluation.formats.json_syntax import as_written

DESCRIBED_BYTES = 10_000
# A search holds all parts of a value at once, and a part such as `0` takes 20 times its length in memory.
SEARCHED_BYTES = 8_000_000
MOST_KEYS = 20_000_000
ITEMS_A_BLOCK = 1_000
# Paths and messages.
Mismatches = Iterator[tuple[str, str]]

fields_of = cache(msgspec.structs.fields)


class AnyObject(Struct, gc=False):
    """Fits every JSON object, and keeps nothing of it."""


@cache
def decoder(declared: Any) -> msgspec.json.Decoder[Any]:
    """It takes numbers in quotes for numbers."""
    return msgspec.json.Decoder(declared, strict=False, float_hook=as_written)


def mismatches(value: Raw, declared: Any, path: str = "", causes: Mapping[str, str] = {}) -> Mismatches:
    """`causes` says what an unexpected key points to, such as the format of another task."""
    if not (error := _error(value, declared)):
        return
    in_parts = _in_parts(value, declared, path, causes)
    if first := next(in_parts, None):
        yield first
        yield from in_parts
    elif error.__cause__ and _is_searchable_object(value):
        # It was raised by a `__post_init__`.
        yield path, str(error.__cause__)
    else:
        # A key given twice, whose first value is the bad one, hides from the search.
        once = ", and each key once" if _is_struct(declared) and _is_searchable_object(value) else ""
        yield path, f"found {_described(value)}{expected(declared) or f'; {printable(str(error)[:200])}'}{once}"


def expected(declared: Any, words: str = "; expected ") -> str:
    """The end of a message, if the type is a struct or has a description."""
    if _is_struct(declared):
        keys = " and ".join(f'"{key}"' for key in required_keys(declared))
        return words + (f"an object with {keys}" if keys else "an object")
    notes = (note for note in get_args(declared) if isinstance(note, Meta))
    return next((words + note.description for note in notes if note.description), "")


def expected_list(declared: type[Struct]) -> str:
    return expected(declared, "; expected a list in which each entry is ")


def required_keys(declared: Any) -> list[str]:
    return [field.encode_name for field in fields_of(declared) if field.required]


def _in_parts(value: Raw, declared: Any, path: str, causes: Mapping[str, str]) -> Mismatches:
    origin, arguments = get_origin(declared), get_args(declared)
    if origin in (Annotated, Union, UnionType):
        for choice in arguments[:1] if origin is Annotated else arguments:
            yield from _in_parts(value, choice, path, causes)
    elif _is_struct(declared) and _is_searchable_object(value):
        yield from _in_fields(decoder(dict[str, Raw]).decode(value), declared, path, causes)
    elif origin is dict and _is_searchable_object(value):
        for key, member in decoder(dict[str, Raw]).decode(value).items():
            yield from mismatches(member, arguments[1], f"{path}[{quoted(key)}]", causes)
    elif origin is list and _is_struct(arguments[0]) and _is_searchable_list(value):
        items = decoder(list[Raw]).decode(value)
        for start in range(0, len(items), ITEMS_A_BLOCK):
            block = items[start : start + ITEMS_A_BLOCK]
            if _error(b"[%b]" % b",".join(block), declared):
                for position, item in enumerate(block, start):
                    yield from mismatches(item, arguments[0], f"{path}[{position}]", causes)


def _in_fields(members: dict[str, Raw], declared: Any, path: str, causes: Mapping[str, str]) -> Mismatches:
    fields = {field.encode_name: field for field in fields_of(declared)}
    for key, field in fields.items():
        if key in members:
            yield from mismatches(members[key], field.type, ".".join(filter(None, (path, key))), causes)
        elif field.required:
            keys = first_few(list(members), 5) or "none"
            cause = next((f"; {causes[other]}" for other in members if other in causes), "")
            yield path, f'has no "{key}" (its keys: {keys}){expected(field.type)}{cause}'
    if declared.__struct_config__.forbid_unknown_fields:
        for key in sorted(members.keys() - fields.keys()):
            yield path, f"has the unknown key {quoted(key)}; expected one of: {', '.join(fields)}"


def _error(value: Raw | bytes, declared: Any) -> Exception | None:
    try:
        decoder(declared).decode(value)
    except (msgspec.DecodeError, RecursionError) as error:
        return error
    return None


def _is_searchable_object(value: Raw) -> bool:
    return memoryview(value)[0] == ord("{") and (len(value) < MOST_KEYS or bytes(value).count(b":") <= MOST_KEYS)


def _is_searchable_list(value: Raw) -> bool:
    """A list of objects may have any size, since objects count towards the limit `total_records`."""
    return memoryview(value)[0] == ord("[") and (len(value) <= SEARCHED_BYTES or not _error(value, list[AnyObject]))


def _is_struct(declared: Any) -> bool:
    return isinstance(declared, type) and issubclass(declared, Struct) and not declared.__struct_config__.array_like


def _described(raw: Raw) -> str:
    if len(raw) > DESCRIBED_BYTES:
        return f"a long value starting {quoted(bytes(memoryview(raw)[:40]).decode(errors='ignore'))}"
    try:
        value = msgspec.json.decode(raw)
    except (msgspec.DecodeError, RecursionError):
        return "NaN, infinity or a number out of range"
    match value:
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
