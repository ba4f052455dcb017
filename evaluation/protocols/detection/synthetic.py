"""Synthetic pages in one or two columns, with a box around each part."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from PIL import Image, ImageDraw

from evaluation.protocols.detection.protocol import ObjectDetection
from evaluation.synthetic.drawing import INK, blank_page, lettering, write
from evaluation.synthetic.files import Files, json_file, json_id
from evaluation.synthetic.generator import Benchmark, DataGenerator, DemoTask, Method
from evaluation.synthetic.words import PROSE

CLASSES = ("Text", "Title", "Heading", "List", "Table", "Figure", "Caption", "Page number")
TEXT, TITLE, HEADING, LIST, TABLE, FIGURE, CAPTION, PAGE_NUMBER = range(1, len(CLASSES) + 1)
WIDTH, HEIGHT, MARGIN, GAP, LINE = 420, 560, 30, 10, 14
BODY = (TEXT, TEXT, TEXT, TEXT, HEADING, HEADING, LIST, TABLE, FIGURE)
BAR_COLOURS = ("#6f94b8", "#c98f62", "#7fa886")


class Block(NamedTuple):
    category: int
    # x, y, width and height.
    box: Sequence[float]
    score: float = 1


Page = list[Block]


class LayoutGenerator(DataGenerator[ObjectDetection, Page, Page]):
    protocol_type = ObjectDetection
    name_pattern = "{number}"
    demo_tasks = (DemoTask(samples=24),)
    benchmarks = (Benchmark(500_000, "boxes", 100, interval_seconds=20),)

    def truths(self, count: int) -> list[Page]:
        return [self._page() for _ in range(count)]

    def answers(self, truths: Sequence[Page], method: Method) -> list[Page]:
        return [self._detect(page, method.error_rate) for page in truths]

    def truth_files(self, truths: Mapping[str, Page]) -> Files:
        images = [
            {"id": json_id(name), "file_name": f"{name}.jpg", "width": WIDTH, "height": HEIGHT} for name in truths
        ]
        blocks = [(name, block) for name, page in truths.items() for block in page]
        annotations = [
            self._entry(name, block) | {"id": number, "area": block.box[2] * block.box[3], "iscrowd": 0}
            for number, (name, block) in enumerate(blocks, 1)
        ]
        categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)]
        dataset = {"images": images, "categories": categories, "annotations": annotations}
        return {"truth.json": msgspec.json.encode(dataset)}

    def result_files(self, answers: Mapping[str, Page]) -> Files:
        entries = (self._entry(name, each) | {"score": each.score} for name, page in answers.items() for each in page)
        return {"results.json": json_file(entries)}

    def sample_files(self, names: Sequence[str], category: str = "1") -> Files:
        block = Block(TEXT, (140, 160, 120, 90))
        entries = (self._entry(name, block) | {"category_id": json_id(category), "score": 0.9} for name in names)
        return {"results.json": json_file(entries)}

    def picture(self, truth: Page) -> Image.Image:
        page = blank_page(WIDTH, HEIGHT)
        for category, box, _ in truth:
            x, y, width, height = map(int, box)
            if category == FIGURE:
                self._draw_figure(page, x, y, width, height)
            elif category == TABLE:
                self._draw_table(page, x, y, width, height)
            elif category == PAGE_NUMBER:
                write(page, str(self.random.integers(10, 30)), (x + 1, y), 11)
            else:
                size = {TITLE: 22, HEADING: 13, CAPTION: 9}.get(category, 10)
                for top in range(y, y + height - size, max(LINE, size)):
                    words = self._words(width - 12 * (category == LIST), size)
                    write(page, f"- {words}" if category == LIST else words, (x, top), size)
        return page

    def _page(self) -> Page:
        title_width = int(self.random.integers(200, 340))
        page = [Block(TITLE, ((WIDTH - title_width) // 2, MARGIN, title_width, 28))]
        columns = 1 if self.random.random() < 0.3 else 2
        width = (WIDTH - 2 * MARGIN + 2 * GAP) // columns - 2 * GAP
        for x in range(MARGIN, WIDTH - MARGIN - GAP, width + 2 * GAP):
            y = MARGIN + 44
            while (room := (HEIGHT - 2 * MARGIN - y) // LINE) > 2:
                category = BODY[self.random.integers(len(BODY))] if room > 7 else TEXT
                lines = min(int(self.random.integers(4, 9)), room - 2 * (category in (TABLE, FIGURE)))
                box = (x, y, width * 3 // 4, 17) if category == HEADING else (x, y, width, lines * LINE)
                page.append(Block(category, box))
                y += box[3] + GAP
                if category in (TABLE, FIGURE):
                    page.append(Block(CAPTION, (x, y - 4, width * 5 // 6, 12)))
                    y += 8 + GAP
        return [*page, Block(PAGE_NUMBER, (WIDTH // 2 - 9, HEIGHT - MARGIN - 12, 18, 14))]

    def _detect(self, page: Page, error_rate: float) -> Page:
        """A box for most objects, and then unlikely ones: near an object, of any class and with a low score."""
        random = self.random
        count = round(self.per_sample) or len(page) + 3
        sources = np.append(np.arange(len(page)), random.integers(len(page), size=count))[:count]
        is_stray = (np.arange(count) >= len(page)) | (random.random(count) < error_rate / 3)
        boxes = np.array([block.box for block in page], float)[sources]
        spread = np.where(is_stray, 0.3, 0.01 + error_rate / 7)[:, None]
        boxes += random.normal(size=(count, 4)) * spread * boxes[:, [2, 3, 2, 3]]
        is_confused = random.random(count) < np.where(is_stray, 0.6, error_rate / 3)
        true_classes = np.array([block.category for block in page])[sources]
        classes = np.where(is_confused, random.integers(1, len(CLASSES) + 1, count), true_classes)
        scores = np.where(is_stray, random.random(count) ** 3 * (0.6 + error_rate / 2), random.uniform(0.5, 1, count))
        return list(map(Block, classes.tolist(), np.abs(boxes).round(2).tolist(), scores.round(4).tolist()))

    def _entry(self, name: str, block: Block) -> dict[str, Any]:
        entry: dict[str, Any] = {"image_id": json_id(name), "category_id": block.category, "bbox": block.box}
        if self.protocol.options.shape == "mask":
            x, y, width, height = block.box
            entry["segmentation"] = [[x, y, x + width, y, x + width, y + height, x, y + height]]
        return entry

    def _words(self, width: int, size: int) -> str:
        """As many as fit."""
        words = []
        for index in self.random.integers(len(PROSE), size=24).tolist():
            if (needed := lettering(PROSE[index], size)[0].width + size // 3) <= width:
                words.append(PROSE[index])
                width -= needed
        return " ".join(words)

    def _draw_figure(self, page: Image.Image, x: int, y: int, width: int, height: int) -> None:
        pen, step = ImageDraw.Draw(page), width // 9
        pen.rectangle((x, y, x + width, y + height), "#fcfaf4", "#9a9384")
        for bar, share in enumerate(self.random.uniform(0.1, 0.8, 8).tolist()):
            left = x + step // 2 + bar * step
            pen.rectangle((left, y + share * height, left + step - 4, y + height - 1), BAR_COLOURS[bar % 3])

    def _draw_table(self, page: Image.Image, x: int, y: int, width: int, height: int) -> None:
        pen = ImageDraw.Draw(page)
        for top in (y, y + LINE, y + height):
            pen.line((x, top, x + width, top), INK)
        for top in range(y, y + height, LINE):
            for left in range(x, x + width - 3, width // 4):
                cell = self._words(34, 10) if top == y or left == x else str(self.random.integers(10, 30))
                write(page, cell, (left + 4, top + 1), 10)
