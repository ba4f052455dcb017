"""Reads XML as a stream, so that memory does not grow with the file. Nothing is expanded and nothing is fetched."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, cast

from lxml import etree

from evaluation.findings import Problem, Refusal
from evaluation.formats.files import InputFile

Element = etree._Element

CHUNK = 2**16
# The text is decoded already, and editors leave declarations that follow a blank line.
DECLARATION = re.compile(r"\A\s*+<\?xml\s[^>]*\?>")
POSITION = re.compile(r",? line \d+, column \d+.*", re.DOTALL)


class MalformedXml(Refusal):
    """Ends the reading of one file. Catch it to go on with the others."""

    def __init__(self, file: InputFile, where: str, message: str) -> None:
        super().__init__([Problem(file.name, where, message)])
        self.where = where
        self.message = message


def walk(file: InputFile) -> Iterator[tuple[bool, str, Element]]:
    """Each element as it opens (True) and as it closes (False), with its plain name. Raises MalformedXml.

    Attributes are there at both events, and text at the second. Children may be gone by then.
    """
    root = None
    for events in _chunks(file):
        for event, element in events:
            if root is None:
                root = element
            yield event == "start", plain_name(element.tag), element
        # Only the last child at each depth can still be open.
        branch = root
        while branch is not None and len(branch):
            del branch[:-1]
            branch = branch[0]


@lru_cache(maxsize=256)
def plain_name(name: str) -> str:
    """In lower case, without its namespace."""
    return name.rpartition("}")[2].lower()


def attributes(element: Element) -> dict[str, str]:
    """By plain name. Most elements of a file have the same names, so these are looked at just once."""
    given = cast("dict[str, str]", dict(element.items()))
    return given if _are_plain(*given) else {plain_name(name): value for name, value in given.items()}


@lru_cache(maxsize=256)
def _are_plain(*names: str) -> bool:
    return names == tuple(map(plain_name, names))


def line_of(element: Element) -> str:
    return f"line {element.sourceline}"


def _chunks(file: InputFile) -> Iterator[Iterator[tuple[str, Any]]]:
    text = DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), file.text())
    # libxml2 expands entities inside attributes whatever it is told, so none may be declared.
    if (start := text.find("<!ENTITY")) >= 0:
        line = text.count("\n", 0, start) + 1
        message = "declares an entity, and entities are never expanded; write its value out and remove the DOCTYPE"
        raise MalformedXml(file, f"line {line}", message)
    if not text.strip():
        raise MalformedXml(file, "", "is empty; expected XML")
    parser = etree.XMLPullParser(
        ("start", "end"), resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        for start in range(0, len(text), CHUNK):
            parser.feed(text[start : start + CHUNK].encode(errors="replace"))
            yield parser.read_events()
            # With entities left alone, lxml lets an undefined one pass and silently starts a new document.
            for fatal in parser.feed_error_log.filter_from_fatals():
                raise _malformed(file, text, fatal.line, fatal.message)
        parser.close()
        yield parser.read_events()
    except etree.XMLSyntaxError as error:
        raise _malformed(file, text, error.lineno or 1, POSITION.sub("", error.msg)) from error


def _malformed(file: InputFile, text: str, line: int, reason: str) -> MalformedXml:
    content = "".join(text.split("\n", line)[line - 1 : line])
    if re.search("=\\s*[“”„‘’]", content):
        cause = '; the line has typographic quotes, where XML needs plain ones (")'
    elif re.search(r"&(?!(amp|lt|gt|quot|apos|#\w+);)", content):
        cause = "; write a & as &amp;"
    elif "Extra content" in reason:
        cause = "; put everything inside one root element"
    else:
        cause = ""
    shown = " ".join(reason.split())[:200]
    return MalformedXml(file, f"line {line}", f"is not well-formed XML ({shown}){cause}")
