"""The samples' pictures, in a form that every browser shows."""

import io
from abc import ABC, abstractmethod
from contextlib import suppress

from PIL import Image

from evaluation.formats.masks import FORMATS
from evaluation.reports.overlays import Size

FULL_SIZE = (4096, 4096)
THUMBNAIL = (480, 360)
QUALITY = 88
DAMAGE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


class Pictures(ABC):
    """A `sample` is an index into the truth. A damaged file gives None. One that cannot be fetched raises."""

    @abstractmethod
    def has(self, sample: int) -> bool: ...

    @abstractmethod
    def read(self, sample: int) -> bytes: ...

    def is_withheld(self, sample: int) -> bool:
        """Whether it has a picture that the reader may not see. An image of its truth or answer would trace it."""
        return False

    def size(self, sample: int) -> Size | None:
        content = self.read(sample)
        with suppress(*DAMAGE):
            return _opened(content).size
        return None

    def as_jpeg(self, sample: int, within: Size) -> bytes | None:
        content = self.read(sample)
        with suppress(*DAMAGE):
            picture = _opened(content)
            picture.draft("RGB", within)
            picture = _in_eight_bits(picture)
            picture.thumbnail(within)
            # Pillow would write the original's comment into the copy.
            picture.info.clear()
            buffer = io.BytesIO()
            picture.save(buffer, "JPEG", quality=QUALITY, subsampling=0)
            return buffer.getvalue()
        return None


def _opened(content: bytes) -> Image.Image:
    return Image.open(io.BytesIO(content), formats=FORMATS)


def _in_eight_bits(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):
        # Converting would clip every deep value to white.
        deep = picture.convert("F")
        brightest = deep.getextrema()[1]
        assert isinstance(brightest, float)
        return deep.point(lambda value: value * (255 / (brightest or 1))).convert("L")
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    return picture.convert("RGB")
