"""Draws synthetic street pictures: signs with slanted words on a plain facade."""

import cmath
import io
from dataclasses import dataclass
from functools import cache
from random import Random

from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 480, 320
CAPTION_HEIGHT = 16
# A sign's board and lettering.
PALETTES = (
    ("#14532d", "#f0fdf4"),
    ("#1e3a8a", "#eff6ff"),
    ("#991b1b", "#fef2f2"),
    ("#facc15", "#1c1917"),
    ("#fafaf9", "#1c1917"),
    ("#292524", "#fde68a"),
    ("#0f766e", "#f0fdfa"),
)
WALLS = ("#d6c7b0", "#c9b8a8", "#b9c2c9", "#cdb39b", "#c4c9b5")

Point = tuple[float, float]


@dataclass(frozen=True)
class Sign:
    """A word on a board. Positions are complex numbers, so that a slant is a product."""

    text: str
    size: int
    centre: complex
    slant: float
    palette: tuple[str, str]
    smudged: bool = False

    def corners(self, margin: float = 0) -> list[Point]:
        """Clockwise around the word."""
        width, height = _lettering(self.text, self.size).size
        across, down = width / 2 + margin, height / 2 + margin
        offsets = (complex(-across, -down), complex(across, -down), complex(across, down), complex(-across, down))
        points = (self.centre + offset * cmath.rect(1, self.slant) for offset in offsets)
        return [(round(point.real, 1), round(point.imag, 1)) for point in points]


def arrange(texts: list[str], random: Random) -> list[Sign]:
    """Up to six signs, each in its own cell of a grid. `###` becomes a word too blurred to read."""
    cells = random.sample([(column, row) for column in (130, 350) for row in (82, 166, 250)], len(texts))
    return [
        Sign(
            text="notice" if text == "###" else text,
            size=22 if len(text) > 7 else 30,
            centre=complex(x + random.uniform(-20, 20), y + random.uniform(-6, 6)),
            slant=random.uniform(-0.2, 0.2),
            palette=random.choice(PALETTES),
            smudged=text == "###",
        )
        for text, (x, y) in zip(texts, cells, strict=True)
    ]


def street_picture(signs: list[Sign], random: Random) -> bytes:
    picture = _facade(random.choice(WALLS)).copy()
    draw = ImageDraw.Draw(picture)
    for sign in signs:
        board, ink = sign.palette
        draw.polygon([(x + 3, y + 4) for x, y in sign.corners(12)], fill="#6b6258")
        draw.polygon(sign.corners(12), fill=ink)
        draw.polygon(sign.corners(10), fill=board)
        _paint_word(picture, sign)
    return _captioned_jpeg(picture)


def cropped_picture(text: str, random: Random) -> bytes:
    width, height = _lettering(text, 30).size
    size = (max(width + 24, 72), height + 28 + CAPTION_HEIGHT)
    centre = complex(size[0] / 2, height / 2 + 14)
    sign = Sign(text, 30, centre, random.uniform(-0.08, 0.08), random.choice(PALETTES))
    picture = Image.new("RGB", size, sign.palette[0])
    _paint_word(picture, sign)
    return _captioned_jpeg(picture)


@cache
def _lettering(text: str, size: int) -> Image.Image:
    font = _font(size)
    left, top, right, bottom = font.getbbox(text)
    mask = Image.new("L", (int(right - left) + 4, int(bottom - top) + 4))
    ImageDraw.Draw(mask).text((2 - left, 2 - top), text, fill=255, font=font)
    return mask


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


@cache
def _facade(wall: str) -> Image.Image:
    picture = Image.new("RGB", (WIDTH, HEIGHT), wall)
    draw = ImageDraw.Draw(picture, "RGBA")
    for course, y in enumerate(range(32, HEIGHT, 24)):
        draw.line((0, y, WIDTH, y), fill=(0, 0, 0, 22))
        for x in range(course % 2 * 32, WIDTH, 64):
            draw.line((x, y, x, y + 24), fill=(0, 0, 0, 22))
    draw.rectangle((0, 0, WIDTH, 24), fill="#bcd9f0")
    draw.rectangle((0, 24, WIDTH, 32), fill="#6b6258")
    return picture


def _paint_word(picture: Image.Image, sign: Sign) -> None:
    mask = _lettering(sign.text, sign.size)
    if sign.smudged:
        mask = mask.reduce(7).resize(mask.size)
    mask = mask.rotate(-sign.slant * 180 / cmath.pi, Image.Resampling.BILINEAR, expand=True)
    corner = sign.centre - complex(*mask.size) / 2
    picture.paste(sign.palette[1], (round(corner.real), round(corner.imag)), mask)


def _captioned_jpeg(picture: Image.Image) -> bytes:
    top = picture.height - CAPTION_HEIGHT
    picture.paste("#44403c", (0, top, picture.width, picture.height))
    picture.paste("#e7e5e4", (4, top + 1), _lettering("synthetic", 11))
    saved = io.BytesIO()
    picture.save(saved, "JPEG", quality=75)
    return saved.getvalue()
