"""Finds every value that does not fit its declared type. msgspec alone stops at the first, and gives no path as data.

To word a message yourself, declare `Annotated[type, Meta(description=...)]`. The description follows "expected".
"""

from collections.abc import Iterator, Mapping
from functools import cache
from types import GenericAlias, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import msgspec
from msgspec import Raw, Struct, inspect
from msgspec.structs import FieldInfo

from evaluation.findings import Findings, counted, first_few, quoted
from evaluation.formats.json_syntax import as_written

DESCRIBED_BYTES = 10_000
# A search holds all parts of a value at once, and a part such as `0` takes 20 times its length in memory.
SEARCHED_BYTES = 8_000_000
MOST_KEYS = 20_000_000
ITEMS_A_BLOCK = 1_000
TYPE_NAMES = {
    inspect.BoolType: "true or false",
    inspect.IntType: "a whole number",
    inspect.FloatType: "a number",
    inspect.StrType: "text in quotes",
    inspect.DateTimeType: "a date and time",
    inspect.NoneType: "null",
    inspect.DictType: "an object",
}
BOUNDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below", "pattern": "matching"}
BOUNDS |= {"min_length": "of length at least", "max_length": "of length at most"}


class AnyObject(Struct, gc=False):
    """Fits every JSON object, and keeps nothing of it."""


@cache
def decoder(declared: Any) -> msgspec.json.Decoder[Any]:
    """It takes numbers in quotes for numbers."""
    return msgspec.json.Decoder(declared, strict=False, float_hook=as_written)


def report_mismatches(
    file: str, path: str, value: Raw, declared: Any, findings: Findings, causes: Mapping[str, str] = {}
) -> None:
    """`causes` says what an unexpected key points to, such as the format of another task."""
    for where, message in _Search(findings, causes).mismatches(value, declared, path):
        findings.problem(file, where.removeprefix("."), message)


def expected(declared: Any) -> str:
    return _expected(_type_info(declared))


def expected_list(declared: Any) -> str:
    return expected(GenericAlias(list, declared))


class _Search:
    """Yields paths and messages."""

    def __init__(self, findings: Findings, causes: Mapping[str, str]) -> None:
        self._findings, self._causes = findings, causes

    def mismatches(self, value: Raw, declared: Any, path: str) -> Iterator[tuple[str, str]]:
        try:
            decoder(declared).decode(value)
        except (msgspec.DecodeError, RecursionError) as error:
            parts = self._in_parts(value, declared, path)
            if first := next(parts, None):
                yield first
                yield from parts
            elif error.__cause__ and _is_searchable_object(value):
                # It was raised by a `__post_init__`.
                yield path, str(error.__cause__)
            elif self._findings.room:
                # A key given twice, whose first value is the bad one, hides from the search.
                once = ", and each key once" if _is_struct(declared) and _is_searchable_object(value) else ""
                yield path, f"found {_described(value)}; expected {expected(declared)}{once}"
            else:
                yield path, ""

    def _in_parts(self, value: Raw, declared: Any, path: str) -> Iterator[tuple[str, str]]:
        origin, arguments = get_origin(declared), get_args(declared)
        if origin in (Annotated, Union, UnionType):
            for choice in arguments[:1] if origin is Annotated else arguments:
                yield from self._in_parts(value, choice, path)
        elif _is_struct(declared) and _is_searchable_object(value):
            yield from self._in_fields(decoder(dict[str, Raw]).decode(value), declared, path)
        elif origin is dict and _is_searchable_object(value):
            for key, member in decoder(dict[str, Raw]).decode(value).items():
                yield from self.mismatches(member, arguments[1], f"{path}[{quoted(key)}]")
        elif origin is list and _is_struct(arguments[0]) and _is_searchable_list(value):
            items = decoder(list[Raw]).decode(value)
            for start in range(0, len(items), ITEMS_A_BLOCK):
                block = items[start : start + ITEMS_A_BLOCK]
                if not _fits(b"[%b]" % b",".join(block), declared):
                    for position, item in enumerate(block, start):
                        yield from self.mismatches(item, arguments[0], f"{path}[{position}]")

    def _in_fields(self, members: dict[str, Raw], declared: type[Struct], path: str) -> Iterator[tuple[str, str]]:
        fields = _fields(declared)
        for key, field in fields.items():
            if key in members:
                yield from self.mismatches(members[key], field.type, f"{path}.{key}")
            elif field.required:
                keys = first_few(list(members), 5) or "none"
                cause = next((f"; {self._causes[other]}" for other in members if other in self._causes), "")
                yield path, f'has no "{key}" (its keys: {keys}); expected {expected(field.type)}{cause}'
        if declared.__struct_config__.forbid_unknown_fields:
            for key in sorted(members.keys() - fields.keys()):
                yield path, f"has the unknown key {quoted(key)}; expected one of: {', '.join(fields)}"


def _fits(value: Raw | bytes, declared: Any) -> bool:
    try:
        decoder(declared).decode(value)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def _is_searchable_object(value: Raw) -> bool:
    return memoryview(value)[0] == ord("{") and (len(value) < MOST_KEYS or bytes(value).count(b":") <= MOST_KEYS)


def _is_searchable_list(value: Raw) -> bool:
    """A list of objects may have any size, since objects count towards the limit `total_records`."""
    is_list = memoryview(value)[0] == ord("[")
    return is_list and (len(value) <= SEARCHED_BYTES or _fits(value, list[AnyObject]))


def _is_struct(declared: Any) -> bool:
    return isinstance(declared, type) and issubclass(declared, Struct) and not declared.__struct_config__.array_like


@cache
def _fields(declared: type[Struct]) -> dict[str, FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(declared)}


_type_info = cache(inspect.type_info)


def _expected(info: inspect.Type) -> str:
    match info:
        case inspect.Metadata():
            return (info.extra_json_schema or {}).get("description") or _expected(info.type)
        case inspect.UnionType():
            return " or ".join(map(_expected, info.types))
        case inspect.LiteralType():
            return " or ".join(msgspec.json.encode(value).decode() for value in info.values)
        case inspect.StructType():
            keys = " and ".join(f'"{field.encode_name}"' for field in info.fields if field.required)
            return f"an object with {keys}" if keys else "an object"
        case inspect.TupleType():
            return f"a list of {len(info.item_types)} entries, the first being {_expected(info.item_types[0])}"
    bounds = [f"{words} {limit}" for key, words in BOUNDS.items() if (limit := getattr(info, key, None)) is not None]
    bounded = f" ({', '.join(bounds)})" if bounds else ""
    if isinstance(info, inspect.CollectionType):
        return f"a list{bounded} in which each entry is {_expected(info.item_type)}"
    return TYPE_NAMES.get(type(info), "another kind of value") + bounded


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
