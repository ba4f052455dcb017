"""Synthetic signs and pages, with simulated detectors that split, merge, miss and invent text."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from xml.sax.saxutils import quoteattr

import numpy as np
from PIL import Image, ImageDraw

from evaluation.formats.text import fit_for_xml
from evaluation.protocols.evaltex.protocol import EvaLTex
from evaluation.protocols.evaltex.synthetic import pages
from evaluation.protocols.evaltex.synthetic.pages import Box, Page, Word
from evaluation.synthetic.files import Files, image_file
from evaluation.synthetic.generator import Benchmark, DataGenerator, DemoTask, Method


@dataclass(frozen=True)
class Detector(Method):
    """It misses `error_rate` of the words. These are the chances of other mistakes, and how far an edge may be off."""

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
FLAWLESS = Detector("Truth", "", 0, 0, 0, 0, 0)
TYPICAL = Detector("Typical", "", 0.05, 0.12, 0.2, 0.1, 3)
BOXES = Benchmark(100_000, "boxes", per_sample=20, method=TYPICAL)
PRINT = {"masks": True, "side": 1_000, "noise": 0.001}
MASKS = Benchmark(100, "one-megapixel masks", settings=PRINT, method=TYPICAL)

# The boxes that were found, or a mask as a PNG file.
Answer = list[Box] | bytes


@dataclass
class EvaLTexGenerator(DataGenerator[EvaLTex, Page, Answer]):
    """Signs or, with `side` or `per_sample`, pages of print."""

    protocol_type = EvaLTex
    methods = DETECTORS
    demo_tasks = (
        DemoTask("boxes", samples=200, own_competition=True),
        DemoTask("masks", samples=200, settings={"masks": True}, own_competition=True),
    )
    benchmarks = (
        BOXES,
        replace(BOXES, shape="sparse", per_sample=2),
        replace(BOXES, shape="crowded, with one box over each page", per_sample=5_000, settings={"whole_page": True}),
        MASKS,
        replace(MASKS, shape="noisy", settings=PRINT | {"noise": 0.004}),
    )

    masks: bool = False
    side: int = 0
    # The share of a detected mask's pixels that are flipped.
    noise: float = 0
    # Whether a detector adds one box over everything.
    whole_page: bool = False

    @cached_property
    def chance(self) -> Random:
        """Faster than NumPy for one number at a time."""
        return Random(self.seed)

    def truths(self, count: int) -> list[Page]:
        if self.side or self.per_sample:
            side = self.side or round(200 + 50 * math.sqrt(self.per_sample))
            return [pages.printed_page(side, round(self.per_sample) or math.inf, self.chance) for _ in range(count)]
        # Now and then a wall has no sign.
        return [pages.sign(0 if row % 50 == 3 else self.chance.randint(2, 3), self.chance) for row in range(count)]

    def answers(self, truths: Sequence[Page], method: Detector) -> list[Answer]:
        return [self._mask(page, method, self.noise) if self.masks else self._boxes(page, method) for page in truths]

    def truth_files(self, truths: Mapping[str, Page]) -> Files:
        if self.masks:
            return {f"gt_{name}.png": self._mask(page, FLAWLESS, 0) for name, page in truths.items()}
        return {"truth.xml": _dataset((name, _true_objects(page)) for name, page in truths.items())}

    def result_files(self, answers: Mapping[str, Answer]) -> Files:
        masks = {f"res_{name}.png": answer for name, answer in answers.items() if isinstance(answer, bytes)}
        boxes = ((name, "".join(map(_object, found))) for name, found in answers.items() if isinstance(found, list))
        return masks or {"results.xml": _dataset(boxes)}

    def picture(self, truth: Page) -> Image.Image:
        return pages.picture(truth, self.chance)

    def _boxes(self, page: Page, detector: Detector) -> list[Box]:
        random, jitter = self.chance, detector.jitter
        found = self._invented(page, detector) + [(0, 0, *page.size)] * self.whole_page
        for phrase in page.phrases:
            seen = [word for word in phrase if random.random() >= detector.error_rate]
            for group in [seen] if seen and random.random() < detector.merge else [[word] for word in seen]:
                x, y, width, height = (max(side + random.randint(-jitter, jitter), 1) for side in pages.around(group))
                if width > 30 and random.random() < detector.split:
                    cut = random.randint(width // 3, 2 * width // 3)
                    found += [(x, y, cut - 2, height), (x + cut + 2, y, width - cut - 2, height)]
                else:
                    found.append((x, y, width, height))
        return found

    def _mask(self, page: Page, detector: Detector, noise: float) -> bytes:
        random, mask = self.chance, Image.new("1", page.size)
        for word in (word for word in page.words if random.random() >= detector.error_rate):
            x, y, width, height = word.box
            slip = random.random() < detector.jitter / 6
            mask.paste(1, (x + slip, y), pages.stencil(word.text, word.size, swollen=random.random() < detector.merge))
            if random.random() < detector.split:
                mask.paste(0, (x, y + height // 2, x + width + 1, y + height // 2 + 2))
        for x, y, width, height in self._invented(page, detector):
            ImageDraw.Draw(mask).ellipse((x, y, x + width // 4, y + height // 2), fill=1)
        if noise:
            mask = Image.fromarray(np.asarray(mask) ^ (self.random.random(page.size[::-1], np.float32) < noise))
        # Pages are saved with a byte for each pixel, which is the slower kind to read.
        return image_file(mask.convert("L") if self.side else mask, "png")

    def _invented(self, page: Page, detector: Detector) -> list[Box]:
        random, (width, height) = self.chance, page.size
        return [
            (
                random.randrange(width - 60),
                random.randrange(height - 24),
                random.randint(20, 60),
                random.randint(10, 24),
            )
            for _ in range(2)
            if random.random() < detector.invent
        ]


def _dataset(images: Iterable[tuple[str, str]]) -> bytes:
    """From each image's name and content. As a tree, 300,000 images would take several times as long."""
    body = "".join(f"  <image name={quoteattr(fit_for_xml(name))}>\n{content}  </image>\n" for name, content in images)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<dataset>\n{body}</dataset>\n'.encode()


def _true_objects(page: Page) -> str:
    regions = (
        f'    <region id="{number}">\n{"".join(map(_true_object, phrase))}    </region>\n'
        for number, phrase in enumerate(page.phrases, 1)
    )
    rejected = (_object(word.box, ' reject="true"') for word in page.rejected)
    return "".join([f'    <size width="{page.size[0]}" height="{page.size[1]}"/>\n', *regions, *rejected])


def _true_object(word: Word) -> str:
    return "  " + _object(word.box, f' text="{word.text}"')


def _object(box: Box, attributes: str = "") -> str:
    x, y, width, height = box
    return f'    <object x="{x}" y="{y}" width="{width}" height="{height}"{attributes}/>\n'
