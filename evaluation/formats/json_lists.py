"""Cuts a JSON file into its entries: those of a list, of JSON Lines, of a wrapped list or of a keyed object."""

import io
import json
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import islice
from types import GenericAlias
from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct

from evaluation.findings import Findings, first_few, printable, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.json_problems import expected_list, expected_object
from evaluation.formats.json_syntax import syntax_problem, with_numbers_for_nan
from evaluation.formats.table import NAME_HEADINGS, heading_key

LIST_OF_OBJECTS = re.compile(rb"\s*\[\s*[{\]]")
FILLED_LIST = re.compile(rb"\[\s*\{")
OBJECT = re.compile(rb"\s*\{")
NESTED = re.compile(rb"[\[{]")
BY_COLUMNS = 'found a table by columns; expected an object for each sample, as to_json(orient="records") writes them'
SHOWN_BYTES = 30
# An entry such as `{}` takes 20 times its length in memory.
MANY_ENTRIES = 5_000_000
MOST_KEYS = 20_000_000
MOST_SETTINGS = 20


class Entries(NamedTuple):
    """Unparsed values, and the JSON path or the line of each."""

    values: list[Raw]
    place: Callable[[int], str] = "[{}]".format
    is_keyed: bool = False


class _ShapeError(Exception):
    """The JSON is valid, but its entries cannot be told."""


def split_entries(
    file: InputFile, declared: type[Struct], findings: Findings, keyed_as: tuple[str, str] | None = None
) -> Entries:
    """Reports a file that has none.

    With `keyed_as`, each member of an object keyed by sample becomes an entry, its key and value under these names.
    """
    data = file.text().encode()
    findings.add_to_total("total_records", data.count(b"{"), file.name)
    try:
        with suppress(msgspec.DecodeError):
            return _split(data, declared, keyed_as)
        data = with_numbers_for_nan(data)
        return _split(data, declared, keyed_as)
    except _ShapeError as error:
        findings.problem(file.name, "", str(error))
    except msgspec.ValidationError as error:
        position = str(error).partition("`$")[2].rstrip("`")
        findings.problem(file.name, position, f"found something else; expected {expected_object(declared)}")
    except msgspec.DecodeError as error:
        findings.problem(file.name, *syntax_problem(data, str(error)))
    except RecursionError:
        findings.problem(file.name, "", f"its brackets are nested too deeply; expected {expected_list(declared)}")
    return Entries([])


def _split(data: bytes, declared: type[Struct], keyed_as: tuple[str, str] | None) -> Entries:
    if LIST_OF_OBJECTS.match(data):
        return Entries(_listed(data, declared))
    if OBJECT.match(data):
        return _in_objects(data, declared, keyed_as)
    if start := data.lstrip()[:SHOWN_BYTES].decode(errors="ignore"):
        msgspec.json.decode(data, type=Raw)
    found = f"found {quoted(start)}" if start else "the file is empty"
    raise _ShapeError(f"{found}; expected {expected_list(declared)}")


def _listed(data: bytes, declared: type[Struct]) -> list[Raw]:
    """Raises ValidationError at the first entry without its keys, in a list that may be too long to hold."""
    if len(data) > 2 * MANY_ENTRIES and data.count(b",") > MANY_ENTRIES:
        msgspec.json.decode(data, type=GenericAlias(list, _with_keys_of(declared)))
    return msgspec.json.decode(data, type=list[Raw])


def _in_objects(data: bytes, declared: type[Struct], keyed_as: tuple[str, str] | None) -> Entries:
    if len(data) > MOST_KEYS and data.count(b":") > MOST_KEYS:
        raise _ShapeError(f"has too many keys; the limit is {MOST_KEYS:,}, unless the file is one plain list")
    try:
        members = _members_of(data)
    except msgspec.DecodeError:
        return _in_lines(data, declared)
    if members.keys() >= set(keyed_as or _with_keys_of(declared).__struct_fields__):
        return _one_record(data, members, declared)
    lists = [key for key, value in members.items() if FILLED_LIST.match(value)]
    if len(lists) > 1:
        raise _ShapeError(f"found an object with several lists ({first_few(lists)}); expected just one")
    if lists:
        path = printable(lists[0][:SHOWN_BYTES])
        return Entries(_listed(bytes(members[lists[0]]), declared), lambda position: f"{path}[{position}]")
    if not keyed_as:
        found = f"found one object (its keys: {first_few(list(islice(members, 4))) or 'none'})"
        raise _ShapeError(f"{found}; expected {expected_list(declared)}")
    if wrapped := _wrapped_object(members, keyed_as[1]):
        return _keyed(bytes(wrapped), _members_of(wrapped), *keyed_as)
    if heading_key(next(iter(members), "")) in NAME_HEADINGS or NESTED.match(members.get("columns", b"")):
        return _one_record(data, members, declared)
    return _keyed(data, members, *keyed_as)


def _wrapped_object(members: dict[str, Raw], value_key: str) -> Raw | None:
    """The keyed object among a few settings. Records would share their keys, and two large objects are ambiguous."""
    if len(members) > MOST_SETTINGS:
        return None
    keys = {name: _members_of(value).keys() for name, value in members.items() if OBJECT.match(value)}
    largest = max(keys, key=lambda name: len(keys[name]), default="")
    if not (inner := keys.pop(largest, None)) or value_key in inner:
        return None
    most = min(len(inner), MOST_SETTINGS)
    are_settings = all(len(other) < most and other.isdisjoint(inner) for other in keys.values())
    return members[largest] if are_settings else None


def _members_of(data: bytes | Raw) -> dict[str, Raw]:
    return msgspec.json.decode(data, type=dict[str, Raw])


def _one_record(data: bytes, members: dict[str, Raw], declared: type[Struct]) -> Entries:
    if all(map(NESTED.match, members.values())):
        raise _ShapeError(BY_COLUMNS)
    return _in_lines(data, declared)


def _in_lines(data: bytes, declared: type[Struct]) -> Entries:
    if len(data) > 2 * MANY_ENTRIES:
        msgspec.json.Decoder(_with_keys_of(declared)).decode_lines(data)
    values = msgspec.json.Decoder(Raw).decode_lines(data)

    @cache
    def lines() -> list[int]:
        return [number for number, line in enumerate(io.BytesIO(data), 1) if line.strip()]

    def place(position: int) -> str:
        # Indented objects that follow one another are read too.
        return f"line {lines()[position]}" if len(lines()) == len(values) else f"[{position}]"

    return Entries(values, place)


def _keyed(data: bytes, members: dict[str, Raw], name_key: str, value_key: str) -> Entries:
    # msgspec keeps only the last of two equal keys.
    keys: list[str] = json.loads(data, object_pairs_hook=lambda pairs: [key for key, _ in pairs], parse_int=len)
    if len(keys) > len(members):
        [(repeated, _)] = Counter(keys).most_common(1)
        raise _ShapeError(f"{quoted(repeated)} appears twice; expected it once")
    entries = []
    for key, value in zip(keys, map(bytes, members.values()), strict=True):
        is_record = value.startswith(b"{") and b":" in value
        rest = value[1:] if is_record else b'"%b":%b}' % (value_key.encode(), value)
        entries.append(Raw(b'{"%b":%b,%b' % (name_key.encode(), msgspec.json.encode(key), rest)))
    return Entries(entries, lambda position: f"[{quoted(keys[position])}]", is_keyed=True)


@cache
def _with_keys_of(declared: type[Struct]) -> type[Struct]:
    keys = [(field.name, Raw) for field in msgspec.structs.fields(declared) if field.required]
    return msgspec.defstruct("Entry", keys, gc=False)
