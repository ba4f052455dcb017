"""Cuts a JSON list into its entries, or says where and why the file is no such list."""

import re
from contextlib import suppress
from types import GenericAlias

import msgspec
from msgspec import Raw, Struct

from evaluation.findings import Findings, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.json_problems import expected_list, expected_object

STRING_OR_NOT_FINITE = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity')
# Valid JSON, but too large for a float, so it is refused by its path like any other bad value.
NOT_FINITE = b"1e999"
LIST_OF_OBJECTS = re.compile(rb"\s*\[\s*[{\]]")
SHOWN_BYTES = 30
# An entry such as `{}` takes 20 times its length in memory.
MANY_ENTRIES = 5_000_000
# Each is tried on the last character before a syntax error, a line break, and the text from the error on.
CAUSES = {
    r"\n.?[“”„‘’]": 'it has typographic quotes, as word processors write them; JSON needs straight ones (")',
    r"\n('|True|False|None|np\.|array|tensor|\()": "it looks like printed Python; write it with json.dump",
    r"\n(nan|-?inf)": "NaN and infinity are not allowed",
    r"\n(//|/\*|#)": "JSON has no comments",
    r"\n```": "it has the ``` lines of a Markdown code block; remove them",
    r",\n[\]}]": "JSON allows no comma before a closing bracket",
    r"[\]}]\n[\[{]": "a comma is missing, or several JSON documents were joined; write one list",
    r"\n(\.\.\.|…)": "the dots of the example stand for more entries; leave them out",
}


def split_entries(file: InputFile, declared: type[Struct], findings: Findings) -> list[Raw]:
    """The entries of the file's list, still unparsed. Reports a file that has no list."""
    expected = expected_list(declared)
    data = file.text().encode(errors="replace")
    with suppress(msgspec.DecodeError, RecursionError):
        if LIST_OF_OBJECTS.match(data):
            return _entries(data, declared)
    if b"NaN" in data or b"Infinity" in data:
        data = STRING_OR_NOT_FINITE.sub(lambda match: match[1] or NOT_FINITE, data)
    try:
        if LIST_OF_OBJECTS.match(data):
            return _entries(data, declared)
        if data.strip():
            msgspec.json.decode(data, type=Raw)
        findings.problem(file.name, "", f"{_opening(data)}; expected {expected}")
    except msgspec.ValidationError as error:
        position = str(error).rpartition("`$")[2].rstrip("`")
        findings.problem(file.name, position, f"found something else; expected {expected_object(declared)}")
    except msgspec.DecodeError as error:
        findings.problem(file.name, *_syntax_problem(data, str(error)))
    except RecursionError:
        findings.problem(file.name, "", f"its brackets are nested too deeply; expected {expected}")
    return []


def _entries(data: bytes, declared: type[Struct]) -> list[Raw]:
    """Raises ValidationError at the first entry without its keys, in a list that may be too long to hold."""
    if len(data) > 2 * MANY_ENTRIES and data.count(b",") > MANY_ENTRIES:
        keys = [(field.name, Raw) for field in msgspec.structs.fields(declared) if field.required]
        msgspec.json.decode(data, type=GenericAlias(list, msgspec.defstruct("Entry", keys, gc=False)))
    return msgspec.json.decode(data, type=list[Raw])


def _opening(data: bytes) -> str:
    start = data.lstrip()[:SHOWN_BYTES].decode(errors="ignore")
    if start.startswith("{"):
        return f"found one object, starting {quoted(start)}, with no [ ] around it"
    return f"found {quoted(start)}" if start else "the file is empty"


def _syntax_problem(data: bytes, error: str) -> tuple[str, str]:
    located = re.fullmatch(r"JSON is malformed: (.*) \(byte (\d+)\)", error)
    if not located:
        return "end of file", "the JSON stops before its closing brackets; the file may have been cut off"
    reason, position = located[1], int(located[2])
    # Some errors are reported one byte late.
    nearby = [_context(data, at) for at in (position, max(position - 1, 0))]
    cause = next((cause for text in nearby for sign, cause in CAUSES.items() if re.search(sign, text)), reason)
    line_start = data.rfind(b"\n", 0, position) + 1
    line, column = data.count(b"\n", 0, position) + 1, len(data[line_start:position].decode(errors="ignore")) + 1
    shown = data[max(position - SHOWN_BYTES, line_start) : position + SHOWN_BYTES].decode(errors="ignore")
    return f"line {line}, column {column}", f"not valid JSON near {quoted(shown.strip())}: {cause}"


def _context(data: bytes, position: int) -> str:
    before = data[:position].rstrip()[-1:]
    after = data[position : position + SHOWN_BYTES].replace(b"\n", b" ")
    return (before + b"\n" + after).decode(errors="ignore")
