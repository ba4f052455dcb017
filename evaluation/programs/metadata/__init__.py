"""Takes captions, comments, tags and colour profiles out of a sample's file, since they may hold its label.

Each image format's module writes a new file from the parts that a decoder needs, so any unknown part is dropped.
"""

import codecs
import re
import struct

from evaluation.programs.metadata import bitmaps, gif, inkml, jpeg, jpeg2000, pdf, png, tiff, webp

# Its root element, after any declaration and comments.
INK = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)*+<(?:\w+:)?ink[\s>]", re.DOTALL)
# These have no place that is set aside for metadata.
TEXT_SUFFIXES = (".json", ".txt", ".xml")
FORMATS = {
    re.compile(rb"\xff\xd8"): jpeg.stripped,
    re.compile(rb"\x89PNG\r\n\x1a\n"): png.stripped,
    re.compile(rb"II[*+]\0|MM\0[*+]"): tiff.stripped,
    re.compile(rb"GIF8[79]a"): gif.stripped,
    re.compile(rb"RIFF....WEBP", re.DOTALL): webp.stripped,
    re.compile(rb"\0\0\0\x0cjP  "): jpeg2000.stripped,
    re.compile(rb"\xff\x4f\xff\x51"): jpeg2000.stripped_codestream,
    re.compile(rb"BM"): bitmaps.stripped_bmp,
    re.compile(rb"P[1-6][\s#]"): bitmaps.stripped_pnm,
    re.compile(rb"\s*%PDF-"): pdf.stripped,
    INK: inkml.stripped,
}
# A shorter file has no room for a header, a pixel and metadata, in any format.
FEWEST_BYTES_WITH_METADATA = 17


class UnknownImage(ValueError):
    """It is in none of the accepted formats, or too damaged to take apart, so it may hold anything."""


def is_text(name: str, content: bytes) -> bool:
    return name.lower().endswith(TEXT_SUFFIXES) and not INK.match(_readable(content))


def without_metadata(image: bytes, name: str = "") -> bytes:
    """The same pixels in the same format, with their orientation and resolution. Raises UnknownImage.

    A PDF keeps its pages, and InkML its strokes. What `name` shows to be text stays as it is.
    """
    if is_text(name, image):
        return image
    if len(image) < FEWEST_BYTES_WITH_METADATA:
        # Large sets have the odd file that is empty or cut off, which must not hold up every program.
        return image
    readable = _readable(image)
    for start, stripped in FORMATS.items():
        if start.match(readable):
            try:
                return stripped(image)
            except (struct.error, LookupError, OverflowError, ValueError, OSError) as error:
                raise UnknownImage("is damaged") from error
    raise UnknownImage("is in none of the accepted formats")


def _readable(content: bytes) -> bytes:
    """XML may be in UTF-16."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16", "replace").encode() if is_wide else content
