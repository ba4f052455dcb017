"""Reads the text of a page from PAGE, ALTO or hOCR, in any version."""

import re
from collections.abc import Iterable, Iterator
from math import inf, isfinite, isnan, nan
from typing import NamedTuple

from lxml import etree

from evaluation.findings import Findings, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.xml import Element, MalformedXml, line_of, plain_name, read_tree

HTML_SUFFIXES = (".hocr", ".html", ".htm", ".xhtml")
SUFFIXES = (".xml", *HTML_SUFFIXES)
# The roots of the files that eScriptorium, OCR-D and Transkribus export beside the pages.
METADATA = {"mets", "trpdocmetadata", "trpdoc"}
HOCR_LINES = {"ocr_line", "ocrx_line", "ocr_header", "ocr_footer", "ocr_caption", "ocr_textfloat"}
HTML_BREAKS = [f"{{*}}{tag}" for tag in ("br", "p", "div", "li", "td", "th", "h1", "h2", "h3", "h4", "h5", "h6")]
NUMBER = re.compile(r"-?\d++(?:\.\d++)?")
HOCR_BOX = re.compile(r"\bbbox([\d\s]*)")
# Warnings, each about some of an upload's files.
SKIPPED = "Skipped {count} of metadata: {names}."
LEFT_OUT = "Left out text that is in no text region of the reading order in {count}, first in {first}."
ONLY_IN_WORDS = "Left out words whose line has no text of its own in {count}, first in {first}."
ONLY_IN_REGIONS = "Left out regions whose text is not in their lines in {count}, first in {first}."


class Text(NamedTuple):
    """A line or a whole page, with its element's id and place.

    `box` is a line's left, top, right and bottom, and its page's width and height. It is empty if one is not given.
    """

    id: str
    where: str
    text: str
    box: tuple[float, ...] = ()


def read_texts(file: InputFile, findings: Findings, *, by_line: bool) -> list[Text]:
    """The whole page, or each of its lines. Nothing for a file of metadata. Raises MalformedXml."""
    root = read_tree(file, findings, html=file.suffix in HTML_SUFFIXES)
    kind = plain_name(root.tag)
    if kind in METADATA:
        file.reader.add_warning(SKIPPED, file.name)
        return []
    if kind not in READERS:
        raise MalformedXml(file, line_of(root), f"has the root element {quoted(kind)}; expected PAGE, ALTO or hOCR")
    parts = READERS[kind](root, file, by_line)
    if by_line:
        return [Text(line.get("id", line.get("ID", "")), line_of(line), text, _box(line)) for line, text in parts]
    return [Text("", "", "\n".join(text for _, text in parts))]


def _box(line: Element) -> tuple[float, ...]:
    """It only serves to show the line, so a faulty one is dropped and not refused."""
    page = next((each for each in line.iterancestors() if _is_page(each)), None)
    if page is None:
        return ()
    if (outline := line.find("{*}Coords")) is not None:
        points, size = _numbers(outline, "points"), _numbers(page, "imageWidth", "imageHeight")
    elif len(points := _numbers(line, "HPOS", "VPOS", "WIDTH", "HEIGHT")) == 4:
        left, top, width, height = points
        points, size = [left, top, left + width, top + height], _numbers(page, "WIDTH", "HEIGHT")
    else:
        points, size = _hocr_box(line), _hocr_box(page)[2:]
    if len(points) < 4 or len(size) != 2 or not all(map(isfinite, points + size)):
        return ()
    return min(points[0::2]), min(points[1::2]), max(points[0::2]), max(points[1::2]), *size


def _is_page(element: Element) -> bool:
    return plain_name(element.tag) == "page" or "ocr_page" in element.get("class", "").split()


def _numbers(element: Element, *attributes: str) -> list[float]:
    return [float(number) for name in attributes for number in NUMBER.findall(element.get(name, ""))]


def _hocr_box(element: Element) -> list[float]:
    found = HOCR_BOX.search(element.get("title", ""))
    return list(map(float, found[1].split())) if found else []


def _page(root: Element, file: InputFile, by_line: bool) -> Iterable[tuple[Element, str]]:
    lines = {line: _own_text(line, file) for line in root.iter("{*}TextLine")}
    regions = {}
    # Transkribus puts the lines of a table in cells, which are not PAGE's and which no reading order lists.
    for region in root.iter("{*}TextRegion", "{*}TableCell"):
        own_lines = list(region.iterchildren("{*}TextLine"))
        text = "\n".join(map(lines.__getitem__, own_lines)).strip()
        regions[region] = text or _own_text(region, file)
        if by_line and regions[region] and not text:
            file.reader.add_warning(ONLY_IN_REGIONS, file.name, line_of(region))
        for line in own_lines if text or not regions[region] else ():
            if not lines[line] and any(_own_text(word, file) for word in line.iterchildren("{*}Word")):
                file.reader.add_warning(ONLY_IN_WORDS, file.name, line_of(line))
    if by_line and any(regions.values()) and not any(lines.values()):
        raise MalformedXml(file, "", "has text in regions only; expected it in text lines, which are the samples")
    if by_line:
        return lines.items()
    loose = {line: text for line, text in lines.items() if line.getparent() not in regions}
    read = [(region, regions.pop(region)) for region in _in_reading_order(root, file)]
    for part in filter((regions | loose).get, (*regions, *loose)):
        file.reader.add_warning(LEFT_OUT, file.name, line_of(part))
    return read


def _in_reading_order(root: Element, file: InputFile) -> list[Element]:
    regions, order = list(root.iter("{*}TextRegion")), root.find("{*}Page/{*}ReadingOrder")
    listed = [] if order is None else list(dict.fromkeys(_listed_ids(order, file)))
    by_id = {region.get("id"): region for region in reversed(regions)}
    return [by_id[key] for key in listed if key in by_id] if listed else regions


def _listed_ids(group: Element, file: InputFile) -> Iterator[str]:
    for member in sorted(group, key=lambda member: _number(member, "index", inf, file)):
        if plain_name(member.tag).startswith("regionref"):
            yield member.get("regionRef", "")
        else:
            yield from _listed_ids(member, file)


def _own_text(element: Element, file: InputFile) -> str:
    """Of several readings, that with the lowest index; with no indexes, the most confident."""
    readings = list(element.iterchildren("{*}TextEquiv"))
    if any("index" in reading.attrib for reading in readings):
        readings.sort(key=lambda reading: _number(reading, "index", inf, file))
    elif len(readings) > 1:
        readings.sort(key=lambda reading: -_number(reading, "conf", -inf, file))
    if not readings:
        return ""
    content = readings[0].find("{*}Unicode")
    if content is None and _all_text(readings[0]).strip():
        raise MalformedXml(file, line_of(readings[0]), "found a TextEquiv with text; expected it in a Unicode element")
    return "" if content is None else _all_text(content).strip()


def _all_text(element: Element) -> str:
    return "".join(map(str, element.itertext())) if len(element) else element.text or ""


def _number(element: Element, attribute: str, default: float, file: InputFile) -> float:
    given = element.get(attribute)
    try:
        number = default if given is None else float(given)
    except ValueError:
        number = nan
    if isnan(number):
        raise MalformedXml(file, line_of(element), f"found {quoted(given)} as the {attribute}; expected a number")
    return number


def _alto(root: Element, file: InputFile, by_line: bool) -> Iterator[tuple[Element, str]]:
    for word in root.iter("{*}String"):
        if word.get("CONTENT") is None or next(word.iterancestors("{*}TextLine"), None) is None:
            raise MalformedXml(file, line_of(word), "found a String with no CONTENT or in no TextLine; expected both")
    for line in root.iter("{*}TextLine"):
        words = " ".join(word.get("CONTENT", "") for word in line.iterchildren("{*}String"))
        yield line, words + "".join(hyphen.get("CONTENT", "") for hyphen in line.iterchildren("{*}HYP"))


def _hocr(root: Element, file: InputFile, by_line: bool) -> Iterator[tuple[Element, str]]:
    pages = _innermost(root, {"ocr_page"})
    if not pages:
        raise MalformedXml(file, "", 'has no element of the class "ocr_page"; expected hOCR')
    # Rejected readings are `del` in the standard, and `choice_...` in Tesseract's output.
    for element in root.iter("{*}span"):
        if element.get("id", "").startswith("choice_"):
            element.tag = "del"
    etree.strip_elements(root, "{*}del", "{*}script", with_tail=False)
    for word in _innermost(root, {"ocrx_word"}):
        # A word's characters may each have an element, on a line of its own.
        text, tail = "".join(str(piece).strip() for piece in word.itertext()), word.tail
        word.clear()
        _rewrite(word, text, tail or " ", file)
    lines = _innermost(root, HOCR_LINES)
    for element in (*lines, *root.iter(*HTML_BREAKS)):
        _rewrite(element, None, f"\n{element.tail or ''}", file)
    return ((part, _all_text(part)) for part in (lines if by_line else pages))


def _rewrite(element: Element, text: str | None, tail: str, file: InputFile) -> None:
    """lxml reads control characters in HTML, but writes none."""
    try:
        element.tail = tail
        if text is not None:
            element.text = text
    except ValueError:
        raise MalformedXml(file, line_of(element), "found a control character in the text; remove it") from None


def _innermost(root: Element, classes: set[str]) -> list[Element]:
    """The elements of these classes that hold no other, as a caption may hold lines or be one."""

    def has_class(element: Element) -> bool:
        return not classes.isdisjoint(element.get("class", "").split())

    return [each for each in filter(has_class, root.iter("*")) if not any(map(has_class, each.iterdescendants("*")))]


READERS = {"pcgts": _page, "alto": _alto, "html": _hocr}
