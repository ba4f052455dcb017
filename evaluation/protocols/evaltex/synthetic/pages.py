"""Lays out and draws signs and pages of print."""

from dataclasses import dataclass
from functools import cache
from random import Random

from PIL import Image, ImageDraw, ImageFilter

from evaluation.synthetic.drawing import lettering

WIDTH, HEIGHT = 400, 260
PHRASES = (
    *("OLD TOWN", "City Museum", "North Gate", "Fresh Bread", "PLATFORM 4", "Open Daily", "River Walk", "WAY OUT"),
    *("Book Shop", "Market Hall", "NO ENTRY", "Ferry to Island", "Tea and Cake", "Library", "Bus Stop", "HARBOUR"),
)
WALLS = ("#d9cfc1", "#c5d1d6", "#cdd5c0", "#e0c9bd", "#cfcbdb")
PAINTS = (("#17456b", "#ffffff"), ("#1f5c45", "#f6f1dc"), ("#f7f3e8", "#24211d"), ("#7d2630", "#fbeedd"))
PRINT_SIZE = 22

# x, y, width and height.
Box = tuple[int, int, int, int]


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    size: int
    box: Box

    @classmethod
    def at(cls, text: str, size: int, x: int, line_top: int) -> "Word":
        ink, drop = lettering(text, size, bold=size > PRINT_SIZE)
        return cls(text, size, (x, line_top + drop, *ink.size))

    @property
    def ink(self) -> Image.Image:
        return lettering(self.text, self.size, bold=self.size > PRINT_SIZE)[0]


@dataclass(frozen=True)
class Page:
    """A phrase is a few words that stand together. Rejected words are not scored."""

    size: tuple[int, int]
    phrases: list[list[Word]]
    rejected: list[Word]

    @property
    def words(self) -> list[Word]:
        return [word for phrase in self.phrases for word in phrase]


def sign(lines: int, random: Random) -> Page:
    phrases, y, centre = [], random.randint(30, 64), WIDTH // 2 + random.randint(-24, 24)
    for text in random.sample(PHRASES, lines):
        size = random.choice((26, 32, 40))
        phrases.append(_phrase(text, size, centre - around(_phrase(text, size, 0, 0))[2] // 2, y))
        y += size * 4 // 3
    return Page((WIDTH, HEIGHT), phrases, [Word.at("synthetic", 11, WIDTH - 56, HEIGHT - 18)])


def printed_page(side: int, most_words: float, random: Random) -> Page:
    """Lines of print, until the page is full or has that many words."""
    phrases, x, y, count = [], 0, 0, 0
    while count < most_words:
        phrase = _phrase(random.choice(PHRASES), PRINT_SIZE, x, y)[: round(min(most_words - count, 3))]
        left, _, width, _ = around(phrase)
        if left + width <= side:
            phrases.append(phrase)
            x, count = left + width + PRINT_SIZE // 3, count + len(phrase)
        elif (y := y + PRINT_SIZE * 4 // 3) + PRINT_SIZE * 5 // 4 > side:
            break
        else:
            x = 0
    return Page((side, side), phrases, [])


def picture(page: Page, random: Random) -> Image.Image:
    image = Image.new("RGB", page.size, random.choice(WALLS))
    draw = ImageDraw.Draw(image, "RGBA")
    for course, y in enumerate(range(0, image.height, 26)):
        for x in range(-32 * (course % 2), image.width, 64):
            draw.rectangle((x, y, x + 61, y + 23), fill=(255, 255, 255, random.randint(20, 75)))
    board, paint = random.choice(PAINTS)
    if page.words:
        x, y, width, height = around(page.words)
        for margin, drop, fill, outline in ((20, 4, "#00000038", None), (20, 0, board, None), (14, 0, None, paint)):
            corners = (x - margin, y - margin + drop, x + width + margin, y + height + margin + drop)
            draw.rounded_rectangle(corners, margin - 8, fill, outline, width=2)
    for words, colour in ((page.words, paint), (page.rejected, "#5a5650")):
        for word in words:
            image.paste(colour, word.box[:2], word.ink)
    return image


@cache
def stencil(text: str, size: int, *, swollen: bool) -> Image.Image:
    ink = Word.at(text, size, 0, 0).ink
    return (ink.filter(ImageFilter.MaxFilter(3)) if swollen else ink).convert("1", dither=Image.Dither.NONE)


def around(words: list[Word]) -> Box:
    boxes = [word.box for word in words]
    left, top = min(box[0] for box in boxes), min(box[1] for box in boxes)
    right, bottom = max(box[0] + box[2] for box in boxes), max(box[1] + box[3] for box in boxes)
    return left, top, right - left, bottom - top


def _phrase(text: str, size: int, x: int, line_top: int) -> list[Word]:
    words = []
    for part in text.split():
        words.append(Word.at(part, size, x, line_top))
        x += words[-1].box[2] + size // 3
    return words
