"""Says where and why a file is not valid JSON."""

import re

from evaluation.findings import quoted

STRING_OR_NOT_FINITE = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity')
# Valid JSON, but too large for a float, so it is refused by its path like any other bad value.
NOT_FINITE = b"1e999"
SHOWN_BYTES = 30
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


def syntax_problem(data: bytes, error: str) -> tuple[str, str]:
    """The place and the message for an error of msgspec."""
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
