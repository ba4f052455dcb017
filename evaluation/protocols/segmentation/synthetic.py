"""Synthetic pages in two columns, of titles, paragraphs, charts and tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PIL import Image, ImageDraw

from evaluation.protocols.segmentation.protocol import Segmentation
from evaluation.synthetic.drawing import INK, MARGIN, Box, blank_page, line_box, write
from evaluation.synthetic.files import Files, image_file
from evaluation.synthetic.generator import Benchmark, DataGenerator, DemoTask, Method
from evaluation.synthetic.words import sentences

WIDTH, HEIGHT, GAP = 340, 440, 12
LINE = 13
TEXT, TITLE, FIGURE, TABLE = range(1, 5)
LAYOUT = "background,text,title,figure,table"


class Region(NamedTuple):
    kind: int
    box: Box


Page = list[Region]


@dataclass
class SegmentationGenerator(DataGenerator[Segmentation, Page, Page]):
    protocol_type = Segmentation
    name_pattern = "page_{number}"
    demo_tasks = (DemoTask(samples=24),)
    benchmarks = (Benchmark(50, "four-megapixel pages", settings={"scale": 5.2}, options={"classes": LAYOUT}),)

    scale: float = 1

    def truths(self, count: int) -> list[Page]:
        return [self._page() for _ in range(count)]

    def answers(self, truths: Sequence[Page], method: Method) -> list[Page]:
        return [[self._found(region, method.error_rate) for region in page] for page in truths]

    def truth_files(self, truths: Mapping[str, Page]) -> Files:
        return {f"{name}_gt.png": self._label_map(page, corners=0) for name, page in truths.items()}

    def result_files(self, answers: Mapping[str, Page]) -> Files:
        return {f"{name}.png": self._label_map(page, corners=7) for name, page in answers.items()}

    def picture(self, truth: Page) -> Image.Image:
        page = blank_page(WIDTH, HEIGHT)
        pen = ImageDraw.Draw(page)
        for kind, box in truth:
            left, top, right, bottom = box
            if kind == FIGURE:
                pen.rectangle(box, "#e4e9ec")
                for x in range(left + 10, right - 14, 21):
                    pen.rectangle((x, self.random.uniform(top + 5, bottom - 12), x + 13, bottom - 5), "#4f7ca3")
            elif kind == TABLE:
                for y in range(top, bottom, LINE):
                    for x in range(left, right - 10, (right - left) // 3):
                        pen.rectangle((x, y, x + (right - left) // 3, y + LINE), outline=INK)
                        write(page, str(self.random.integers(10, 40)), (x + 16, y), 10)
            else:
                self._fill(page, box, 21 if kind == TITLE else 10)
        return page

    def _fill(self, page: Image.Image, box: Box, size: int) -> None:
        left, top, right, bottom = box
        rows = range(top, bottom - size, size * LINE // 10)
        for y, line in zip(rows, sentences(len(rows), self.random, words=8), strict=True):
            while line_box(line, (left, y), size)[2] > right:
                line = line.rpartition(" ")[0]
            write(page, line if size > LINE else line.lower(), (left, y), size)

    def _page(self) -> Page:
        regions = [Region(TITLE, (MARGIN, MARGIN, WIDTH - MARGIN, MARGIN + 2 * LINE))]
        width = (WIDTH - 2 * MARGIN - GAP) // 2
        for left in (MARGIN, MARGIN + width + GAP):
            top = MARGIN + 2 * LINE + GAP
            while (lines := min(int(self.random.integers(4, 10)), (HEIGHT - MARGIN - top) // LINE)) > 2:
                kind = (TEXT, TEXT, TEXT, FIGURE, TABLE)[self.random.integers(5)]
                regions.append(Region(kind, (left, top, left + width, top + lines * LINE)))
                top += lines * LINE + GAP
        return regions

    def _found(self, region: Region, error_rate: float) -> Region:
        """Its sides are off, and now and then it is of another class or none."""
        kind = int(self.random.integers(TABLE + 1)) if self.random.random() < error_rate else region.kind
        left, top, right, bottom = (region.box + self.random.normal(0, 1 + 12 * error_rate, 4)).astype(int).tolist()
        return Region(kind, (left, top, max(left, right), max(top, bottom)))

    def _label_map(self, page: Page, corners: int) -> bytes:
        classes = self.protocol.classes
        image = Image.new("L", (round(WIDTH * self.scale), round(HEIGHT * self.scale)))
        pen = ImageDraw.Draw(image)
        for kind, box in page:
            scaled = [round(side * self.scale) for side in box]
            pen.rounded_rectangle(scaled, round(corners * self.scale), kind % len(classes.names))
        if classes.colours:
            image.putpalette(bytes.fromhex("".join(classes.colours).replace("#", "")))
        return image_file(image, "png")
