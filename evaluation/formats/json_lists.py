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

from evaluation.arrays import byte_count
from evaluation.findings import Findings, Refusal, first_few, printable, quoted, refuse
from evaluation.formats.files import InputFile
from evaluation.formats.json_objects import repeated_key_problem
from evaluation.formats.json_problems import MOST_KEYS, decoder, expected, expected_list, required_keys
from evaluation.formats.json_syntax import syntax_problem, with_numbers_for_nan
from evaluation.formats.table import NAME_HEADINGS, heading_key

LIST_OF_OBJECTS = re.compile(rb"\s*\[\s*[{\]]")
FIRST_KEY = re.compile(rb'[ \t\n]*+\[[ \t\n]*+(?P<entry>\{)\s*+(?P<key>"\w{1,40}")')
LIST_END = re.compile(rb"\][ \t\n]*+")
FILLED_LIST = re.compile(rb"\[\s*\{")
OBJECT = re.compile(rb"\s*\{")
OTHER_AFTER_OBJECT = re.compile(rb"\}\s*+,\s*+[^{]")
NESTED = re.compile(rb"[\[{]")
BY_COLUMNS = 'found a table by columns; expected an object for each sample, as to_json(orient="records") writes them'
SHOWN_BYTES = 30
# An entry such as `{}` takes 20 times its length in memory.
MANY_ENTRIES = 5_000_000
MOST_SETTINGS = 20
# As a multiple of the size that was asked for.
LONGEST_RUN = 4
MEMBERS = decoder(dict[str, Raw])


class Entries(NamedTuple):
    """Unparsed values, and the JSON path or the line of each. With `in_runs`, each value is "entry, entry, ..."."""

    values: list[Raw]
    place: Callable[[int], str] = "[{}]".format
    is_keyed: bool = False
    in_runs: bool = False

    def singly(self, values: list[Raw]) -> list[Raw]:
        return msgspec.json.decode(b"[%b]" % b",".join(values), type=list[Raw]) if self.in_runs else values


def split_entries(
    file: InputFile,
    declared: type[Struct],
    findings: Findings,
    keyed_as: tuple[str, str] | None = None,
    *,
    run_bytes: int = 0,
) -> Entries:
    """Reports a file that has none.

    With `keyed_as`, each member of an object keyed by sample becomes an entry, its key and value under these names.
    With `run_bytes`, a plain list may come in runs of about that size.
    """
    data = file.utf8()
    objects = byte_count(data, "{")
    findings.add_to_total("total_records", objects, file.name)
    if run_bytes and not _may_be_too_long(data, objects) and (runs := _runs(data, run_bytes)):
        return Entries(runs, in_runs=True)
    try:
        with suppress(msgspec.DecodeError):
            return _split(data, objects, declared, keyed_as)
        return _split(with_numbers_for_nan(data), objects, declared, keyed_as)
    except Refusal as refusal:
        # The JSON is valid, but its entries cannot be told.
        findings.problem(file.name, refusal.problems[0].where, refusal.problems[0].message)
    except msgspec.DecodeError:
        findings.problem(file.name, *syntax_problem(data.decode(), in_lines=bool(OBJECT.match(data))))
    except RecursionError:
        findings.problem(file.name, "", f"its brackets are nested too deeply{expected_list(declared)}")
    return Entries([])


def _runs(data: bytes, run_bytes: int) -> list[Raw]:
    """Cuts a list where its first key comes again, which is faster than finding each entry. Empty if that fails."""
    first, end = FIRST_KEY.match(data), data.rfind(b"]")
    if not first or not LIST_END.fullmatch(data, end):
        return []
    between = re.compile(rb"\}\s*+(,)\s*+\{\s*+" + re.escape(first["key"]))
    runs, start = [], first.start("entry")
    while start < end:
        cut = between.search(data, start + run_bytes)
        stop = cut.start(1) if cut else end
        if stop - start > LONGEST_RUN * run_bytes:
            return []
        runs.append(Raw(memoryview(data)[start:stop]))
        start = stop + 1
        try:
            # A cut within an entry leaves a bracket or a quotation mark open.
            decoder(Raw).decode(b"[%b]" % runs[-1])
        except (msgspec.DecodeError, RecursionError):
            return []
    return runs


def _split(data: bytes, objects: int, declared: type[Struct], keyed_as: tuple[str, str] | None) -> Entries:
    if LIST_OF_OBJECTS.match(data):
        return Entries(_listed(data, objects, declared))
    if OBJECT.match(data):
        return _in_objects(data, objects, declared, keyed_as)
    if start := data.lstrip()[:SHOWN_BYTES].decode(errors="ignore"):
        msgspec.json.decode(data, type=Raw)
    found = f"found {quoted(start)}" if start else "the file is empty"
    refuse("", "", f"{found}{expected_list(declared)}")


def _listed(data: bytes, objects: int, declared: type[Struct]) -> list[Raw]:
    if _may_be_too_long(data, objects):
        _check_keys(declared, lambda entry: msgspec.json.decode(data, type=GenericAlias(list, entry)))
    return msgspec.json.decode(data, type=list[Raw])


def _may_be_too_long(data: bytes, objects: int) -> bool:
    """The list starts with an object. If only objects follow one, it has no more entries than the file has objects."""
    if len(data) <= 2 * MANY_ENTRIES or byte_count(data, ",") <= MANY_ENTRIES:
        return False
    return objects > MANY_ENTRIES or bool(OTHER_AFTER_OBJECT.search(data))


def _check_keys(declared: type[Struct], decode_all: Callable[[type[Struct]], object]) -> None:
    """Stops at the first entry without its keys, where entries may be too many to hold."""
    passed = count()
    keys = {field.name: field.encode_name for field in msgspec.structs.fields(declared) if field.required}
    counting = {"__post_init__": lambda _: next(passed)}
    try:
        decode_all(msgspec.defstruct("Entry", [(key, Raw) for key in keys], rename=keys, namespace=counting, gc=False))
    except msgspec.ValidationError:
        refuse("", f"[{next(passed)}]", f"found something else{expected(declared)}")


def _in_objects(data: bytes, objects: int, declared: type[Struct], keyed_as: tuple[str, str] | None) -> Entries:
    if len(data) > MOST_KEYS and byte_count(data, ":") > MOST_KEYS:
        refuse("", "", f"has too many keys; the limit is {MOST_KEYS:,}, unless the file is one plain list")
    try:
        members = MEMBERS.decode(data)
    except msgspec.DecodeError:
        return _in_lines(data, declared)
    if members.keys() >= set(keyed_as or required_keys(declared)):
        return _one_record(data, members, declared)
    lists = [key for key, value in members.items() if FILLED_LIST.match(value)]
    if len(lists) > 1:
        refuse("", "", f"found an object with several lists ({first_few(lists)}); expected just one")
    if lists:
        path = printable(lists[0][:SHOWN_BYTES])
        return Entries(_listed(bytes(members[lists[0]]), objects, declared), lambda position: f"{path}[{position}]")
    if not keyed_as:
        found = f"found one object (its keys: {first_few(list(islice(members, 4))) or 'none'})"
        refuse("", "", f"{found}{expected_list(declared)}")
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
        refuse("", "", BY_COLUMNS)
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
        refuse("", "", problem)
    keys, entries = list(members), []
    for key, value in zip(keys, map(bytes, members.values()), strict=True):
        is_record = value.startswith(b"{") and b":" in value
        rest = value[1:] if is_record else b'"%b":%b}' % (value_key.encode(), value)
        entries.append(Raw(b'{"%b":%b,%b' % (name_key.encode(), msgspec.json.encode(key), rest)))
    return Entries(entries, lambda position: f"[{quoted(keys[position])}]", is_keyed=True)
