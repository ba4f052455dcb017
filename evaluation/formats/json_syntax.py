"""Says where and why a file is not valid JSON."""

import json
import re

from evaluation.findings import quoted

STRING_OR_NOT_FINITE = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity')
# Valid JSON, but too large for a float, so it is refused by its path like any other bad value.
NOT_FINITE = b"1e999"
SHOWN_CHARACTERS = 30
# The standard parser says where it failed, but it is slow, and holds the lists that it has read.
SEARCHED_VALUES = 20_000_000
PARSER = json.JSONDecoder(object_pairs_hook=len, parse_float=len, parse_int=len)
NEXT_VALUE = re.compile(r"[^ \t\n]")
# What is left of a text, a number or a word where a file was cut off.
UNFINISHED = re.compile(r'(?:"(?:[^"\\]++|\\.)*+\\?|[a-z\d.+-]{0,5})\s*+')
# The one fault that the standard parser lets pass.
HALF_A_CHARACTER = re.compile(r"\\ud[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..)\\ud[c-f]", re.IGNORECASE)
# Each is tried on the last character before a syntax error, a line break, and the text from the error on.
CAUSES = {
    r"\n.?[“”„‘’]": 'it has typographic quotes, as word processors write them; JSON needs straight ones (")',
    r"\n('|True|False|None|np\.|array|tensor|\()": "it looks like printed Python; write it with json.dump",
    r"\n(nan|-?inf)": "NaN and infinity are not allowed",
    r"\n(//|/\*|#)": "JSON has no comments",
    r"\n```": "it has the ``` lines of a Markdown code block; remove them",
    r",\n[\]}]": "JSON allows no comma before a closing bracket",
    r"[\]}]\n[\[{]": "a comma is missing, or several JSON documents were joined; write one list",
    r"}\n,": "several objects need [ ] around them, or a line each and no commas between",
    r"\n\ufeff": "it has a byte order mark inside a line, as after joining files; remove it",
    r"\n(\.\.\.|…)": "the dots of the example stand for more entries; leave them out",
}


def with_numbers_for_nan(data: bytes) -> bytes:
    """Python writes NaN and Infinity, which do no harm under a key that is not read."""
    if b"NaN" in data or b"Infinity" in data:
        return STRING_OR_NOT_FINITE.sub(lambda match: match[1] or NOT_FINITE, data)
    return data


def as_written(number: str) -> str | None:
    """A decimal number whose type is not declared keeps its digits. NaN, which marks a gap, is no value."""
    return None if number == NOT_FINITE.decode() else number


def syntax_problem(text: str, *, in_lines: bool = False) -> tuple[str, str]:
    """The place and the message for text that msgspec has refused. With `in_lines`, values may follow one another."""
    if text.count(",") + text.count("[") > SEARCHED_VALUES:
        return "", "not valid JSON, and too large to search for the fault; the file may have been cut off"
    try:
        end = 0
        while in_lines and (start := NEXT_VALUE.search(text, end)):
            _, end = PARSER.raw_decode(text, start.start())
        if not in_lines:
            PARSER.decode(text)
    except json.JSONDecodeError as error:
        if error.pos and UNFINISHED.fullmatch(text, error.pos):
            return "end of file", "the JSON stops before its closing brackets; the file may have been cut off"
        return _located(text, error.pos, error.msg.removesuffix(" at"))
    except RecursionError:
        return "", "its brackets are nested too deeply"
    half = HALF_A_CHARACTER.search(text)
    return _located(text, half.start(), "this escape is half of a character") if half else ("", "not valid JSON")


def _located(text: str, position: int, reason: str) -> tuple[str, str]:
    # Python versions differ on whether a stray comma or the bracket after it is at fault.
    nearby = [_context(text, at) for at in (position, position + 1)]
    cause = next((cause for near in nearby for sign, cause in CAUSES.items() if re.search(sign, near)), reason)
    line, line_start = text.count("\n", 0, position) + 1, text.rfind("\n", 0, position) + 1
    shown = text[max(position - SHOWN_CHARACTERS, line_start) : position + SHOWN_CHARACTERS]
    return f"line {line}, column {position - line_start + 1}", f"not valid JSON near {quoted(shown.strip())}: {cause}"


def _context(text: str, position: int) -> str:
    after = text[position : position + SHOWN_CHARACTERS].lstrip().replace("\n", " ")
    return text[:position].rstrip()[-1:] + "\n" + after
