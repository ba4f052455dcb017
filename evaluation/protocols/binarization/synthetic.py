"""Synthetic handwritten pages with stains, faded ink, and ink that shows through from the other side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from evaluation.protocols.binarization.protocol import Binarization
from evaluation.synthetic.drawing import write
from evaluation.synthetic.files import Files, image_file
from evaluation.synthetic.generator import Benchmark, DataGenerator, DemoTask, Method
from evaluation.synthetic.strokes import LINE_HEIGHT, Hand, write_line

HANDS = (Hand(1.6, 0.35, 9, 12), Hand(2.2, 0, 10, 5), Hand(1.9, 0.2, 10, 9))
PAPER, INK = (236, 222, 188), (52, 34, 22)
# Pages are made at half their size, and enlarged to give the strokes smooth edges.
SCALE = 2
STAIN_PIXELS = 45
DEMO_PAGES = 16

Layer = NDArray[np.floating]


@dataclass(frozen=True)
class Page:
    seed: int
    size: tuple[int, int]

    def darkness(self, damage: float) -> Image.Image:
        """From 0 to 255. With no damage it is the ink alone, and with 1 the page as it was scanned."""
        ink, flaws = _layers(self)
        levels = Image.fromarray((255 * np.clip(ink + damage * flaws, 0, 1)).astype(np.uint8))
        return levels.resize(self.size, Image.Resampling.BILINEAR)


@lru_cache(DEMO_PAGES)
def _layers(page: Page) -> tuple[Layer, Layer]:
    """The ink, and what damage adds to it."""
    random = np.random.default_rng(page.seed)
    width, height = (side // SCALE for side in page.size)
    hand = HANDS[random.integers(len(HANDS))]
    lines = [write_line([hand], width, random, spaces=True) for _ in range(height // LINE_HEIGHT)]
    spare = height % LINE_HEIGHT
    ink = np.pad(np.vstack(lines), ((spare // 2, spare - spare // 2), (0, 0))).astype(np.float32) / 255

    def patches() -> Layer:
        coarse = random.random((height // STAIN_PIXELS + 2, width // STAIN_PIXELS + 2), np.float32)
        return np.asarray(Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC))

    reverse = np.roll(ink[::-1, ::-1], LINE_HEIGHT // 3, axis=0)
    dirt = 0.45 * patches() ** 4 + 0.45 * reverse * patches() + 0.12 * random.random(ink.shape, np.float32)
    return ink, random.uniform(0.7, 1.1) * (dirt * (1 - ink) - 0.6 * ink * patches() ** 2)


@dataclass
class BinarizationGenerator(DataGenerator[Binarization, Page, bytes]):
    protocol_type = Binarization
    name_pattern = "page_{number}"
    demo_tasks = (DemoTask(samples=DEMO_PAGES),)
    benchmarks = (Benchmark(50, "four-megapixel pages", settings={"size": (1_700, 2_360)}),)

    size: tuple[int, int] = (440, 300)

    def truths(self, count: int) -> list[Page]:
        return [Page(seed, self.size) for seed in self.random.integers(2**62, size=count).tolist()]

    def answers(self, truths: Sequence[Page], method: Method) -> list[bytes]:
        """A worse method removes less of the damage before it applies a threshold."""
        return [_binarized(page, 2 * method.error_rate**0.5 * self.random.uniform(0.8, 1.2)) for page in truths]

    def truth_files(self, truths: Mapping[str, Page]) -> Files:
        return {f"{name}_gt.png": _binarized(page, 0) for name, page in truths.items()}

    def result_files(self, answers: Mapping[str, bytes]) -> Files:
        return {f"{name}.png": content for name, content in answers.items()}

    def picture(self, truth: Page) -> Image.Image:
        page = truth.darkness(1)
        page.putpalette(np.linspace(PAPER, INK, 256).astype(np.uint8).tobytes())
        page = page.convert("RGB")
        write(page, "synthetic", (page.width - 48, page.height - 13), 10, "#7a7468")
        return page


def _binarized(page: Page, damage: float) -> bytes:
    """With 8 bits a pixel, as most programs save it."""
    return image_file(page.darkness(damage).point([255] * 128 + [0] * 128), "png")
