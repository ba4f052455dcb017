"""Reads an image file as a mask: which of its pixels are white."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evaluation.arrays import Bools
from evaluation.findings import Refusal, counted

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".png", ".bmp", ".tif", ".tiff", ".gif", ".pbm", ".pgm", ".ppm", ".pnm", ".webp", ".jpg", ".jpeg")
# Pillow would otherwise try every format that it knows, and for EPS it starts another program.
FORMATS = ("PNG", "BMP", "GIF", "PPM", "JPEG", "TIFF", "WEBP")
WIDE_MODES = ("I", "F")
PLAIN_PNM = (b"P1", b"P2", b"P3")
JPEG_SCAN = b"\xff\xda"
MOST_SCANS = 100
# Pillow keeps a pointer for each row, so a mask one pixel wide would take many times the memory of a square one.
LONGEST_SIDE = 1_000_000

Size = tuple[int, int]


class MaskError(Exception):
    """Why a file is no mask, for its author."""


@dataclass(frozen=True)
class Mask:
    """`faint` says that the image shows something, yet none of it is white."""

    white: Bools
    faint: bool


class MaskStream(io.BytesIO):
    """Tells of each piece that is read from it. Pillow spends about as long on each, and a file may have millions.

    A piece is a chunk or a segment, a run in a compressed BMP, or a value in some kinds of PNM.
    """

    def __init__(self, data: bytes, count_pieces: Callable[[int], None] = lambda _: None) -> None:
        super().__init__(data)
        self._count_pieces = count_pieces
        self._is_plain_text = data.startswith(PLAIN_PNM)

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        self._count_pieces(len(data) // 2 + 1 if self._is_plain_text else 1)
        return data


def read_size(stream: MaskStream, megapixels: int, wanted: Size | None = None) -> Size:
    """Checks the limit, and the width and height if given, and decodes no pixel. Raises MaskError."""
    import PIL.Image  # Slow to import, and most tasks have no masks.

    try:
        with _opened(stream) as image:
            _check_header(image, megapixels, wanted)
            # Each scan of a progressive JPEG takes a few bytes, and a pass over all pixels.
            if image.format == "JPEG" and (scans := stream.getvalue().count(JPEG_SCAN)) > MOST_SCANS:
                raise MaskError(f"is a JPEG of {scans:,} scans; the limit is {MOST_SCANS}, so save it as PNG")
            return image.size
    except PIL.Image.DecompressionBombError as error:
        most = min(megapixels, 2 * (PIL.Image.MAX_IMAGE_PIXELS or 0) // 10**6)
        raise MaskError(f"has too many pixels; the limit is {counted(most, 'megapixel')}") from error


def read_mask(stream: MaskStream) -> Mask:
    """Of a file that has passed `read_size`. Raises MaskError."""
    with _opened(stream) as image:
        return _thresholded(image)


@contextmanager
def _opened(stream: MaskStream) -> Iterator["Image"]:
    import PIL.Image

    try:
        with PIL.Image.open(stream, formats=FORMATS) as image:
            yield image
    except PIL.UnidentifiedImageError as error:
        raise MaskError(f"is not an image that can be read; expected one of: {', '.join(FORMATS)}") from error
    except (MaskError, MemoryError, Refusal, PIL.Image.DecompressionBombError):
        raise
    except Exception as error:  # Pillow's decoders share no class of error.
        raise MaskError(f"cannot be decoded ({error}); the file may have been cut off") from error


def _check_header(image: "Image", megapixels: int, size: Size | None) -> None:
    found = f"is {image.width} x {image.height} pixels"
    if image.width * image.height > megapixels * 10**6:
        raise MaskError(f"{found}; the limit is {counted(megapixels, 'megapixel')}")
    if max(image.size) > LONGEST_SIDE:
        raise MaskError(f"{found}; the limit is {LONGEST_SIDE:,} pixels a side")
    if size and image.size != size:
        cause = "; width and height are swapped" if image.size == size[::-1] else ""
        raise MaskError(f"{found}; expected {size[0]} x {size[1]}, the size of the picture{cause}")
    if getattr(image, "is_animated", False):
        raise MaskError("holds several pages or frames; expected one image for each picture")


def _thresholded(image: "Image") -> Mask:
    levels = _levels(image)
    highest = levels.max()
    if not np.isfinite([levels.min(), highest]).all():
        raise MaskError("holds NaN or infinity; expected black and white pixels")
    # In the pixels' own type: comparing bytes with a float is many times slower.
    white = levels > levels.dtype.type(_full_range(levels, highest) / 2)
    if white.any():
        return Mask(white, faint=False)
    if image.mode == "P" and highest and np.array_equal(np.asarray(image), levels > 0):
        # Only 0 and 1, under a palette that paints 1 in some dark colour.
        return Mask(levels > 0, faint=False)
    stored = np.asarray(image)
    return Mask(white, faint=bool((stored != stored[0, 0]).any()))


def _levels(image: "Image") -> NDArray[Any]:
    """Brightness, as it looks on a black background."""
    if image.mode.startswith(WIDE_MODES):
        return np.asarray(image)
    if not image.has_transparency_data:
        return np.asarray(image if image.mode == "L" else image.convert("L"))
    grey, alpha = (np.asarray(band) for band in image.convert("RGBA").convert("LA").split())
    if alpha.min() == alpha.max():
        return grey
    return np.asarray(grey.astype(np.uint16) * alpha // 255, dtype=np.uint8)


def _full_range(levels: NDArray[Any], highest: float) -> int:
    if highest <= 1:
        return 1
    # 32-bit images have no range of their own, and an array of 0 and 255 is often saved with 16 bits.
    return 255 if highest == 255 or (highest < 255 and levels.itemsize != 2) else 65_535
