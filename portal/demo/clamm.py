"""Synthetic manuscript pages for CLaMM's two tasks."""

import numpy as np

from evaluation.arrays import Floats
from evaluation.formats.table import write_table
from evaluation.protocols.clamm.classes import DEFAULT_CLASSES
from portal.demo.classifiers import simulate
from portal.demo.data import DemoData, Files, SimulatedMethod
from portal.demo.strokes import Hand, PictureFormat, picture, write_line

PAGES = 204
PARCHMENT_AND_INK = ((243, 231, 203), (58, 36, 22))
HANDS = {
    "Caroline": Hand(1.5, 0.0, 9, 12),
    "Cursiva": Hand(1.5, 0.45, 8, 10),
    "Humanistic": Hand(1.0, 0.0, 8, 14),
    "Humanistic Cursive": Hand(1.0, 0.4, 7, 12),
    "Hybrida": Hand(2.0, 0.25, 9, 6),
    "Uncial": Hand(2.5, 0.0, 14, 14),
    "Praegothica": Hand(1.5, -0.15, 8, 6),
    "Southern Textualis": Hand(2.75, 0.0, 11, 9),
    "Half-Uncial": Hand(2.0, -0.2, 12, 12),
    "Semihybrida": Hand(2.5, 0.4, 10, 5),
    "Semitextualis": Hand(2.0, 0.0, 8, 5),
    "Textualis": Hand(2.75, 0.0, 9, 4),
}


def crisp(seed: int, *, pictures: PictureFormat = "png", samples: int = PAGES) -> DemoData:
    return _generate(np.random.default_rng([seed, 1]), pictures, samples, two_labels=False)


def fuzzy(seed: int, *, pictures: PictureFormat = "png") -> DemoData:
    return _generate(np.random.default_rng([seed, 2]), pictures, PAGES, two_labels=True)


def _generate(random: np.random.Generator, form: PictureFormat, pages: int, *, two_labels: bool) -> DemoData:
    count = len(DEFAULT_CLASSES)
    names = [f"page_{number + 1:03}.{form}" for number in range(pages)]
    first = random.permutation(pages) % count
    mixed = (random.random(pages) < 0.7) & two_labels
    second = np.where(mixed, (first + random.integers(1, count, pages)) % count, first)
    membership = np.maximum(np.eye(count)[first], 0.8 * np.eye(count)[second])
    labels = [list(dict.fromkeys(pair)) for pair in zip(first.tolist(), second.tolist(), strict=True)]
    header = ["FILENAME", "SCRIPT_TYPE1", "SCRIPT_TYPE2"] if two_labels else ["FILENAME", "SCRIPT_TYPE"]
    rows = [[name, *(code + 1 for code in codes)] for name, codes in zip(names, labels, strict=True)]
    methods = [
        SimulatedMethod(name, description, _labels(names, weights, two_labels) | _distances(names, weights))
        for name, description, weights in simulate(membership, random)
    ]
    return DemoData(
        truth={"truth.csv": write_table([header, *rows])},
        images={name: _page(codes, form, random) for name, codes in zip(names, labels, strict=True)},
        methods=methods,
        sample=methods[1].files,
    )


def _page(codes: list[int], form: PictureFormat, random: np.random.Generator) -> bytes:
    hands = [HANDS[DEFAULT_CLASSES[code]] for code in codes]
    lines = np.vstack([write_line(hands, 184, random, spaces=True) for _ in range(4)])
    return picture(np.pad(lines, ((8, 0), (4, 4))), PARCHMENT_AND_INK, form, random)


def _labels(names: list[str], weights: Floats, as_weights: bool) -> Files:
    if not as_weights:
        rows = zip(names, (weights.argmax(axis=1) + 1).tolist(), strict=True)
        return {"labels.csv": write_table([("FILENAME", "SCRIPT_TYPE"), *rows])}
    headings = [f"SCRIPT_TYPE{code + 1}" for code in range(weights.shape[1])]
    return {"belonging.csv": _named_numbers(["FILENAME", *headings], names, weights)}


def _distances(names: list[str], weights: Floats) -> Files:
    distances = np.linalg.norm(weights[:, None] - weights, axis=-1)
    return {"distances.csv": _named_numbers(["N/A", *names], names, distances / distances.sum())}


def _named_numbers(header: list[str], names: list[str], values: Floats) -> bytes:
    pattern = "%s" + ",%.5g" * values.shape[1] + "\n"
    rows = (pattern % (name, *row) for name, row in zip(names, values.tolist(), strict=True))
    return write_table([header]) + "".join(rows).encode()
