"""Reads an image file as a mask: which of its pixels are white."""

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evaluation.arrays import Bools
from evaluation.findings import counted

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".png", ".bmp", ".tif", ".tiff", ".gif", ".pbm", ".pgm", ".ppm", ".pnm", ".webp", ".jpg", ".jpeg")
# Pillow would otherwise try every format that it knows, and for EPS it starts another program.
FORMATS = ("PNG", "BMP", "GIF", "PPM", "JPEG", "TIFF", "WEBP")
WIDE_MODES = ("I", "F")


class MaskError(Exception):
    """Why a file is no mask, for its author."""


@dataclass(frozen=True)
class Mask:
    """`faint` says that the image shows something, yet none of it is white."""

    white: Bools
    faint: bool


def read_mask(data: bytes, megapixels: int, size: tuple[int, int] | None = None) -> Mask:
    """The limit, and the width and height if given, are checked before any pixel is decoded. Raises MaskError."""
    import PIL.Image  # Slow to import, and most tasks have no masks.

    try:
        with PIL.Image.open(io.BytesIO(data), formats=FORMATS) as image:
            _check_header(image, megapixels, size)
            return _thresholded(image)
    except PIL.Image.DecompressionBombError as error:
        most = min(megapixels, 2 * (PIL.Image.MAX_IMAGE_PIXELS or 0) // 10**6)
        raise MaskError(f"has too many pixels; the limit is {counted(most, 'megapixel')}") from error
    except PIL.UnidentifiedImageError as error:
        raise MaskError(f"is not an image that can be read; expected one of: {', '.join(FORMATS)}") from error
    except (MaskError, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders share no class of error.
        raise MaskError(f"cannot be decoded ({error}); the file may have been cut off") from error


def _check_header(image: "Image", megapixels: int, size: tuple[int, int] | None) -> None:
    found = f"is {image.width} x {image.height} pixels"
    if image.width * image.height > megapixels * 10**6:
        raise MaskError(f"{found}; the limit is {counted(megapixels, 'megapixel')}")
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
