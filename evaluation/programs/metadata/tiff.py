"""TIFF and BigTIFF. Editors leave old tags behind in the file, so each page is copied to a new one."""

import io
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from evaluation.programs.metadata import jpeg, jpeg2000, webp

COMPRESSION, JPEG_TABLES = 259, 347
# The tags of the offsets of strips and of tiles, each with the tag of their lengths.
BLOCKS = {273: 279, 324: 325}
# Size, layout, coding, colours, orientation and resolution.
KEPT = {*range(254, 260), 262, 266, 273, 274, *range(277, 285), 292, 293, 296, 317, 320, *range(322, 326), 332}
KEPT |= {*range(338, 342), JPEG_TABLES, *range(529, 533), 50674}
# The `struct` codes of each type but text.
TYPES = {1: "B", 3: "H", 4: "I", 5: "II", 6: "b", 7: "B", 8: "h", 9: "i", 10: "ii", 11: "f", 12: "d", 16: "Q", 17: "q"}
LONG, LONG8 = 4, 16
OLD_JPEG = 6
# Under these compressions, each block is an image that can have metadata of its own.
NESTED: dict[int, Callable[[bytes], bytes]] = {
    7: jpeg.stripped,
    50001: webp.stripped,
    **dict.fromkeys([33003, 33005, 34712], jpeg2000.stripped_codestream),
}


class Field(NamedTuple):
    kind: int
    length: int
    content: bytes


Page = dict[int, Field]


@dataclass
class Layout:
    """The byte order, and whether offsets have 64 bits."""

    order: str
    is_big: bool

    def __post_init__(self) -> None:
        self.offset = struct.Struct(self.order + ("Q" if self.is_big else "I"))
        self.count = struct.Struct(self.order + ("Q" if self.is_big else "H"))
        self.entry = struct.Struct(self.order + ("HHQ8s" if self.is_big else "HHI4s"))

    def numbers(self, field: Field) -> tuple[int, ...]:
        return struct.unpack(f"{self.order}{field.length}{TYPES[field.kind]}", field.content)

    def field(self, numbers: list[int]) -> Field:
        return Field(LONG8 if self.is_big else LONG, len(numbers), b"".join(map(self.offset.pack, numbers)))


def stripped(image: bytes) -> bytes:
    layout = Layout("<" if image.startswith(b"II") else ">", is_big=b"+" in image[2:4])
    link = layout.offset.size
    copy = bytearray(image[:link] + bytes(link))
    places: dict[tuple[int, int], tuple[int, int]] = {}
    for page in _pages(image, layout):
        (compression,) = layout.numbers(page[COMPRESSION]) if COMPRESSION in page else (1,)
        tags = [(offsets, lengths) for offsets, lengths in BLOCKS.items() if offsets in page]
        if compression == OLD_JPEG or any(lengths not in page for _, lengths in tags):
            return _encoded_anew(image)
        for offsets, lengths in tags:
            blocks = list(zip(layout.numbers(page[offsets]), layout.numbers(page[lengths]), strict=True))
            for start, length in blocks:
                if (start, length) not in places:
                    block = image[start : start + length]
                    block = block and NESTED.get(compression, bytes)(block)
                    places[start, length] = _append(copy, block, image), len(block)
            page[offsets] = layout.field([places[block][0] for block in blocks])
            page[lengths] = layout.field([places[block][1] for block in blocks])
        if JPEG_TABLES in page:
            tables = jpeg.stripped(page[JPEG_TABLES].content)
            page[JPEG_TABLES] = Field(page[JPEG_TABLES].kind, len(tables), tables)
        layout.offset.pack_into(copy, link, _append_directory(copy, page, layout, image))
        link = len(copy) - layout.offset.size
    return bytes(copy)


def _pages(image: bytes, layout: Layout) -> Iterator[Page]:
    (position,), seen = layout.offset.unpack_from(image, layout.offset.size), {0}
    while position not in seen:
        seen.add(position)
        (count,) = layout.count.unpack_from(image, position)
        start = position + layout.count.size
        end = start + count * layout.entry.size
        page = {}
        for tag, kind, length, value in layout.entry.iter_unpack(image[start:end]):
            if tag in KEPT and kind in TYPES and tag not in page:
                size = length * struct.calcsize(layout.order + TYPES[kind])
                (pointer,) = layout.offset.unpack(value)
                page[tag] = Field(kind, length, value[:size] if size <= len(value) else image[pointer : pointer + size])
        yield page
        (position,) = layout.offset.unpack_from(image, end)


def _append_directory(copy: bytearray, page: Page, layout: Layout, image: bytes) -> int:
    entries = []
    for tag, (kind, length, content) in sorted(page.items()):
        fits = len(content) <= layout.offset.size
        value = content if fits else layout.offset.pack(_append(copy, content, image))
        entries.append(layout.entry.pack(tag, kind, length, value))
    return _append(copy, b"".join([layout.count.pack(len(entries)), *entries, bytes(layout.offset.size)]), image)


def _append(copy: bytearray, content: bytes, image: bytes) -> int:
    """Returns the offset at which the data starts, which TIFF requires to be even."""
    if len(copy) > 4 * len(image):
        raise ValueError("Its parts overlap.")
    copy += bytes(len(copy) % 2) + content
    return len(copy) - len(content)


def _encoded_anew(image: bytes) -> bytes:
    """Re-encodes without loss, for old files that do not say where their pixels end."""
    from PIL import Image, ImageSequence

    target = io.BytesIO()
    try:
        with Image.open(io.BytesIO(image), formats=["TIFF"]) as opened:
            first, *others = pages = ImageSequence.all_frames(opened)
    except (TypeError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError("It cannot be decoded.") from error
    for page in pages:
        page.info.clear()
    first.save(target, "TIFF", save_all=True, append_images=others)
    return target.getvalue()
