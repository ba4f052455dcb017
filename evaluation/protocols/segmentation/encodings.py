"""Refuses the ways of saving a label map that change its values, or leave them open to two readings."""

import re
from typing import TYPE_CHECKING

import numpy as np

from evaluation.formats.each_file import FileError
from evaluation.formats.files import InputFile
from evaluation.formats.masks import WIDE_MODES

if TYPE_CHECKING:
    from PIL.Image import Image

BITS_PER_SAMPLE, PHOTOMETRIC = 258, 262
WHITE_IS_ZERO = 0
# The start of a PNG or a PPM with 16 bits a channel.
DEEP_HEADER = re.compile(rb"\x89PNG.{20}\x10|P[36]\s+\d+\s+\d+\s+65535", re.DOTALL)


def require_exact_values(image: "Image", file: InputFile) -> None:
    is_jpeg = image.format in ("JPEG", "MPO") or "jpeg" in str(image.info.get("compression"))
    # Pillow does not tell the two kinds of WebP apart. The lossless one has a chunk of this name.
    if is_jpeg or (image.format == "WEBP" and b"VP8L" not in file.read()):
        kind = "JPEG" if is_jpeg else "lossy WebP"
        raise FileError(f"is compressed as {kind}, which changes the values of pixels; expected a PNG")
    # Pillow keeps only the high byte of such channels, so every class number would read as 0.
    if len(image.getbands()) > 1:
        bits = getattr(image, "tag_v2", {}).get(BITS_PER_SAMPLE, ())
        if 16 in bits or DEEP_HEADER.match(file.read()):
            raise FileError("has several channels of 16 bits; expected 8 bits a channel, or a single channel")


def require_plain_numbers(image: "Image", class_count: int) -> None:
    """Where a pixel's number is its class."""
    if image.format == "GIF":
        raise FileError("is a GIF, whose palette is often renumbered on saving; expected a PNG")
    if getattr(image, "tag_v2", {}).get(PHOTOMETRIC) == WHITE_IS_ZERO and not image.mode.startswith(WIDE_MODES):
        raise FileError("is a TIFF in which 0 is white, so that programs read other numbers from it; expected a PNG")
    # An optimizer may store grey class numbers as a palette, whose indexes are then other numbers.
    palette = np.reshape(image.getpalette() or [], (-1, 3)).tolist()
    odd = {index: red for index, (red, green, blue) in enumerate(palette) if red == green == blue != index}
    for index, count in enumerate(image.histogram() if odd else ()):
        if count and 0 < odd.get(index, 0) < class_count:
            found = f"has the grey value {odd[index]} under the palette index {index}"
            raise FileError(f"{found}, and either could be the class; expected a grey image with no palette")
