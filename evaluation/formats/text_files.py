"""The text of an upload's files, and the warnings that concern all of them together."""

import re

from evaluation.findings import Findings, Problem, Refusal, counted, first_few
from evaluation.formats.text import WINDOWS_1252, decode, with_plain_line_ends
from evaluation.limits import MEGABYTE

# Joining files leaves the byte order mark of each at the start of a line.
LEADING_MARKS = re.compile("^\ufeff+", re.MULTILINE)
MARK_IN_JSON = re.compile(r"\\u[fF][eE][fF][fF]")
NOT_IN_WINDOWS_1252 = "\x81\x8d\x8f\x90\x9d"
MOST_LETTERS_BY_CHANCE = 8
LAST_OF_TWO_BYTES = "\u07ff"
# One emoji makes Python hold every character of a text in four bytes.
MOST_MEGABYTES_NOT_ASCII = 512


class TextReader:
    def __init__(self) -> None:
        # By file, the first line with a byte order mark inside it.
        self._marked: dict[str, int] = {}
        self._either: set[str] = set()
        self._not_western: set[str] = set()

    def read(self, data: bytes, name: str, encoding: str) -> str:
        if len(data) > MOST_MEGABYTES_NOT_ASCII * MEGABYTE and not data.isascii():
            limit = f"the limit for one text file that is not ASCII is {MOST_MEGABYTES_NOT_ASCII} MB"
            raise Refusal([Problem(name, "", f"is {len(data) / MEGABYTE:,.1f} MB; {limit}")])
        text = decode(data, name, encoding)
        if encoding == WINDOWS_1252:
            if any(control in text for control in NOT_IN_WINDOWS_1252):
                self._not_western.add(name)
        elif encoding and _may_be_utf8_by_chance(data, text, encoding):
            self._either.add(name)
        # MS-DOS ends a joined file with Ctrl-Z.
        text = with_plain_line_ends(text.rstrip("\x1a"))
        if "\ufeff" in text:
            text = LEADING_MARKS.sub("", text)
        escaped = MARK_IN_JSON.search(text) if "\\" in text else None
        if (position := escaped.start() if escaped else text.find("\ufeff")) >= 0:
            self._marked.setdefault(name, text.count("\n", 0, position) + 1)
        return text

    def warn(self, findings: Findings) -> None:
        if self._marked:
            name, line = next(iter(self._marked.items()))
            findings.warn(
                f"A byte order mark (U+FEFF) stands inside a line in {counted(len(self._marked), 'file')}, first in "
                f"{name}, line {line}. It cannot be seen, but counts as a character of its text."
            )
        if self._not_western:
            findings.warn(
                f"Read {counted(len(self._not_western), 'file')} as Windows-1252 with bytes that are no letters in it: "
                f"{first_few(sorted(self._not_western))}. The encoding is likely another, so letters may be misread."
            )
        if self._either:
            findings.warn(
                f"Read {counted(len(self._either), 'file')} as UTF-8 that could be in the stated encoding too: "
                f"{first_few(sorted(self._either))}. To be sure of every letter, save all files as UTF-8."
            )


def _may_be_utf8_by_chance(data: bytes, text: str, encoding: str) -> bool:
    """A letter or two in GBK often are, and then read as UTF-8's letters of two bytes. Longer texts all but never."""
    if not 0 < len(data) - len(text) <= MOST_LETTERS_BY_CHANCE or text.encode() != data:
        return False
    try:
        return max(text) <= LAST_OF_TWO_BYTES and data.decode(encoding) != text
    except UnicodeDecodeError:
        return False
