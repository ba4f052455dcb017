"""Boxes in XML: the layout of evaltex.xsd, and that of ICDAR 2003 and DetEval."""

from evaluation.findings import first_few, quoted
from evaluation.formats import xml
from evaluation.formats.files import InputFile
from evaluation.formats.per_image import sample_name
from evaluation.formats.text import cleaned
from evaluation.protocols.evaltex.box_rules import Checks, check_extent, coordinates
from evaluation.protocols.evaltex.layout import Picture

BOX_TAGS = {"object", "taggedrectangle"}
BOX_ATTRIBUTES = ("x", "y", "width", "height")
SIZE_ATTRIBUTES = {"size": ("width", "height"), "resolution": ("x", "y")}
NAME_TAGS = {"imagename", "name"}
# What the ICDAR 2003 and Street View Text files hold besides boxes.
OTHER_TAGS = {"taggedrectangles", "address", "lex"}
# lxml takes time with the square of their number to list them.
MOST_ATTRIBUTES = 100
FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False}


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
