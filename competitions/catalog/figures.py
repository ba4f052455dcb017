"""Figures, banners and sponsors' logos. Browsers only get a WebP that is drawn from the upload."""

import base64
import hashlib
import io
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from django.core.exceptions import ValidationError
from django.templatetags.static import static

from competitions.catalog.host_cache import cached_file
from competitions.catalog.images.closed import ClosedImages, closed_images
from competitions.catalog.images.indexing import as_numbers
from competitions.catalog.images.pictures import digest_of
from competitions.catalog.logos import FORMATS, plated
from competitions.catalog.models import Figure, FigureRole, StoredFile
from competitions.catalog.storage import stored_content

LARGEST = (2000, 2000)
QUALITY = 90
PLACEHOLDER = "withheld.svg"
CLOSED = "This picture is in a closed test set, so it cannot be shown. Use one of the trial or training images."
INLINE_PICTURE = re.compile(r"data:image/[\w;=+-]{1,100},([\w+/=%]+)", re.ASCII | re.IGNORECASE)


def drawn_figure(figure: Figure) -> Path:
    from PIL import Image, ImageOps

    from evaluation.reports.pictures import in_eight_bits

    def write(target: IO[bytes]) -> None:
        with Image.open(io.BytesIO(stored_content(figure.file)), formats=FORMATS) as image:
            is_logo = figure.role == FigureRole.SPONSOR
            # A transparent figure was drawn for paper, so it gets a white ground on dark pages too.
            picture = plated(image) if is_logo else in_eight_bits(ImageOps.exif_transpose(image))
            picture.thumbnail(LARGEST)
            picture.info.clear()
            # Thin lines and small print would blur.
            is_lossless = image.format == "PNG" and picture.getcolors(2**14) is not None
            picture.save(target, "WEBP", lossless=is_lossless, quality=QUALITY, method=2)

    return cached_file(f"figure-{figure.role}-{figure.file.sha256}", write)


def check_not_closed(file: StoredFile, competition_id: int) -> None:
    """Raises ValidationError."""
    if _is_closed(closed_images(competition_id), file.sha256, partial(stored_content, file)):
        raise ValidationError(CLOSED)


def is_withheld(file: StoredFile, competition_id: int) -> bool:
    """Ask each time, since a set may be closed after the upload. Organizers see what their readers do."""
    closed = closed_images(competition_id)
    return not closed.is_complete or _is_closed(closed, file.sha256, partial(stored_content, file))


def without_closed_pictures(text: str, competition_id: int) -> str:
    """An organizer's Markdown, with a placeholder for each data: picture that would be withheld as a figure."""
    if not INLINE_PICTURE.search(text):
        return text
    closed = closed_images(competition_id)

    def checked(found: re.Match[str]) -> str:
        with suppress(ValueError):
            # Browsers do without the padding.
            content = base64.b64decode(unquote(found[1]) + "==")
            if closed.is_complete and not _is_closed(closed, hashlib.sha256(content).hexdigest(), lambda: content):
                return found[0]
        return static(PLACEHOLDER)

    return INLINE_PICTURE.sub(checked, text)


def _is_closed(closed: ClosedImages, sha256: str, read: Callable[[], bytes]) -> bool:
    if not closed.sets:
        return False
    digest = cached_file(f"pixels-{sha256}", lambda target: target.write(digest_of(read())))
    return closed.phase_with(as_numbers(digest.read_bytes())) is not None
