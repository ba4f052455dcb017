"""Synthetic signs for the EvaLTex demo, with simulated detectors that split, merge, miss and invent text."""

import io
from dataclasses import dataclass
from functools import cache
from random import Random

from lxml import etree
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from evaluation.formats.xml import Element
from evaluation.protocols.evaltex.writing import add, boxes_file, serialized
from portal.demo.data import DemoData, Files, SimulatedMethod

PICTURES = 200
WIDTH, HEIGHT = 400, 260
LINES = (
    *("OLD TOWN", "City Museum", "North Gate", "Fresh Bread", "PLATFORM 4", "Open Daily", "River Walk", "WAY OUT"),
    *("Book Shop", "Market Hall", "NO ENTRY", "Ferry to Island", "Tea and Cake", "Library", "Bus Stop", "HARBOUR"),
)
WALLS = ("#d9cfc1", "#c5d1d6", "#cdd5c0", "#e0c9bd", "#cfcbdb")
PAINTS = (("#17456b", "#ffffff"), ("#1f5c45", "#f6f1dc"), ("#f7f3e8", "#24211d"), ("#7d2630", "#fbeedd"))
MARK_PLACE = (WIDTH - 56, HEIGHT - 16)

Box = tuple[int, int, int, int]


@dataclass(frozen=True)
class Word:
    """`ink` is the word's print, cut to its outline, and goes at x and y."""

    text: str
    x: int
    y: int
    size: int
    ink: Image.Image

    @property
    def box(self) -> Box:
        return self.x, self.y, *self.ink.size


Sign = list[list[Word]]


@dataclass(frozen=True)
class Detector:
    """The chances of each kind of mistake, and how many pixels an edge may be off."""

    name: str
    description: str
    miss: float
    split: float
    merge: float
    invent: float
    jitter: int


DETECTORS = (
    Detector("Simulated careful detector", "Finds nearly every word, with tight outlines.", 0.02, 0.03, 0.05, 0.08, 1),
    Detector("Simulated close rival", "Almost as good as the careful detector.", 0.03, 0.04, 0.05, 0.08, 1),
    Detector("Simulated merging detector", "Often joins neighbours into one detection.", 0.06, 0.02, 0.7, 0.2, 3),
    Detector("Simulated splitting detector", "Often breaks text into pieces.", 0.08, 0.6, 0.02, 0.3, 2),
    Detector("Simulated weak baseline", "Misses much text and fires on the background.", 0.3, 0.2, 0.2, 0.9, 5),
)
SAMPLE_DETECTOR = Detector("Sample", "", 0.1, 0.1, 0.1, 0.3, 2)


def boxes(seed: int) -> DemoData:
    random = Random(seed)
    signs = _signs(random)

    def results(detector: Detector) -> Files:
        found = {f"{name}.jpg": _detected_boxes(sign, detector, random) for name, sign in signs.items()}
        return {"results.xml": boxes_file(found)}

    methods = [SimulatedMethod(detector.name, detector.description, results(detector)) for detector in DETECTORS]
    return DemoData({"truth.xml": _truth_xml(signs)}, _pictures(signs, random), methods, results(SAMPLE_DETECTOR))


def masks(seed: int) -> DemoData:
    random = Random(seed)
    signs = _signs(random)

    def results(detector: Detector) -> Files:
        return {f"res_{name}.png": _detected_mask(sign, detector, random) for name, sign in signs.items()}

    flawless = Detector("Truth", "", 0, 0, 0, 0, 0)
    truth = {f"gt_{name}.png": _detected_mask(sign, flawless, random) for name, sign in signs.items()}
    methods = [SimulatedMethod(detector.name, detector.description, results(detector)) for detector in DETECTORS]
    return DemoData(truth, _pictures(signs, random), methods, results(SAMPLE_DETECTOR))


@cache
def _print(text: str, size: int) -> tuple[Image.Image, int]:
    """The ink, and how far below the top of its line it starts."""
    canvas = Image.new("L", (size * len(text) + size, 2 * size))
    ImageDraw.Draw(canvas).text((4, 0), text, fill=255, font=ImageFont.load_default(size), stroke_width=size / 60)
    outline = canvas.getbbox()
    assert outline
    return canvas.crop(outline), outline[1]


@cache
def _stencil(text: str, size: int, swollen: bool) -> Image.Image:
    ink = _print(text, size)[0]
    return (ink.filter(ImageFilter.MaxFilter(3)) if swollen else ink).convert("1", dither=Image.Dither.NONE)


def _signs(random: Random) -> dict[str, Sign]:
    return {f"img_{number}": _sign(random) for number in range(1, PICTURES + 1)}


def _sign(random: Random) -> Sign:
    lines, y, centre = [], random.randint(30, 64), WIDTH // 2 + random.randint(-24, 24)
    for text in random.sample(LINES, random.randint(2, 3)):
        size = random.choice((26, 32, 40))
        prints = [(word, *_print(word, size)) for word in text.split()]
        x = centre - sum(ink.width + size // 3 for _, ink, _ in prints) // 2 + size // 6
        words = []
        for word, ink, drop in prints:
            words.append(Word(word, x, y + drop, size, ink))
            x += ink.width + size // 3
        lines.append(words)
        y += size * 4 // 3
    return lines


def _pictures(signs: dict[str, Sign], random: Random) -> Files:
    return {f"{name}.jpg": _picture(sign, random) for name, sign in signs.items()}


def _picture(sign: Sign, random: Random) -> bytes:
    picture = Image.new("RGB", (WIDTH, HEIGHT), random.choice(WALLS))
    draw = ImageDraw.Draw(picture, "RGBA")
    for course, y in enumerate(range(0, HEIGHT, 26)):
        for x in range(-32 * (course % 2), WIDTH, 64):
            draw.rectangle((x, y, x + 61, y + 23), fill=(255, 255, 255, random.randint(20, 75)))
    words = [word for line in sign for word in line]
    x, y, width, height = _around(words)
    board, paint = random.choice(PAINTS)
    for margin, drop, fill, outline in ((20, 4, "#00000038", None), (20, 0, board, None), (14, 0, None, paint)):
        corners = (x - margin, y - margin + drop, x + width + margin, y + height + margin + drop)
        draw.rounded_rectangle(corners, margin - 8, fill, outline, width=2)
    for word in words:
        picture.paste(paint, (word.x, word.y), word.ink)
    picture.paste("#5a5650", MARK_PLACE, _print("synthetic", 11)[0])
    return _saved(picture, "JPEG", quality=85)


def _truth_xml(signs: dict[str, Sign]) -> bytes:
    dataset = etree.Element("dataset")
    mark = Word("synthetic", *MARK_PLACE, 11, _print("synthetic", 11)[0])
    for name, sign in signs.items():
        image = add(dataset, "image", name=f"{name}.jpg")
        add(image, "size", width=WIDTH, height=HEIGHT)
        for number, line in enumerate(sign, 1):
            region = add(image, "region", id=number)
            for word in line:
                _add_object(region, word)
        _add_object(image, mark).set("reject", "true")
    return serialized(dataset)


def _add_object(parent: Element, word: Word) -> Element:
    return add(parent, "object", x=word.x, y=word.y, width=word.ink.width, height=word.ink.height, text=word.text)


def _detected_boxes(sign: Sign, detector: Detector, random: Random) -> list[Box]:
    found = _invented(detector, random)
    for line in sign:
        seen = [word for word in line if random.random() >= detector.miss]
        for group in [seen] if seen and random.random() < detector.merge else [[word] for word in seen]:
            x, y, width, height = (side + random.randint(-detector.jitter, detector.jitter) for side in _around(group))
            if width > 30 and random.random() < detector.split:
                cut = random.randint(width // 3, 2 * width // 3)
                found += [(x, y, cut - 2, height), (x + cut + 2, y, width - cut - 2, height)]
            else:
                found.append((x, y, width, height))
    return found


def _detected_mask(sign: Sign, detector: Detector, random: Random) -> bytes:
    mask = Image.new("1", (WIDTH, HEIGHT))
    for word in (word for line in sign for word in line if random.random() >= detector.miss):
        x, y, width, height = word.box
        slip = random.random() < detector.jitter / 6
        mask.paste(1, (x + slip, y), _stencil(word.text, word.size, swollen=random.random() < detector.merge))
        if random.random() < detector.split:
            mask.paste(0, (x, y + height // 2, x + width + 1, y + height // 2 + 2))
    for x, y, width, height in _invented(detector, random):
        ImageDraw.Draw(mask).ellipse((x, y, x + width // 4, y + height // 2), fill=1)
    return _saved(mask, "PNG", compress_level=1)


def _invented(detector: Detector, random: Random) -> list[Box]:
    return [
        (random.randrange(WIDTH - 60), random.randrange(HEIGHT - 24), random.randint(20, 60), random.randint(10, 24))
        for _ in range(2)
        if random.random() < detector.invent
    ]


def _around(words: list[Word]) -> Box:
    left, top = min(word.x for word in words), min(word.y for word in words)
    right, bottom = max(word.x + word.ink.width for word in words), max(word.y + word.ink.height for word in words)
    return left, top, right - left, bottom - top


def _saved(image: Image.Image, kind: str, **options: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()
