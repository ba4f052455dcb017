"""A sample's image, in a form that is safe to send to a browser. Callers decide who may see it."""

import io
from typing import NamedTuple

from competitions.catalog.images.matching import images_of
from competitions.catalog.images.shelves import Shelf
from competitions.catalog.models import Phase
from evaluation.findings import Refusal
from evaluation.programs.metadata import without_metadata
from evaluation.protocol import Truth

SENT_AS_THEY_ARE = {
    "JPEG": "image/jpeg",
    "MPO": "image/jpeg",
    "PNG": "image/png",
    "GIF": "image/gif",
    "WEBP": "image/webp",
}
# Pillow knows more formats, and hands some of them to other programs.
OPENED = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "JPEG2000", "PPM")
PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16", "I;16B")


class Picture(NamedTuple):
    content: bytes
    media_type: str


def read_image(phase: Phase, truth: Truth, sample_index: int) -> Picture | None:
    """None if the sample has no image that can be read. `truth` has the samples' real names, not a run's aliases."""
    image_set = phase.original.images
    if image_set is None or not 0 <= sample_index < len(truth.samples):
        return None
    shelf = Shelf.of(image_set)
    try:
        matched = images_of(shelf, truth)
        row = int(matched.rows[sample_index])
        return _for_browsers(shelf.read(matched.listing, row)) if row >= 0 else None
    except Refusal:
        return None


def _for_browsers(content: bytes) -> Picture | None:
    """The type comes from the content, whatever the file's name says."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(content), formats=OPENED) as image:
            if image.format in SENT_AS_THEY_ARE:
                return Picture(without_metadata(content), SENT_AS_THEY_ARE[image.format])
            converted = io.BytesIO()
            (image if image.mode in PNG_MODES else image.convert("RGB")).save(converted, "PNG", compress_level=1)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return Picture(without_metadata(converted.getvalue()), "image/png")
