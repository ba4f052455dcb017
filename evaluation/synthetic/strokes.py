"""Pictures of made-up writing, whose pen, slant and shapes depend on its class."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from evaluation.synthetic.drawing import font

Ink = NDArray[np.uint8]
Colour = tuple[int, int, int]

LINE_HEIGHT = 24
CAPTION_HEIGHT = 12
LETTERS = 14
OVERSAMPLING = 4


@dataclass(frozen=True)
class Hand:
    """Sizes are in pixels. A bowl with few `corners` is angular. `headline` joins the letters along their top."""

    pen: float
    slant: float
    width: int
    corners: int
    headline: bool = False


def write_line(hands: list[Hand], width: int, random: np.random.Generator, *, spaces: bool) -> Ink:
    """One centred line that fits the width. Each letter comes from one of the hands."""
    line = np.zeros((LINE_HEIGHT, width + 2 * LINE_HEIGHT), dtype=np.uint8)
    left = 0
    for choice, letter, gap in random.integers((len(hands), LETTERS, 5), size=(width // 5, 3)).tolist():
        hand = hands[choice]
        if left + hand.width + LINE_HEIGHT // 2 > width:
            break
        drawn = _alphabet(hand)[letter]
        place = line[:, left : left + drawn.shape[1]]
        np.maximum(place, drawn, out=place)
        left += hand.width + (6 if spaces and gap == 0 else 0)
    return np.roll(line, max(width - left - LINE_HEIGHT // 2, 0) // 2, axis=1)[:, :width]


def picture(ink: Ink, colours: tuple[Colour, Colour], random: np.random.Generator) -> Image.Image:
    """Ink on unevenly lit ground, over the caption "synthetic". `colours` are the ground's and the ink's."""
    ink = np.vstack([ink, _caption(ink.shape[1])])
    patches = Image.fromarray(random.integers(50, size=(3, 5), dtype=np.uint8))
    ground = np.asarray(patches.resize(ink.shape[::-1], Image.Resampling.BILINEAR))
    image = Image.fromarray(np.maximum(ink, ground))
    image.putpalette(np.linspace(*colours, 256).astype(np.uint8).tobytes())
    return image


@cache
def _caption(width: int) -> Ink:
    strip = Image.new("L", (width, CAPTION_HEIGHT))
    ImageDraw.Draw(strip).text((width - 46, 0), "synthetic", fill=150, font=font(9))
    return np.asarray(strip)


@cache
def _alphabet(hand: Hand) -> list[Ink]:
    # A hand keeps its letters under every seed, as a script does from one page to the next.
    random = np.random.default_rng([hand.width, hand.corners, round(10 * hand.pen)])
    return [_letter(hand, random) for _ in range(LETTERS)]


def _letter(hand: Hand, random: np.random.Generator) -> Ink:
    top, base, left = 7, 17, 7
    right = left + hand.width - hand.pen - 1.5
    start = random.uniform(0, 2 * np.pi)
    angles = np.linspace(start, start + random.uniform(1.1, 2) * np.pi, hand.corners + 1)
    bowl = np.column_stack([(left + right + (right - left) * np.cos(angles)) / 2, 12 + 5 * np.sin(angles)])
    strokes = [bowl]
    if hand.corners < 8 or random.random() < 0.6:
        stem = (left, right)[random.integers(2)]
        head, foot = ((top, base), (top, base), (2, base), (top, 22))[random.integers(4)]
        strokes.append(np.array([(stem - 1, head + 1), (stem, head), (stem, foot), (stem + 1.5, foot - 1)]))
    if hand.headline:
        strokes.append(np.array([(left - 1, top), (left + hand.width - 1, top)]))
    size = (hand.width + 14, LINE_HEIGHT)
    canvas = Image.new("L", (size[0] * OVERSAMPLING, size[1] * OVERSAMPLING))
    for stroke in strokes:
        slanted = np.column_stack([stroke[:, 0] + hand.slant * (12 - stroke[:, 1]), stroke[:, 1]])
        points = (slanted * OVERSAMPLING).ravel().tolist()
        ImageDraw.Draw(canvas).line(points, fill=255, width=round(hand.pen * OVERSAMPLING), joint="curve")
    return np.asarray(canvas.reduce(OVERSAMPLING))
