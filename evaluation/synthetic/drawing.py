"""Draws printed words, lines and pages, in the font that comes with Pillow."""

from collections.abc import Sequence
from functools import cache, lru_cache

from PIL import Image, ImageDraw, ImageFont

PAPER, INK = "#f6f1e4", "#26221c"
MARGIN = 24

# Left, top, right and bottom.
Box = tuple[int, int, int, int]


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@lru_cache(4096)
def lettering(text: str, size: int, *, bold: bool = False) -> tuple[Image.Image, int]:
    """A mask of the ink, cut to its outline, and how far below the top of its line it starts. Do not change it."""
    canvas = Image.new("L", (size * (len(text) + 1), 2 * size))
    ImageDraw.Draw(canvas).text((4, 0), text, fill=255, font=font(size), stroke_width=size / 60 * bold)
    outline = canvas.getbbox() or (0, 0, 1, 1)
    return canvas.crop(outline), outline[1]


def line_box(text: str, corner: tuple[int, int], size: int) -> Box:
    """The room that `write` takes, found without drawing the line."""
    width = sum(lettering(word, size)[0].width + size // 3 for word in text.split()) - size // 3
    return *corner, corner[0] + max(width, 1), corner[1] + size * 5 // 4


def write(image: Image.Image, text: str, corner: tuple[int, int], size: int, colour: str = INK) -> Box:
    """Prints one line from its top left corner. Pasting cached words is many times faster than setting the text."""
    x, y = corner
    for word in text.split():
        mask, drop = lettering(word, size)
        image.paste(colour, (x, y + drop), mask)
        x += mask.width + size // 3
    return line_box(text, corner, size)


def blank_page(width: int, height: int, colour: str = PAPER) -> Image.Image:
    """It says "synthetic" in its bottom right corner."""
    page = Image.new("RGB", (width, height), colour)
    write(page, "synthetic", (width - 48, height - 13), 10, "#7a7468")
    return page


def text_line(text: str, size: int = 26) -> Image.Image:
    _, _, right, bottom = line_box(text, (10, 6), size)
    image = blank_page(max(right + 10, 60), bottom + 14)
    write(image, text, (10, 6), size)
    return image


def text_page(
    lines: Sequence[str], *, width: int = 420, height: int = 560, size: int = 16
) -> tuple[Image.Image, list[Box]]:
    """A page with these lines from its top, and the box of each."""
    page = blank_page(width, height)
    return page, [write(page, line, (MARGIN, MARGIN + row * size * 3 // 2), size) for row, line in enumerate(lines)]
