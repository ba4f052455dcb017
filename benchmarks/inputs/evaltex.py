"""Seeded inputs for `evaltex`. Each function writes into a folder, and returns the truth and the submission."""

from collections.abc import Mapping
from pathlib import Path
from string import ascii_letters
from zipfile import ZipFile

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from evaluation.arrays import Bools, Ints
from evaluation.protocols.evaltex.writing import boxes_file

WORD_PITCH, LINE_PITCH = 90, 34


def boxes(
    folder: Path, *, count: int = 100_000, per_image: int = 20, whole_page: bool = False, seed: int = 0
) -> tuple[Path, Path]:
    """Lines of words, detected with jitter, splits, merges and misses. `whole_page` adds one box over everything."""
    generator = np.random.default_rng(seed)
    columns = max(1, int(np.sqrt(per_image / 2)))
    lines, places = np.divmod(np.arange(per_image), columns)
    truth, results = {}, {}
    for number in range(count // per_image):
        extents = generator.integers([30, 14], [84, 30], (per_image, 2))
        words = np.column_stack([places * WORD_PITCH, lines * LINE_PITCH, extents])
        page = [[0, 0, columns * WORD_PITCH, (int(lines[-1]) + 1) * LINE_PITCH]] * whole_page
        truth[f"img_{number}.jpg"] = words.tolist()
        results[f"img_{number}.jpg"] = page + _detected(words, generator).tolist()[: per_image - len(page)]
    paths = folder / "truth.xml", folder / "results.xml"
    for path, pictures in zip(paths, (truth, results), strict=True):
        path.write_bytes(boxes_file(pictures))
    return paths


def masks(
    folder: Path, *, count: int = 100, side: int = 1_000, font_size: int = 22, noise: float = 0.001, seed: int = 0
) -> tuple[Path, Path]:
    """Pages of print, binarized again with broken and joined strokes. `noise` is the share of flipped pixels."""
    generator = np.random.default_rng(seed)
    lines = [_printed_line(side, font_size, generator) for _ in range(60)]
    truth, results = {}, {}
    for number in range(count):
        drawn = generator.integers(len(lines), size=side // len(lines[0]) + 1)
        ink = np.vstack([lines[line] for line in drawn])[:side]
        thresholds = generator.integers(40, 200, (side, 1))
        truth[f"gt_page_{number}.png"] = ink > 127
        results[f"res_page_{number}.png"] = (ink > thresholds) ^ (generator.random(ink.shape, np.float32) < noise)
    return _zipped(folder / "truth.zip", truth), _zipped(folder / "results.zip", results)


def _detected(words: Ints, generator: np.random.Generator) -> Ints:
    found = words + generator.integers(-3, 4, words.shape)
    fate = generator.random(len(words))
    split, merged, missed = fate < 0.1, (fate > 0.8) & (fate <= 0.9), fate > 0.9
    found[merged, 2] += WORD_PITCH
    found[split, 2] //= 2
    second_halves = found[split]
    second_halves[:, 0] += second_halves[:, 2] - 2
    return np.vstack([found[~missed], second_halves])


def _printed_line(width: int, font_size: int, generator: np.random.Generator) -> np.ndarray:
    text = "".join(generator.choice(list(ascii_letters[:30] + " " * 6), 3 * width // font_size))
    line = Image.new("L", (width, font_size * 4 // 3))
    ImageDraw.Draw(line).text((0, 0), text, fill=255, font=ImageFont.load_default(font_size))
    return np.asarray(line)


def _zipped(path: Path, pages: Mapping[str, Bools]) -> Path:
    with ZipFile(path, "w") as archive:
        for name, white in pages.items():
            with archive.open(name, "w") as member:
                Image.fromarray(white.astype(np.uint8) * 255).save(member, "PNG", compress_level=3)
    return path
