"""Rewrites a page of the site so that it needs no server."""

import posixpath
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, cast

from lxml import html

from competitions.organizing.static_site.addresses import on_site

# A template marks with data-live-only whatever else makes no sense without the server.
LIVE_ONLY = "//form | //*[@form] | //*[@data-live-only] | //*[@data-countdown] | //iframe"
LINKS = "//@href | //@src | //@srcset"
IS_CONTROL = "boolean(ancestor::nav | ancestor::footer | self::*[contains(concat(' ', @class, ' '), ' button ')])"
IS_TYPED = "boolean(ancestor::*[contains(@class, 'prose')]) and not(ancestor::figure)"
# The stubs of lxml lack most methods of its HTML elements.
Element = Any
PARSER = html.HTMLParser(encoding="utf-8", huge_tree=True)


class SavedFile(NamedTuple):
    name: str
    is_attachment: bool


class Page:
    def __init__(self, address: str, content: bytes) -> None:
        self.address = address
        self.root = cast(Element, html.document_fromstring(content, parser=PARSER))
        for element in self.root.xpath(LIVE_ONLY):
            element.drop_tree()

    def targets(self) -> Iterator[str]:
        """The addresses on this site that the page links to or loads."""
        for element, _, link in self._links():
            # With made-up queries, a post could have each board copied hundreds of times.
            is_variant = "nofollow" in element.get("rel", "") or ("?" in link and element.xpath(IS_TYPED))
            if not is_variant and (target := on_site(link, self.address)):
                yield target

    def rewritten(self, name: str, file_of: Callable[[str], SavedFile | None], *, note: str) -> bytes:
        """For the file `name`. Links become relative, and those to what was not saved are taken out."""
        folder = "/" + posixpath.dirname(name)
        for element, attribute, link in list(self._links()):
            target = on_site(link, self.address)
            if target and (saved := file_of(target)):
                fragment = "".join(link.partition("#")[1:])
                element.set(attribute, posixpath.relpath("/" + saved.name, folder) + fragment)
                if saved.is_attachment and element.tag == "a":
                    element.set("download", "")
            elif target or element.tag != "a":
                _unlink(element)
        for menu in self.root.xpath("//nav[@aria-label='Site']"):
            menu.clear()
            menu.attrib.update({"aria-label": "Site", "class": "muted"})
            menu.text = note
        content: bytes = html.tostring(self.root, encoding="utf-8", doctype="<!doctype html>")
        return content

    def _links(self) -> Iterator[tuple[Element, str, str]]:
        for link in self.root.xpath(LINKS):
            if not link.startswith(("#", "data:")):
                yield link.getparent(), link.attrname, str(link)


def _unlink(element: Element) -> None:
    """A link's words stay, unless it was a button or in a menu. A picture leaves its description."""
    if element.tag == "img":
        element.text = element.get("alt")
    if element.tag in ("a", "img", "source") and not element.xpath(IS_CONTROL):
        element.drop_tag()
    else:
        element.drop_tree()
