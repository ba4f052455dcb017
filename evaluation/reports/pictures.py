"""The samples' pictures, in a form that every browser shows."""

import io
from abc import ABC, abstractmethod
from contextlib import suppress
from math import ceil, floor, isclose
from typing import NamedTuple

from PIL import Image

from evaluation.formats.masks import FORMATS
from evaluation.reports.overlays import Size

FULL_SIZE = (4096, 4096)
THUMBNAIL = (480, 360)
QUALITY = 88
DAMAGE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)
# Around a crop, as a share of its shorter side.
CROP_MARGIN = 0.15
# Rounding changes the shape of a scaled page by less than this.
SHAPE_TOLERANCE = 0.01


class Crop(NamedTuple):
    """A box on a page, and the page's size in the same unit."""

    left: float
    top: float
    right: float
    bottom: float
    width: float
    height: float

    def of(self, picture: Image.Image) -> Image.Image:
        """The page may be scaled. A picture of another shape, such as the line alone, is left whole."""
        margin = CROP_MARGIN * min(self.right - self.left, self.bottom - self.top)
        left, right = max(self.left - margin, 0), min(self.right + margin, self.width)
        top, bottom = max(self.top - margin, 0), min(self.bottom + margin, self.height)
        is_page = isclose(picture.width * self.height, picture.height * self.width, rel_tol=SHAPE_TOLERANCE)
        if not (is_page and left < right and top < bottom):
            return picture
        scale = picture.width / self.width
        return picture.crop((floor(left * scale), floor(top * scale), ceil(right * scale), ceil(bottom * scale)))


class Pictures(ABC):
    """A `sample` is an index into the truth. A damaged file gives None. One that cannot be fetched raises."""

    @abstractmethod
    def has(self, sample: int) -> bool: ...

    @abstractmethod
    def read(self, sample: int) -> bytes: ...

    @property
    def are_held_back(self) -> bool:
        """Whether all are withheld for now."""
        return False

    def is_withheld(self, sample: int) -> bool:
        """Whether it has a picture that the reader may not see. An image of its truth or answer would trace it."""
        return False

    def size(self, sample: int) -> Size | None:
        content = self.read(sample)
        with suppress(*DAMAGE):
            return _opened(content).size
        return None

    def as_jpeg(self, sample: int, within: Size, crop: Crop | None = None) -> bytes | None:
        content = self.read(sample)
        with suppress(*DAMAGE):
            picture = _opened(content)
            if crop:
                picture = crop.of(picture)
            picture.draft("RGB", within)
            picture = in_eight_bits(picture)
            picture.thumbnail(within)
            # Pillow would write the original's comment into the copy.
            picture.info.clear()
            buffer = io.BytesIO()
            picture.save(buffer, "JPEG", quality=QUALITY, subsampling=0)
            return buffer.getvalue()
        return None


def _opened(content: bytes) -> Image.Image:
    return Image.open(io.BytesIO(content), formats=FORMATS)


def in_eight_bits(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):
        # Converting would clip every deep value to white.
        deep = picture.convert("F")
        brightest = deep.getextrema()[1]
        assert isinstance(brightest, float)
        return deep.point(lambda value: value * (255 / (brightest or 1))).convert("L")
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert("RGB")
