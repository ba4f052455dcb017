"""Cuts a JSON file into its entries: those of a list, of JSON Lines, of a wrapped list or of a keyed object."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import count, islice
from types import GenericAlias
from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct

from evaluation.findings import Findings, first_few, printable, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.json_objects import repeated_key_problem
from evaluation.formats.json_problems import MOST_KEYS, decoder, expected, expected_list, required_keys
from evaluation.formats.json_syntax import syntax_problem, with_numbers_for_nan
from evaluation.formats.table import NAME_HEADINGS, heading_key

LIST_OF_OBJECTS = re.compile(rb"\s*\[\s*[{\]]")
FILLED_LIST = re.compile(rb"\[\s*\{")
OBJECT = re.compile(rb"\s*\{")
OTHER_AFTER_OBJECT = re.compile(rb"\}\s*+,\s*+[^{]")
NESTED = re.compile(rb"[\[{]")
BY_COLUMNS = 'found a table by columns; expected an object for each sample, as to_json(orient="records") writes them'
SHOWN_BYTES = 30
# An entry such as `{}` takes 20 times its length in memory.
MANY_ENTRIES = 5_000_000
MOST_SETTINGS = 20
MEMBERS = decoder(dict[str, Raw])


class Entries(NamedTuple):
    """Unparsed values, and the JSON path or the line of each."""

    values: list[Raw]
    place: Callable[[int], str] = "[{}]".format
    is_keyed: bool = False


class _ShapeError(Exception):
    """The JSON is valid, but its entries cannot be told."""

    def __init__(self, message: str, where: str = "") -> None:
        self.message, self.where = message, where


def split_entries(
    file: InputFile, declared: type[Struct], findings: Findings, keyed_as: tuple[str, str] | None = None
) -> Entries:
    """Reports a file that has none.

    With `keyed_as`, each member of an object keyed by sample becomes an entry, its key and value under these names.
    """
    data = file.text().encode()
    objects = data.count(b"{")
    findings.add_to_total("total_records", objects, file.name)
    try:
        with suppress(msgspec.DecodeError):
            return _split(data, objects, declared, keyed_as)
        return _split(with_numbers_for_nan(data), objects, declared, keyed_as)
    except _ShapeError as error:
        findings.problem(file.name, error.where, error.message)
    except msgspec.DecodeError:
        findings.problem(file.name, *syntax_problem(data.decode(), in_lines=bool(OBJECT.match(data))))
    except RecursionError:
        findings.problem(file.name, "", f"its brackets are nested too deeply{expected_list(declared)}")
    return Entries([])


def _split(data: bytes, objects: int, declared: type[Struct], keyed_as: tuple[str, str] | None) -> Entries:
    if LIST_OF_OBJECTS.match(data):
        return Entries(_listed(data, objects, declared))
    if OBJECT.match(data):
        return _in_objects(data, objects, declared, keyed_as)
    if start := data.lstrip()[:SHOWN_BYTES].decode(errors="ignore"):
        msgspec.json.decode(data, type=Raw)
    found = f"found {quoted(start)}" if start else "the file is empty"
    raise _ShapeError(f"{found}{expected_list(declared)}")


def _listed(data: bytes, objects: int, declared: type[Struct]) -> list[Raw]:
    """The list starts with an object. If only objects follow one, it has no more entries than the file has objects."""
    is_large = len(data) > 2 * MANY_ENTRIES
    if is_large and (objects > MANY_ENTRIES or OTHER_AFTER_OBJECT.search(data)) and data.count(b",") > MANY_ENTRIES:
        _check_keys(declared, lambda entry: msgspec.json.decode(data, type=GenericAlias(list, entry)))
    return msgspec.json.decode(data, type=list[Raw])


def _check_keys(declared: type[Struct], decode_all: Callable[[type[Struct]], object]) -> None:
    """Stops at the first entry without its keys, where entries may be too many to hold."""
    passed = count()
    keys = {field.name: field.encode_name for field in msgspec.structs.fields(declared) if field.required}
    counting = {"__post_init__": lambda _: next(passed)}
    try:
        decode_all(msgspec.defstruct("Entry", [(key, Raw) for key in keys], rename=keys, namespace=counting, gc=False))
    except msgspec.ValidationError:
        raise _ShapeError(f"found something else{expected(declared)}", f"[{next(passed)}]") from None


def _in_objects(data: bytes, objects: int, declared: type[Struct], keyed_as: tuple[str, str] | None) -> Entries:
    if len(data) > MOST_KEYS and data.count(b":") > MOST_KEYS:
        raise _ShapeError(f"has too many keys; the limit is {MOST_KEYS:,}, unless the file is one plain list")
    try:
        members = MEMBERS.decode(data)
    except msgspec.DecodeError:
        return _in_lines(data, declared)
    if members.keys() >= set(keyed_as or required_keys(declared)):
        return _one_record(data, members, declared)
    lists = [key for key, value in members.items() if FILLED_LIST.match(value)]
    if len(lists) > 1:
        raise _ShapeError(f"found an object with several lists ({first_few(lists)}); expected just one")
    if lists:
        path = printable(lists[0][:SHOWN_BYTES])
        return Entries(_listed(bytes(members[lists[0]]), objects, declared), lambda position: f"{path}[{position}]")
    if not keyed_as:
        found = f"found one object (its keys: {first_few(list(islice(members, 4))) or 'none'})"
        raise _ShapeError(f"{found}{expected_list(declared)}")
    if wrapped := _wrapped_object(members, keyed_as[1]):
        return _keyed(bytes(wrapped), MEMBERS.decode(wrapped), *keyed_as)
    if heading_key(next(iter(members), "")) in NAME_HEADINGS or NESTED.match(members.get("columns", b"")):
        return _one_record(data, members, declared)
    return _keyed(data, members, *keyed_as)


def _wrapped_object(members: dict[str, Raw], value_key: str) -> Raw | None:
    """The keyed object among a few settings. Records would share their keys, and two large objects are ambiguous."""
    if len(members) > MOST_SETTINGS:
        return None
    keys = {name: MEMBERS.decode(value).keys() for name, value in members.items() if OBJECT.match(value)}
    largest = max(keys, key=lambda name: len(keys[name]), default="")
    if not (inner := keys.pop(largest, None)) or value_key in inner:
        return None
    most = min(len(inner), MOST_SETTINGS)
    are_settings = all(len(other) < most and other.isdisjoint(inner) for other in keys.values())
    return members[largest] if are_settings else None


def _one_record(data: bytes, members: dict[str, Raw], declared: type[Struct]) -> Entries:
    if all(map(NESTED.match, members.values())):
        raise _ShapeError(BY_COLUMNS)
    return _in_lines(data, declared)


def _in_lines(data: bytes, declared: type[Struct]) -> Entries:
    if len(data) > 2 * MANY_ENTRIES:
        _check_keys(declared, lambda entry: msgspec.json.Decoder(entry).decode_lines(data))
    values = decoder(Raw).decode_lines(data)

    @cache
    def lines() -> list[int]:
        return [number for number, line in enumerate(io.BytesIO(data), 1) if line.strip()]

    def place(position: int) -> str:
        # Indented objects that follow one another are read too.
        return f"line {lines()[position]}" if len(lines()) == len(values) else f"[{position}]"

    return Entries(values, place)


def _keyed(data: bytes, members: dict[str, Raw], name_key: str, value_key: str) -> Entries:
    if problem := repeated_key_problem(data):
        raise _ShapeError(problem)
    keys, entries = list(members), []
    for key, value in zip(keys, map(bytes, members.values()), strict=True):
        is_record = value.startswith(b"{") and b":" in value
        rest = value[1:] if is_record else b'"%b":%b}' % (value_key.encode(), value)
        entries.append(Raw(b'{"%b":%b,%b' % (name_key.encode(), msgspec.json.encode(key), rest)))
    return Entries(entries, lambda position: f"[{quoted(keys[position])}]", is_keyed=True)
