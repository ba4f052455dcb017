"""Seeded truth and submissions for the scene-text protocols. Each function returns their two paths."""

import string
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
import numpy as np
from numpy.random import Generator

from evaluation.arrays import Floats

WORD_WIDTH, WORD_HEIGHT = 90, 24
# The share of an image that its words cover.
DENSITY = 0.1


@dataclass(frozen=True)
class Shape:
    """Truth in another script needs the option `alphabet=""`, which `options` gives."""

    words_per_image: int = 34
    points: int = 4
    vocabulary: int = 50_000
    letters: str = string.ascii_letters

    @property
    def options(self) -> dict[str, str]:
        return {} if self.letters.isascii() else {"alphabet": ""}


SHAPES = {
    "typical": Shape(),
    "sparse": Shape(words_per_image=3),
    "crowded": Shape(words_per_image=5_000),
    "curved": Shape(points=14),
    "equal-words": Shape(words_per_image=1_000, vocabulary=3),
    "non-ascii": Shape(letters="가나다라마바사아자차카타파하éüñçøßαβγδжзий漢字"),
}


def end_to_end(
    folder: Path, words: int = 340_000, shape: Shape = SHAPES["typical"], seed: int = 0
) -> tuple[Path, Path]:
    """About nine detections for ten words."""
    truth, submission = _scenes(words, shape, np.random.default_rng(seed))
    return _write_json(folder / "truth.json", truth), _write_json(folder / "results.json", submission)


def cropped_words(
    folder: Path, words: int = 313_000, shape: Shape = SHAPES["typical"], seed: int = 0
) -> tuple[Path, Path]:
    """The submission lists its words in another order than the truth."""
    random = np.random.default_rng(seed)
    texts = _texts(words, shape, random)
    oov = (random.random(words) < 0.15).tolist()
    truth = [
        {"text_id": row, "image_id": row // shape.words_per_image, "transcription": text, "oov": oov[row]}
        for row, text in enumerate(texts)
    ]
    readings = _misread(texts, random)
    submission = [{"text_id": str(row), "transcription": readings[row]} for row in random.permutation(words).tolist()]
    return _write_json(folder / "truth.json", truth), _write_json(folder / "results.json", submission)


def icdar2015(
    folder: Path, words: int = 100_000, shape: Shape = SHAPES["typical"], seed: int = 0, *, transcribed: bool = True
) -> tuple[Path, Path]:
    """Zips of per-image files. The shape must have four points."""
    truth, submission = _scenes(words, shape, np.random.default_rng(seed))
    return _write_zip(folder / "gt.zip", "gt", truth, True), _write_zip(
        folder / "submit.zip", "res", submission, transcribed
    )


def _scenes(words: int, shape: Shape, random: Generator) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    image_count = max(words // shape.words_per_image, 1)
    images = random.integers(image_count, size=words).tolist()
    side = np.sqrt(shape.words_per_image * WORD_WIDTH * WORD_HEIGHT / DENSITY)
    outlines = _outlines(words, shape.points, side, random)
    texts = _texts(words, shape, random)
    oov, legible = (random.random(words) < 0.15).tolist(), (random.random(words) > 0.1).tolist()
    truth: list[dict[str, Any]] = [{"image_id": image, "text": []} for image in range(image_count)]
    for row, vertices in enumerate(outlines.round(1).tolist()):
        word = {"transcription": texts[row], "vertices": vertices, "oov": oov[row], "legible": legible[row]}
        truth[images[row]]["text"].append(word)

    detected = outlines + random.normal(0, 2, (words, 1, 2)) + random.normal(0, 0.5, outlines.shape)
    strays = random.random(words) < 0.1
    detected[strays] = _outlines(int(strays.sum()), shape.points, side, random)
    readings, confidences = _misread(texts, random), random.random(words).round(4).tolist()
    found = (random.random(words) < 0.9).tolist()
    submission: list[dict[str, Any]] = [{"image_id": str(image), "text": []} for image in range(image_count)]
    for row, vertices in enumerate(detected.round(1).tolist()):
        if found[row]:
            word = {"transcription": readings[row], "confidence": confidences[row], "vertices": vertices}
            submission[images[row]]["text"].append(word)
    return truth, submission


def _outlines(count: int, points: int, side: float, random: Generator) -> Floats:
    """Rotated rectangles, which are bent into arcs if they have more than four points."""
    along = np.linspace(-0.5, 0.5, points // 2)
    x, y = np.concatenate((along, along[::-1])), np.repeat([-0.5, 0.5], points // 2)
    bent = y + random.normal(0, 2, (count, 1)) * (x**2 - 0.25)
    flat = x * WORD_WIDTH * random.uniform(0.5, 1.5, (count, 1)) + 1j * bent * WORD_HEIGHT
    centres = random.uniform(0, side, (count, 1)) + 1j * random.uniform(0, side, (count, 1))
    placed = flat * np.exp(1j * random.normal(0, 0.15, (count, 1))) + centres
    return np.stack((placed.real, placed.imag), axis=-1)


def _texts(count: int, shape: Shape, random: Generator) -> list[str]:
    letters = random.choice(list(shape.letters), (shape.vocabulary, 10)).tolist()
    lengths = random.integers(2, 11, shape.vocabulary).tolist()
    vocabulary = ["".join(word[:length]) for word, length in zip(letters, lengths, strict=True)]
    return [vocabulary[word] for word in random.integers(shape.vocabulary, size=count).tolist()]


def _misread(texts: list[str], random: Generator) -> list[str]:
    wrong = (random.random(len(texts)) < 0.25).tolist()
    return [text[1:] + "0" if is_wrong else text for text, is_wrong in zip(texts, wrong, strict=True)]


def _write_json(path: Path, entries: object) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(msgspec.json.format(msgspec.json.encode(entries), indent=0))
    return path


def _write_zip(path: Path, prefix: str, images: list[dict[str, Any]], transcribed: bool) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for image in images:
            lines = [_line(word, transcribed) for word in image["text"]]
            archive.writestr(f"{prefix}_img_{image['image_id']}.txt", "\n".join(lines))
    return path


def _line(word: dict[str, Any], transcribed: bool) -> str:
    corners = ",".join(str(round(value)) for point in word["vertices"] for value in point)
    text = word["transcription"] if word.get("legible", True) else "###"
    return f"{corners},{text}" if transcribed else corners
