"""Figures, banners and sponsors' logos. Browsers only get a WebP that is drawn from the upload."""

import io
from pathlib import Path
from typing import IO

from competitions.catalog.host_cache import cached_file
from competitions.catalog.images.closed import ClosedImages
from competitions.catalog.images.indexing import as_numbers
from competitions.catalog.images.pictures import digest_of
from competitions.catalog.logos import FORMATS, plated
from competitions.catalog.models import Figure, FigureRole, StoredFile
from competitions.catalog.storage import open_stored

LARGEST = (2000, 2000)
QUALITY = 90


def drawn_figure(figure: Figure) -> Path:
    from PIL import Image, ImageOps

    from evaluation.reports.pictures import in_eight_bits

    def write(target: IO[bytes]) -> None:
        with Image.open(io.BytesIO(_content(figure.file)), formats=FORMATS) as image:
            is_logo = figure.role == FigureRole.SPONSOR
            # A transparent figure was drawn for paper, so it gets a white ground on dark pages too.
            picture = plated(image) if is_logo else in_eight_bits(ImageOps.exif_transpose(image))
            picture.thumbnail(LARGEST)
            picture.info.clear()
            # Thin lines and small print would blur.
            is_lossless = image.format == "PNG" and picture.getcolors(2**14) is not None
            picture.save(target, "WEBP", lossless=is_lossless, quality=QUALITY, method=2)

    return cached_file(f"figure-{figure.role}-{figure.file.sha256}", write)


def is_closed_image(file: StoredFile, closed: ClosedImages) -> bool:
    if not closed.sets:
        return False
    digest = cached_file(f"pixels-{file.sha256}", lambda target: target.write(digest_of(_content(file))))
    return closed.phase_with(as_numbers(digest.read_bytes())) is not None


def _content(file: StoredFile) -> bytes:
    with open_stored(file) as source:
        content: bytes = source.read()
    return content
