"""Draws street pictures: signs with slanted or bent words on a plain facade."""

import math
from functools import cache
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from evaluation.arrays import Floats
from evaluation.synthetic.drawing import blank_page, lettering

WIDTH, HEIGHT = 480, 320
# Where the middles of signs can go without touching.
CELLS = [(x, y) for x in (130, 350) for y in (82, 166, 250)]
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
SHADOW = "#6b6258"


def word_mask(text: str) -> Image.Image:
    return ImageOps.expand(lettering(text, 22 if len(text) > 7 else 30)[0], 2)


def facade(random: np.random.Generator) -> Image.Image:
    return _facade(WALLS[random.integers(len(WALLS))]).copy()


def paint_sign(picture: Image.Image, text: str, outline: Floats, random: np.random.Generator, *, blurred: bool) -> None:
    board, ink = PALETTES[random.integers(len(PALETTES))]
    draw = ImageDraw.Draw(picture)
    for shift, margin, colour in (((3, 4), 12, SHADOW), ((0, 0), 12, ink), ((0, 0), 10, board)):
        draw.polygon((_widened(outline, margin) + shift).ravel().tolist(), fill=colour)
    _paint_word(picture, text, outline, ink, blurred)


def cropped_word(text: str, random: np.random.Generator, *, blurred: bool) -> Image.Image:
    width, height = word_mask(text).size
    board, ink = PALETTES[random.integers(len(PALETTES))]
    picture = blank_page(max(width + 24, 72), height + 36, board)
    left, rise = (picture.width - width) / 2, random.uniform(-0.04, 0.04) * width
    top = np.array([(left, 14 + rise), (left + width, 14 - rise)])
    _paint_word(picture, text, np.vstack([top, np.add(top[::-1], (0, height))]), ink, blurred)
    return picture


@cache
def _facade(wall: str) -> Image.Image:
    picture = blank_page(WIDTH, HEIGHT, wall)
    draw = ImageDraw.Draw(picture, "RGBA")
    for course, y in enumerate(range(32, HEIGHT, 24)):
        draw.line((0, y, WIDTH, y), fill=(0, 0, 0, 22))
        for x in range(course % 2 * 32, WIDTH, 64):
            draw.line((x, y, x, y + 24), fill=(0, 0, 0, 22))
    draw.rectangle((0, 0, WIDTH, 24), fill="#bcd9f0")
    draw.rectangle((0, 24, WIDTH, 32), fill=SHADOW)
    return picture


def _widened(outline: Floats, margin: int) -> Floats:
    """Moves the top and the bottom apart, and the two ends."""
    half = len(outline) // 2
    down = (outline[-1] - outline[0]) / math.dist(outline[-1], outline[0])
    sideways = np.zeros(len(outline))
    sideways[[0, -1]], sideways[[half - 1, half]] = -1, 1
    outwards: Floats = np.outer(np.repeat([-1, 1], half), down) + np.outer(sideways, (down[1], -down[0]))
    return outline + margin * outwards


def _paint_word(picture: Image.Image, text: str, outline: Floats, ink: str, blurred: bool) -> None:
    """One strip of the word goes on each straight piece of the outline's middle line."""
    mask = word_mask(text)
    if blurred:
        mask = mask.reduce(7).resize(mask.size)
    middle = ((outline + outline[::-1]) / 2)[: len(outline) // 2].tolist()
    cuts = np.linspace(0, mask.width, len(middle)).round().astype(int).tolist()
    for (left, right), ((x1, y1), (x2, y2)) in zip(pairwise(cuts), pairwise(middle), strict=True):
        strip = mask.crop((left, 0, right, mask.height))
        strip = strip.rotate(-math.degrees(math.atan2(y2 - y1, x2 - x1)), Image.Resampling.BILINEAR, expand=True)
        picture.paste(ink, (round((x1 + x2 - strip.width) / 2), round((y1 + y2 - strip.height) / 2)), strip)
