"""The text of an upload's files, and the warnings that concern all of them together."""

import re
from collections import defaultdict

from evaluation.findings import Findings, counted, first_few, refuse
from evaluation.formats.text import WINDOWS_1252, XML_ENCODING, decode, with_plain_line_ends
from evaluation.limits import MEGABYTE

# Joining files leaves the byte order mark of each at the start of a line.
LEADING_MARKS = re.compile("^\ufeff+", re.MULTILINE)
MARK_IN_JSON = re.compile(r"\\u[fF][eE][fF][fF]")
NOT_IN_WINDOWS_1252 = "\x81\x8d\x8f\x90\x9d"
MOST_LETTERS_BY_CHANCE = 8
LAST_OF_TWO_BYTES = "\u07ff"
# One emoji makes Python hold every character of a text in four bytes.
MOST_MEGABYTES_NOT_ASCII = 512
# Warnings, each about some of an upload's files.
NOT_WESTERN = (
    "Read {count} as Windows-1252 with bytes that are no letters in it: {names}. "
    "The encoding is likely another, so letters may be misread."
)
EITHER_ENCODING = (
    "Read {count} as UTF-8 that could be in the stated encoding too: {names}. "
    "To be sure of every letter, save all files as UTF-8."
)
MARK_INSIDE = (
    "A byte order mark (U+FEFF) stands inside a line in {count}, first in {first}. "
    "It cannot be seen, but counts as a character of its text."
)


class TextReader:
    def __init__(self) -> None:
        # By warning, the files that it concerns, and the place in each.
        self._warnings: defaultdict[str, dict[str, str]] = defaultdict(dict)

    def read(self, data: bytes, name: str, encoding: str) -> str:
        if len(data) > MOST_MEGABYTES_NOT_ASCII * MEGABYTE and not data.isascii():
            limit = f"the limit for one text file that is not ASCII is {MOST_MEGABYTES_NOT_ASCII} MB"
            refuse(name, "", f"is {len(data) / MEGABYTE:,.1f} MB; {limit}")
        text = decode(data, name, encoding)
        if encoding == WINDOWS_1252:
            if any(control in text for control in NOT_IN_WINDOWS_1252):
                self.add_warning(NOT_WESTERN, name)
        elif encoding and _may_be_utf8_by_chance(data, text, encoding):
            # Letter for letter, as in GBK, either reading is as likely. Twice as many letters seldom make a word.
            if len(data.decode(encoding)) == len(text):
                advice = "save every file as UTF-8, and state no encoding"
                refuse(name, "", f"is valid both as UTF-8 and as {encoding}, with different letters; {advice}")
            self.add_warning(EITHER_ENCODING, name)
        # MS-DOS ends a joined file with Ctrl-Z.
        text = with_plain_line_ends(text.rstrip("\x1a"))
        if "\ufeff" in text:
            text = LEADING_MARKS.sub("", text)
        escaped = MARK_IN_JSON.search(text) if "\\" in text else None
        if (position := escaped.start() if escaped else text.find("\ufeff")) >= 0:
            line = text.count("\n", 0, position) + 1
            self.add_warning(MARK_INSIDE, name, f"line {line}")
        return text

    def add_warning(self, warning: str, name: str, where: str = "") -> None:
        """It is given once for all files, and may hold their {count}, their {names} and the {first} place."""
        self._warnings[warning].setdefault(name, f"{name}, {where}" if where else name)

    def warn(self, findings: Findings) -> None:
        for warning, places in self._warnings.items():
            names, first = sorted(places), places[min(places)]
            findings.warn(warning.format(count=counted(len(names), "file"), names=first_few(names), first=first))


def is_plain_ascii(data: bytes) -> bool:
    """Whether `TextReader.read` would change nothing, and find nothing to warn of or refuse."""
    if not data.isascii() or b"\0" in data or b"\r" in data or data.endswith(b"\x1a") or XML_ENCODING.match(data):
        return False
    return not (b"\\" in data and re.search(MARK_IN_JSON.pattern.encode(), data))


def _may_be_utf8_by_chance(data: bytes, text: str, encoding: str) -> bool:
    """A letter or two in GBK often are, and then read as UTF-8's letters of two bytes. Longer texts all but never."""
    if not 0 < len(data) - len(text) <= MOST_LETTERS_BY_CHANCE or text.encode() != data:
        return False
    try:
        return max(text) <= LAST_OF_TWO_BYTES and data.decode(encoding) != text
    except UnicodeDecodeError:
        return False
