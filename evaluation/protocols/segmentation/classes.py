"""A task's classes, and how the pixels of a label map name them: by number or by colour."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evaluation.findings import first_few, quoted
from evaluation.formats.each_file import FileError
from evaluation.formats.masks import strips

if TYPE_CHECKING:
    from PIL.Image import Image

# Each pixel's place among the classes. The place after the last is the ignored value.
LabelMap = NDArray[np.uint8]

UNKNOWN = 255
MOST_CLASSES = UNKNOWN - 1
LARGEST_NUMBER = 65_535
COLOUR = re.compile(r"#[0-9a-fA-F]{6}")


class Classes:
    """From the options, as they are written. Raises ValueError."""

    def __init__(self, entries: Sequence[str], ignore: str) -> None:
        split = [entry.partition("=") for entry in entries]
        self.names = [name.strip() for name, _, _ in split]
        self.colours = [colour.strip().lower() for _, sign, colour in split if sign]
        if not 2 <= len(entries) <= MOST_CLASSES:
            raise ValueError(f"classes has {len(entries):,}; expected 2 to {MOST_CLASSES}, the background included")
        for entry, (name, _, colour) in zip(entries, split, strict=True):
            if not name.strip() or COLOUR.search(name) or (self.colours and not COLOUR.fullmatch(colour.strip())):
                raise ValueError(f"classes has {quoted(entry)}; expected names alone, or name=#rrggbb for every class")
        for listed in (self.names, self.colours):
            if repeated := [each for place, each in enumerate(listed) if each in listed[:place]]:
                raise ValueError(f"classes has {quoted(repeated[0])} twice; expected it once")
        self._values = [int(colour[1:], 16) for colour in self.colours] or list(range(len(entries)))
        self._ignored = self._parse_ignored(ignore.strip())
        self.ignores_a_class = self._ignored in self._values

    def places(self, image: "Image") -> LabelMap:
        """Raises FileError at the first pixel that is of no class."""
        if "A" in image.getbands() and len(set(image.getchannel("A").getextrema())) > 1:
            raise FileError("is partly transparent; expected a class at every pixel, the background included")
        places = np.empty((image.height, image.width), np.uint8)
        for rows, strip in strips(image):
            values = _colours(strip) if self.colours else _numbers(strip)
            places[rows] = found = self._table.take(_whole(values))
            if found.max() == UNKNOWN:
                y, x = divmod(int(found.argmax()), image.width)
                unknown = np.unique(values[found == UNKNOWN]).tolist()
                raise FileError(self._refusal(unknown), f"first at pixel ({x}, {rows.start + y})")
        return places

    @cached_property
    def _table(self) -> LabelMap:
        """The place of every value that a pixel can have."""
        table = np.full(2**24 if self.colours else LARGEST_NUMBER + 2, UNKNOWN, np.uint8)
        table[self._values] = range(len(self.names))
        if self._ignored is not None:
            table[self._ignored] = len(self.names)
        return table

    def _parse_ignored(self, text: str) -> int | None:
        if text in self.names and not text.isdecimal():
            return self._values[self.names.index(text)]
        if self.colours and COLOUR.fullmatch(text):
            return int(text[1:], 16)
        if not self.colours and text.isdecimal() and int(text) <= LARGEST_NUMBER:
            return int(text)
        if text:
            expected = "a colour as #rrggbb" if self.colours else f"a whole number from 0 to {LARGEST_NUMBER:,}"
            raise ValueError(f"ignore is {quoted(text)}; expected {expected}, or the name of a class")
        return None

    def _refusal(self, unknown: Sequence[Any]) -> str:
        if self.colours:
            found, expected = [f"#{value:06x}" for value in unknown], f"one of: {first_few(self.colours, 8)}"
            advice = "Use these colours exactly"
        else:
            found, expected = [f"{value:g}" for value in unknown], f"a class from 0 to {len(self.names) - 1}"
            advice = "Count the classes from 0, and do not scale them to 255"
        return f"found {first_few(found, 5)}; expected {expected}. {advice}. Resize by nearest neighbour only"


def _numbers(image: "Image") -> NDArray[Any]:
    if image.mode == "1":
        return np.asarray(image.convert("L")) // 255
    if len(image.getbands()) == 1:
        return np.asarray(image)
    red, green, blue = map(np.asarray, image.convert("RGB").split())
    if not np.array_equal(red, green) or not np.array_equal(red, blue):
        raise FileError("is in colour; expected each pixel's class number, as a grey value or a palette index")
    return red


def _whole(values: NDArray[Any]) -> NDArray[Any]:
    """Negative, fractional and huge values become a number that no class has."""
    if values.dtype.kind == "u":
        return values
    fits = (values >= 0) & (values <= LARGEST_NUMBER) & (values == values.round())
    return np.where(fits, values, LARGEST_NUMBER + 1).astype(np.uint32)


def _colours(image: "Image") -> NDArray[np.uint32]:
    """As 0xRRGGBB."""
    if image.mode.startswith(("I", "F")):
        raise FileError("holds one number for each pixel; expected the colours of the classes")
    packed = image.convert("RGB").tobytes("raw", "BGRX")
    return np.frombuffer(packed, "<u4").reshape(image.height, image.width) & np.uint32(0xFFFFFF)
