"""Reads image files within limits, and tells which of their pixels are white."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from evaluation.arrays import Bools
from evaluation.findings import Findings, Refusal, counted
from evaluation.formats.each_file import FileError, map_files
from evaluation.formats.files import InputFile

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".png", ".bmp", ".tif", ".tiff", ".gif", ".pbm", ".pgm", ".ppm", ".pnm", ".webp", ".jpg", ".jpeg")
# Pillow would otherwise try every format that it knows, and for EPS it starts another program.
FORMATS = ("PNG", "BMP", "GIF", "PPM", "JPEG", "TIFF", "WEBP")
WIDE_MODES = ("I", "F")
PLAIN_PNM = (b"P1", b"P2", b"P3")
JPEG_SCAN = b"\xff\xda"
MOST_SCANS = 100
TIFF_STARTS = (b"II*\0", b"MM\0*")
ORIENTATION = 274
# Where a BMP's header gives the bits of a pixel, and the length of its palette.
BMP_BITS, BMP_COLOURS = slice(28, 30), slice(46, 50)
# Pillow keeps a pointer for each row, so a mask one pixel wide would take many times the memory of a square one.
LONGEST_SIDE = 1_000_000
STRIP_PIXELS = 2**18

Size = tuple[int, int]


class _CountingStream(io.BytesIO):
    """Counts the pieces that are read from it. Pillow spends about as long on each, and a file may have millions.

    A piece is a chunk or a segment, a run in a compressed BMP, or a value in some kinds of PNM.
    """

    def __init__(self, file: InputFile, findings: Findings) -> None:
        super().__init__(data := _mended(file.read()))
        self._name, self._findings = file.name, findings
        self._is_plain_text = data.startswith(PLAIN_PNM)

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        self._findings.add_to_total("total_mask_pieces", len(data) // 2 + 1 if self._is_plain_text else 1, self._name)
        return data


def read_sizes(
    files: Mapping[int, InputFile], expected: Mapping[int, Size], megapixels: int, findings: Findings, *, total: bool
) -> dict[int, Size]:
    """Checks the limits, and each size that is expected, and decodes no pixel. A file that fails is left out.

    With `total`, the pixels count towards `total_megapixels`.
    """
    sizes = {}
    for number, size in map_files(lambda at: _size(files[at], expected.get(at), megapixels, findings), files, findings):
        if total:
            findings.add_to_total("total_megapixels", size[0] * size[1] / 10**6, files[number].name)
        sizes[number] = size
    return sizes


def read_image(file: InputFile, findings: Findings, *, upright: bool = False) -> "Image":
    """Of a file that has passed `read_sizes`. Raises FileError.

    With `upright`, an image is refused if viewers turn it and Pillow does not. Both turn a TIFF.
    """
    with _opened(_CountingStream(file, findings)) as image:
        image.load()
        if upright and image.format != "TIFF" and image.getexif().get(ORIENTATION) in range(2, 9):
            raise FileError("is turned or mirrored by an EXIF tag, which only some programs obey; save it without one")
        return image


def strips(image: "Image") -> Iterator[tuple[slice, "Image"]]:
    """A few rows at a time, with their places. Working copies of a strip are small enough for the processor's cache."""
    rows = STRIP_PIXELS // image.width + 1
    for top in range(0, image.height, rows):
        yield slice(top, top + rows), image.crop((0, top, image.width, min(top + rows, image.height)))


def sample_images(sizes: Mapping[str, Size], ground: str, bar: str) -> dict[str, bytes]:
    """A sample file's PNGs: a bar of palette index 1 on a ground of index 0. Colours are #rrggbb."""
    import PIL.Image

    drawn = {}
    for width, height in set(sizes.values()):
        image = PIL.Image.new("P", (width, height))
        image.putpalette(bytes.fromhex((ground + bar).replace("#", "")))
        image.paste(1, (width // 4, height // 2, width - width // 4, height // 2 + height // 8 + 1))
        image.save(saved := io.BytesIO(), "PNG", compress_level=1)
        drawn[width, height] = saved.getvalue()
    return {f"{name}.png": drawn[sizes[name]] for name in sorted(sizes)}


def _mended(data: bytes) -> bytes:
    """Pillow reads a BMP whose palette is black and white as one bit a pixel. A third, unused colour prevents that."""
    if data.startswith(b"BM") and data[BMP_BITS] in (b"\4\0", b"\10\0") and data[BMP_COLOURS] == b"\2\0\0\0":
        return data[: BMP_COLOURS.start] + b"\3\0\0\0" + data[BMP_COLOURS.stop :]
    return data


def _size(file: InputFile, expected: Size | None, megapixels: int, findings: Findings) -> Size:
    import PIL.Image  # Slow to import, and most tasks have no masks.

    try:
        with _opened(stream := _CountingStream(file, findings)) as image:
            _check_header(image, megapixels, expected)
            # Each scan of a progressive JPEG takes a few bytes, and a pass over all pixels.
            if image.format == "JPEG" and (scans := stream.getvalue().count(JPEG_SCAN)) > MOST_SCANS:
                raise FileError(f"is a JPEG of {scans:,} scans; the limit is {MOST_SCANS}, so save it as PNG")
            return image.size
    except PIL.Image.DecompressionBombError as error:
        most = min(megapixels, 2 * (PIL.Image.MAX_IMAGE_PIXELS or 0) // 10**6)
        raise FileError(f"has too many pixels; the limit is {counted(most, 'megapixel')}") from error


@contextmanager
def _opened(stream: io.BytesIO) -> Iterator["Image"]:
    import PIL.Image

    try:
        with PIL.Image.open(stream, formats=FORMATS) as image:
            yield image
    except PIL.UnidentifiedImageError as error:
        if stream.getvalue().startswith(TIFF_STARTS):
            raise FileError("is a damaged TIFF or an unusual one, such as of 64 bits; save it with 8 bits") from error
        raise FileError(f"is not an image that can be read; expected one of: {', '.join(FORMATS)}") from error
    except (FileError, MemoryError, Refusal, PIL.Image.DecompressionBombError):
        raise
    except Exception as error:  # Pillow's decoders share no class of error.
        raise FileError(f"cannot be decoded ({error}); the file may have been cut off") from error


def _check_header(image: "Image", megapixels: int, size: Size | None) -> None:
    found = f"is {image.width} x {image.height} pixels"
    if image.width * image.height > megapixels * 10**6:
        raise FileError(f"{found}; the limit is {counted(megapixels, 'megapixel')}")
    if max(image.size) > LONGEST_SIDE:
        raise FileError(f"{found}; the limit is {LONGEST_SIDE:,} pixels a side")
    if size and image.size != size:
        cause = "; width and height are swapped" if image.size == size[::-1] else ""
        cause += ", and a rotation in its EXIF tags does not count" if cause and "exif" in image.info else ""
        raise FileError(f"{found}; expected {size[0]} x {size[1]}, the size of the picture{cause}")
    if image.mode == "LAB":
        raise FileError("is in Lab colour; expected a grey or RGB image")
    if getattr(image, "is_animated", False):
        raise FileError("holds several pages or frames; expected one image for each picture")


def thresholded(image: "Image", *, on_white: bool = False) -> tuple[Bools, bool]:
    """The white pixels, and whether the image is faint: it shows something, but none of it is white.

    Where it is transparent it is black, unless it lies `on_white`.
    """
    levels = _levels(image, on_white)
    highest = levels.max()
    if levels.dtype.kind == "f" and not np.isfinite([levels.min(), highest]).all():
        raise FileError("holds NaN or infinity; expected black and white pixels")
    # In the pixels' own type: comparing bytes with a float is many times slower.
    white = levels > levels.dtype.type(_full_range(levels, highest) / 2)
    if white.any():
        return white, False
    if image.mode == "P" and highest and np.array_equal(np.asarray(image), levels > 0):
        # Only 0 and 1, under a palette that paints 1 in some dark colour.
        return levels > 0, False
    stored = np.asarray(image)
    return white, bool((stored != stored[0, 0]).any())


def _levels(image: "Image", on_white: bool) -> NDArray[Any]:
    if image.mode.startswith(WIDE_MODES):
        return np.asarray(image)
    if not image.has_transparency_data:
        return np.asarray(image if image.mode == "L" else image.convert("L"))
    grey, alpha = (np.asarray(band) for band in image.convert("RGBA").convert("LA").split())
    if alpha.min() == alpha.max():
        return grey
    seen = np.asarray(grey.astype(np.uint16) * alpha // 255, dtype=np.uint8)
    return seen + (255 - alpha) if on_white else seen


def _full_range(levels: NDArray[Any], highest: float) -> int:
    if highest <= 1:
        return 1
    # 32-bit images have no range of their own, and an array of 0 and 255 is often saved with 16 bits.
    return 255 if highest == 255 or (highest < 255 and levels.itemsize != 2) else 65_535
