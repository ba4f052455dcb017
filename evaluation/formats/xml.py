"""Reads XML as a tree, or as a stream where files are large. No entity is expanded and nothing is fetched."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, cast

from lxml import etree

from evaluation.findings import Findings, Problem, Refusal
from evaluation.formats.files import InputFile

Element = etree._Element

CHUNK = 2**16
# Tags and attributes. Each takes a few hundred bytes in a tree.
MOST_TREE_NODES = 5_000_000
# The text is decoded already, and editors leave declarations that follow a blank line.
DECLARATION = re.compile(r"\A\s*+<\?xml\s[^>]*\?>")
SAFE: dict[str, Any] = {"no_network": True, "remove_comments": True, "remove_pis": True}


class MalformedXml(Refusal):
    """Ends the reading of one file. Catch it to go on with the others."""

    def __init__(self, file: InputFile, where: str, message: str) -> None:
        super().__init__([Problem(file.name, where, message)])
        self.where = where
        self.message = message


def read_tree(file: InputFile, findings: Findings, *, html: bool = False) -> Element:
    """The root element. `root.iter("{*}TextLine")` finds a tag in any namespace. Raises Refusal.

    With `html`, as for hOCR, end tags may be missing and HTML's entities are known.
    """
    text = _checked_text(file)
    elements = text.count("<") - text.count("</")
    findings.add_to_total("total_records", elements, file.name)
    if elements + text.count("=") > MOST_TREE_NODES:
        raise MalformedXml(file, "", f"has too many elements and attributes; the limit is {MOST_TREE_NODES:,}")
    parser = etree.HTMLParser(encoding="utf-8", **SAFE) if html else etree.XMLParser(resolve_entities=False, **SAFE)
    try:
        root = etree.fromstring(text.encode(errors="replace"), parser)
    except etree.XMLSyntaxError:
        root = None
    # After a DOCTYPE, an undefined entity is only a warning, and its text would be lost.
    for error in cast(Any, parser).error_log:
        if root is None or error.level_name == "FATAL" or error.type_name == "WAR_UNDECLARED_ENTITY":
            raise _malformed(file, text, error)
    if root is None:
        raise MalformedXml(file, "", "has no element")
    return root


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


def _checked_text(file: InputFile) -> str:
    text = DECLARATION.sub(lambda found: "\n" * found[0].count("\n"), file.text())
    # libxml2 expands entities inside attributes whatever it is told, so none may be declared.
    if (start := text.find("<!ENTITY")) >= 0:
        line = text.count("\n", 0, start) + 1
        message = "declares an entity, and entities are never expanded; write its value out and remove the DOCTYPE"
        raise MalformedXml(file, f"line {line}", message)
    if not text.strip():
        raise MalformedXml(file, "", "is empty; expected XML")
    return text


def _chunks(file: InputFile) -> Iterator[Iterator[tuple[str, Any]]]:
    text = _checked_text(file)
    parser = etree.XMLPullParser(("start", "end"), resolve_entities=False, **SAFE)
    try:
        for start in range(0, len(text), CHUNK):
            parser.feed(text[start : start + CHUNK].encode(errors="replace"))
            yield parser.read_events()
            # With entities left alone, lxml lets an undefined one pass and silently starts a new document.
            for fatal in parser.feed_error_log.filter_from_fatals():
                raise _malformed(file, text, fatal)
        parser.close()
        yield parser.read_events()
    except etree.XMLSyntaxError as error:
        raise _malformed(file, text, parser.feed_error_log.filter_from_errors()[0]) from error


def _malformed(file: InputFile, text: str, error: Any) -> MalformedXml:
    """`error` is an entry of lxml's error log."""
    line = error.line
    content = "".join(text.split("\n", line)[line - 1 : line])
    if re.search("=\\s*[“”„‘’]", content):
        cause = '; the line has typographic quotes, where XML needs plain ones (")'
    elif re.search(r"&(?!(amp|lt|gt|quot|apos|#\w+);)", content):
        cause = "; write a & as &amp;"
    elif error.type_name == "ERR_DOCUMENT_END":
        cause = "; put everything inside one root element"
    else:
        cause = ""
    shown = " ".join(error.message.split())[:200]
    return MalformedXml(file, f"line {line}", f"is not well-formed XML ({shown}){cause}")
