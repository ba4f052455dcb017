"""A competition's logo. The upload is kept for bundles, and browsers only get a small PNG that is drawn from it."""

from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from django.core.files import File

from competitions.catalog.host_cache import cached_file
from competitions.catalog.models import StoredFile
from competitions.catalog.storage import open_stored
from evaluation.findings import refuse
from evaluation.limits import MEGABYTE

if TYPE_CHECKING:
    from PIL import Image

FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")
MOST_MEGABYTES = 10
MOST_MEGAPIXELS = 25
# Twice the room that pages give it, for sharp screens.
DRAWN_SIZE = (480, 160)
MARGIN = 12
# The mean grey level above which a transparent logo would vanish on white.
PALE = 215


def check_picture(file: "File[Any]", noun: str) -> None:
    """Raises Refusal."""
    from PIL import Image

    name = file.name or noun
    if file.size > MOST_MEGABYTES * MEGABYTE:
        refuse(name, "", f"is {file.size / MEGABYTE:,.1f} MB; the limit for a {noun} is {MOST_MEGABYTES} MB")
    too_large = f"has more than {MOST_MEGAPIXELS} million pixels, the limit for a {noun}"
    try:
        with Image.open(file, formats=FORMATS) as image:
            if image.width * image.height > MOST_MEGAPIXELS * 1_000_000:
                refuse(name, "", too_large)
            plated(image)
    except Image.DecompressionBombError:
        refuse(name, "", too_large)
    except (OSError, ValueError, SyntaxError):
        refuse(name, "", f"cannot be read as a picture; save the {noun} as PNG or JPEG")


def drawn_logo(logo: StoredFile) -> Path:
    from PIL import Image

    def write(target: IO[bytes]) -> None:
        with open_stored(logo) as source, Image.open(source, formats=FORMATS) as image:
            plated(image).save(target, "PNG")

    return cached_file(f"logo-{logo.sha256}", write)


def plated(image: "Image.Image") -> "Image.Image":
    """A transparent logo gets a plate that it shows on, so that it suits light and dark pages alike."""
    from PIL import Image, ImageOps, ImageStat

    logo = ImageOps.exif_transpose(image).convert("RGBA")
    logo.thumbnail(DRAWN_SIZE)
    opacity = logo.getchannel("A")
    margin = MARGIN if any(opacity.histogram()[:-1]) else 0
    is_pale = bool(opacity.getbbox()) and ImageStat.Stat(logo.convert("L"), opacity).mean[0] > PALE
    plate = Image.new("RGB", (logo.width + 2 * margin, logo.height + 2 * margin), "#292725" if is_pale else "white")
    plate.paste(logo, (margin, margin), opacity)
    return plate
