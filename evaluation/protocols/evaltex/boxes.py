"""Reads boxes, in XML and in ICDAR 2013's text, and holds both to the same rules."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from msgspec import Meta

from evaluation.findings import Findings, first_few, quoted
from evaluation.formats import xml
from evaluation.formats.coordinate_lines import CoordinateLines, unquoted
from evaluation.formats.files import InputFile
from evaluation.formats.per_image import sample_name
from evaluation.formats.text import cleaned
from evaluation.geometry.neighbours import overlapping_pairs
from evaluation.geometry.pixels import may_be_fractions, require_pixels
from evaluation.geometry.runs import expand, slices_of_about
from evaluation.limits import Limits, total
from evaluation.protocols.evaltex.layout import REJECTED_TEXT, Box, Layout, Picture
from evaluation.protocols.evaltex.rectangles import LARGEST, snapped

LARGE_BOX = 300
BOXES_PER_BLOCK = 20_000

SIDES = ("left", "top", "right", "bottom")
OTHER_NAMINGS = ("xmin ymin xmax ymax", "minx miny maxx maxy", "x0 y0 x1 y1", "x1 y1 x2 y2", "l t r b")
LINES = CoordinateLines([SIDES, *map(str.split, OTHER_NAMINGS)], 'left, top, right, bottom and optionally "text"')
MORE_CORNERS = re.compile(r"(?:[-+]?\d[\d.eE+-]*+(?:[,;\s]++|$)){4}")

BOX_TAGS = {"object", "taggedrectangle"}
BOX_ATTRIBUTES = ("x", "y", "width", "height")
SIZE_ATTRIBUTES = {"size": ("width", "height"), "resolution": ("x", "y")}
NAME_TAGS = {"imagename", "name"}
# What the ICDAR 2003 and Street View Text files hold besides boxes.
OTHER_TAGS = {"taggedrectangles", "address", "lex"}
# lxml takes time with the square of their number to list them.
MOST_ATTRIBUTES = 100
FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}


class EvaLTexLimits(Limits, frozen=True):
    large_box_overlaps: Annotated[int, Meta(ge=1, title="Overlapping pairs of large boxes an image")] = 10_000
    mask_runs: Annotated[int, Meta(ge=1, title="Runs of white pixels a mask")] = 5_000_000
    total_runs: Annotated[int, total("runs of white pixels")] = 75_000_000


@dataclass(frozen=True)
class Checks:
    """What the readers of all formats hold a picture to. `most` detections is None for truth."""

    limits: EvaLTexLimits
    most: int | None
    findings: Findings

    def text(self, text: str) -> str:
        if len(text) > (limit := self.limits.transcription_characters):
            raise ValueError(f"the text has {len(text):,} characters; the limit is {limit:,}")
        return text.strip()

    def add_box(self, picture: Picture, box: Box, text: str, rejected: bool, leader: int | None = None) -> None:
        picture.leaders.append(len(picture.boxes) if leader is None else leader)
        picture.boxes.append(box)
        picture.texts.append(text)
        picture.rejected.append(rejected)
        if (most := self.most) is not None and len(picture.boxes) > most:
            self.findings.refuse(*picture.place, f"found over {most:,} detections in one image; the limit is {most:,}")

    def add_to_totals(self, picture: Picture) -> None:
        self.findings.add_to_total("total_detections", len(picture.boxes), picture.place[0])
        self.findings.add_to_total("total_characters", sum(map(len, picture.texts)), picture.place[0])


def coordinates(values: Mapping[str, str], names: Sequence[str]) -> list[float]:
    """Raises ValueError, with a message for the file's author."""
    numbers = []
    try:
        for name in names:
            numbers.append(float(values[name]))
    except KeyError:
        raise ValueError(f"found no {name}; expected {', '.join(names)}") from None
    except ValueError:
        cause = ", with a point as the decimal mark" if "," in values[name] else ""
        raise ValueError(f"{name} is {quoted(values[name])}; expected a number of pixels{cause}") from None
    check_range(numbers, names)
    return numbers


def check_range(numbers: list[float], names: Sequence[str]) -> None:
    for number in numbers:
        if not -LARGEST <= number <= LARGEST:
            name = names[numbers.index(number)]
            raise ValueError(f"{name} is {number:g}; expected a number from {-LARGEST:,} to {LARGEST:,}")


def check_extent(width: float, height: float, cause: str = "") -> None:
    if width < 0 or height < 0:
        name, value = ("width", width) if width < 0 else ("height", height)
        raise ValueError(f"{name} is {value:g}; expected 0 or more{cause}")


def check_pixels(pictures: Sequence[Picture], findings: Findings) -> None:
    """Goes by the numbers as they were written."""
    with_boxes = [picture for picture in pictures if picture.boxes]
    written = []
    for picture in with_boxes:
        boxes = np.array(picture.boxes)
        boxes[:, 2:] -= 1 if picture.is_inclusive else boxes[:, :2]
        written.append(snapped(boxes))
        if not may_be_fractions(written[-1]):
            return
    if written:
        require_pixels(np.concatenate(written), with_boxes[0].place, findings)


def check_overlaps(detections: Layout, pictures: Sequence[Picture], limits: EvaLTexLimits, findings: Findings) -> None:
    """Each detection of a pile links to the objects under it, which gives each object a different union to measure.

    Pairs of detections are counted, and not links, since a refusal must tell nothing of the truth.
    """
    counts = np.array([len(picture.boxes) for picture in pictures], dtype=np.int64)
    possible, most = counts * (counts - 1) // 2, limits.large_box_overlaps
    if possible.sum() <= limits.total_overlaps:
        counts[possible <= most] = 0
    large_pairs = np.zeros(len(pictures))
    for block in slices_of_about(BOXES_PER_BLOCK, counts):
        boxes = detections.bounds[expand(detections.offsets[block], counts[block])]
        owners = np.arange(block.start, block.stop).repeat(counts[block])
        is_large = (boxes[:, 2:] - boxes[:, :2]).sum(axis=1) > LARGE_BOX
        for one, other in overlapping_pairs(boxes.T, owners - block.start):
            np.add.at(large_pairs, owners[one[is_large[one] & is_large[other]]], 1)
            if len(piled := np.flatnonzero(large_pairs[block] > most)):
                found = f"over {most:,} pairs of large detections (width + height above {LARGE_BOX}) overlap"
                picture: Picture = pictures[block.start + piled[0]]
                findings.refuse(*picture.place, f"{found}; the limit is {most:,} an image, so suppress the duplicates")
            findings.add_to_total("total_overlaps", len(one))


def read_text_boxes(file: InputFile, checks: Checks) -> Picture:
    picture = Picture(sample_name(file), (file.name, ""), is_inclusive=True)
    for line, sides, text in LINES.read(file, checks.findings):
        try:
            _add_box(picture, sides, text or "", checks)
        except ValueError as error:
            checks.findings.problem(file.name, f"line {line}", str(error))
    checks.add_to_totals(picture)
    return picture


def _add_box(picture: Picture, sides: list[float], text: str, checks: Checks) -> None:
    check_range(sides, SIDES)
    left, top, right, bottom = sides
    if MORE_CORNERS.match(text):
        raise ValueError(f"found 8 numbers or more, as in ICDAR 2015's four corners; expected {LINES.expected}")
    check_extent(right - left + 1, bottom - top + 1, ": a line has the right and the bottom, not a width and a height")
    # A spreadsheet takes `, "text"` for a cell with quotes in it, and wraps that in more quotes.
    text = checks.text(unquoted(unquoted(text).strip()))
    checks.add_box(picture, (left, top, right + 1, bottom + 1), text, text == REJECTED_TEXT)


def read_xml_boxes(file: InputFile, checks: Checks) -> list[Picture]:
    reader, findings, data = _Reader(file, checks), checks.findings, file.read()
    # Counting brackets spares parsing a file that has too many elements.
    findings.add_to_total("total_records", data.count(b"<") - data.count(b"</"), file.name)
    del data
    try:
        for opens, tag, element in xml.walk(file):
            try:
                (reader.open if opens else reader.close)(tag, element)
            except ValueError as error:
                findings.problem(file.name, xml.line_of(element), str(error))
    except xml.MalformedXml as error:
        findings.problem(file.name, error.where, error.message)
        return []
    reader.finish()
    return [picture for picture in reader.pictures if picture.name]


class _Reader:
    def __init__(self, file: InputFile, checks: Checks) -> None:
        self.file, self.checks, self.findings = file, checks, checks.findings
        self.pictures: list[Picture] = []
        self.picture: Picture | None = None
        self.leaders: list[int] = []
        self.open_boxes = 0
        self.unknown_tags: set[str] = set()

    def open(self, tag: str, element: xml.Element) -> None:
        if len(element.attrib) > MOST_ATTRIBUTES:
            message = f"found {len(element.attrib):,} attributes on one element; the limit is {MOST_ATTRIBUTES}"
            self.findings.refuse(self.file.name, xml.line_of(element), message)
        if tag in BOX_TAGS:
            self.open_boxes += 1
            self._add_box(element)
        elif tag == "image":
            self._start_picture(element)
        elif tag == "region":
            self.leaders.append(len(self.picture.boxes) if self.picture else 0)
        elif self.picture is None or self.open_boxes:
            return
        elif tag in SIZE_ATTRIBUTES:
            self.picture.size = _size(element, SIZE_ATTRIBUTES[tag])
        elif tag not in NAME_TAGS and tag not in OTHER_TAGS:
            self.unknown_tags.add(tag)

    def close(self, tag: str, element: xml.Element) -> None:
        if tag in BOX_TAGS:
            self.open_boxes -= 1
        elif tag == "region":
            self.leaders.pop()
        elif self.picture is None:
            return
        elif tag == "tag" and self.open_boxes and self.picture.texts:
            self.picture.texts[-1] = self.checks.text(element.text or "")
        elif tag in NAME_TAGS and not self.open_boxes and not self.leaders:
            self.picture.name = self.picture.name or cleaned(element.text or "")
        elif tag == "image":
            self._end_picture(self.picture, is_root=element.getparent() is None)

    def finish(self) -> None:
        unknown = first_few(sorted(self.unknown_tags))
        if not self.pictures:
            self.findings.problem(self.file.name, "", 'found no image; expected <dataset> with <image name="...">')
        elif unknown and not any(picture.boxes for picture in self.pictures):
            message = f"found no box, but elements named {unknown}; expected <object> or <taggedRectangle>"
            self.findings.problem(self.file.name, "", message)
        elif unknown and (warning := f"Skipped XML elements named {unknown}.") not in self.findings.warnings[-20:]:
            self.findings.warn(warning)

    def _start_picture(self, element: xml.Element) -> None:
        place = (self.file.name, xml.line_of(element))
        if self.picture or self.leaders or self.open_boxes:
            self.findings.refuse(*place, "found an <image> inside an image or a region; expected it under the root")
        self.picture = Picture(cleaned(xml.attributes(element).get("name", "")), place)
        self.pictures.append(self.picture)
        if len(self.pictures) > (limit := self.checks.limits.unpacked_files) and self.checks.most is not None:
            self.findings.refuse(*place, f"found over {limit:,} images, the limit on files")

    def _end_picture(self, picture: Picture, is_root: bool) -> None:
        self.picture = None
        self.checks.add_to_totals(picture)
        if is_root and not picture.name:
            picture.name = sample_name(self.file)
        if not picture.name:
            self.findings.problem(*picture.place, 'the image has no name; expected name="..." or <imageName>')

    def _add_box(self, element: xml.Element) -> None:
        if self.picture is None:
            raise ValueError('found a box outside any image; expected it inside <image name="...">')
        values = xml.attributes(element)
        x, y, width, height = coordinates(values, BOX_ATTRIBUTES)
        check_extent(width, height)
        rejected = "reject" in values and FLAGS.get(values["reject"].strip().lower())
        if rejected is None:
            raise ValueError(f'reject is {quoted(values["reject"])}; expected "true" or "false"')
        text, leader = self.checks.text(values.get("text", "")), self.leaders[0] if self.leaders else None
        self.checks.add_box(self.picture, (x, y, x + width, y + height), text, rejected, leader)


def _size(element: xml.Element, names: tuple[str, str]) -> tuple[int, int]:
    width, height = coordinates(xml.attributes(element), names)
    check_extent(width, height)
    return round(width), round(height)
