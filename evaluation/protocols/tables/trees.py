"""Reads HTML as the tree that TEDS compares: a table's elements down to its cells."""

import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any, cast

from lxml import etree
from msgspec import Struct

from evaluation.findings import quoted
from evaluation.formats.text import cleaned
from evaluation.formats.xml import SAFE, Element

MOST_ATTRIBUTES = 1_000
SPAN = re.compile(r"\s*\+?\d{1,9}\s*")
CELL_END = re.compile(r"(?=</t[dh]>)")


class Node(Struct, gc=False):
    """`size` counts it and the nodes below it. A cell's `tokens` are its characters and its inner tags."""

    tag: str
    size: int = 1
    colspan: int = 1
    rowspan: int = 1
    tokens: Sequence[str] = ""

    @property
    def label(self) -> tuple[str, int, int]:
        return self.tag, self.colspan, self.rowspan


class Tree(Struct):
    """Each node follows its descendants, so `table` is the last. HTML with no table has no nodes."""

    nodes: list[Node] = []
    # Elements inside cells, such as `b`.
    inner_tags: int = 0

    @property
    def cells(self) -> list[Node]:
        return [node for node in self.nodes if node.tag == "td"]

    @property
    def nested_size(self) -> int:
        """Each node counts once for each of its ancestors. The time to compare two trees grows with this."""
        return sum(node.size - 1 for node in self.nodes)


class _AttributeLimit:
    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(attributes) > MOST_ATTRIBUTES:
            raise ValueError(f"found {len(attributes):,} attributes in one tag; the limit is {MOST_ATTRIBUTES:,}")

    def close(self) -> None:
        """lxml requires it of a parser's target."""


def check_attributes(html: str) -> None:
    """Raises ValueError. It builds no element, which takes time by the square of the attributes."""
    etree.fromstring(_encoded(html), etree.HTMLParser(encoding="utf-8", target=cast(Any, _AttributeLimit()), **SAFE))


def read_tree(html: str) -> Tree:
    """The first table. Raises ValueError."""
    parser = etree.HTMLParser(encoding="utf-8", **SAFE)
    root = etree.fromstring(_encoded(html), parser)
    # The parser drops whatever follows such an error.
    if parser.error_log.filter_from_fatals():
        raise ValueError("found elements nested too deeply to read; close each tag that you open")
    if root is None or (table := next(root.iter("table"), None)) is None:
        return Tree()
    for heading in list(table.iter("th")):
        heading.tag = "td"
    nodes: list[Node] = []
    _add_nodes(table, nodes)
    return Tree(nodes, inner_tags=sum(1 for _ in table.iter()) - len(nodes))


def _encoded(html: str) -> bytes:
    # The readers' NFC joins the end of a tag to a combining stroke that follows it.
    return html.replace("≯", ">\u0338").encode(errors="replace")


def _add_nodes(element: Element, nodes: list[Node]) -> None:
    if element.tag == "td":
        tokens = list(_tokens(element)) if len(element) else _normalized(element.text)
        nodes.append(Node("td", colspan=_span(element, "colspan"), rowspan=_span(element, "rowspan"), tokens=tokens))
        return
    first = len(nodes)
    for child in element:
        _add_nodes(child, nodes)
    nodes.append(Node(element.tag, size=len(nodes) - first + 1))


def _tokens(cell: Element) -> Iterator[str]:
    """As in the official script, `unk` has no closing tag, and text that follows an inner table's cell is dropped."""
    for event, element in etree.iterwalk(cell, ("start", "end")):
        if event == "start":
            if element is not cell:
                yield f"<{element.tag}>"
            yield from _normalized(element.text)
        elif element is not cell:
            if element.tag != "unk":
                yield f"</{element.tag}>"
            if element.tag != "td":
                yield from _normalized(element.tail)


def _normalized(text: str | None) -> str:
    """The bars keep outer spaces, which the official script counts."""
    return cleaned(f"|{text}|")[1:-1] if text else ""


def _span(cell: Element, name: str) -> int:
    if (value := cell.get(name)) is None:
        return 1
    if not SPAN.fullmatch(value):
        raise ValueError(f'found {quoted(value)} as a {name}; expected a whole number, as in {name}="2"')
    return int(value.strip())


class Tokens(Struct):
    tokens: list[str]


class Annotation(Struct):
    """A table as PubTabNet's JSON Lines hold it: the tags of its structure, and apart from them each cell's content."""

    structure: Tokens
    cells: list[Tokens]

    def html(self) -> str:
        """Raises ValueError."""
        start, *rest = CELL_END.split("".join(self.structure.tokens))
        if len(rest) != len(self.cells):
            raise ValueError(f'expected {len(rest):,} entries in "cells", one for each </td>, not {len(self.cells):,}')
        # A longer token is a tag.
        contents = ("".join(token if token[1:] else escape(token) for token in cell.tokens) for cell in self.cells)
        html = start + "".join(content + tags for content, tags in zip(contents, rest, strict=True))
        # FinTabNet's structure includes the `table` tags, and PubTabNet's does not.
        return html if "<table" in start else f"<table>{html}</table>"
