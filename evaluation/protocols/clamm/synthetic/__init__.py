"""Synthetic manuscript pages for CLaMM's two tasks."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from PIL.Image import Image

from evaluation.arrays import Floats
from evaluation.formats.table import write_table
from evaluation.protocols.clamm.protocol import Crisp, Fuzzy
from evaluation.synthetic.classifiers import CLASSIFIERS, balanced_classes, class_weights
from evaluation.synthetic.files import Files
from evaluation.synthetic.generator import Benchmark, DataGenerator, DemoTask, Method
from evaluation.synthetic.strokes import Hand, picture, write_line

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
# A larger sample file has no matrix, which would be a large download.
MOST_SAMPLE_MATRIX_IMAGES = 500
PAGES = DemoTask(samples=204, own_competition=True)
# Numbers as NumPy saves them, in 25 bytes each.
MATRIX = Benchmark(
    2_000,
    "distances",
    settings={"sends_weights": True, "number_format": "%.18e", "picture_format": "tif"},
    method=CLASSIFIERS[2],
    shuffled=True,
    is_matrix=True,
)


@dataclass
class CrispGenerator(DataGenerator[Crisp | Fuzzy, list[int], Floats]):
    """A page's truth is its one or two classes, counted from 0. An answer is a weight for each class."""

    protocol_type: ClassVar[type] = Crisp
    name_pattern = "page_{number:03}.{suffix}"
    methods = CLASSIFIERS
    demo_tasks: ClassVar[Sequence[DemoTask]] = (
        PAGES,
        replace(PAGES, settings={"picture_format": "bmp"}, program="classify_pages.py"),
    )
    benchmarks: ClassVar[Sequence[Benchmark]] = (
        MATRIX,
        replace(MATRIX, shape="decimal commas", settings={**MATRIX.settings, "delimiter": ";"}),
    )

    picture_format: str = "png"
    sends_weights: bool = False
    sends_distances: bool = True
    number_format: str = "%.5g"
    # With ";", numbers have decimal commas.
    delimiter: str = ","

    def truths(self, count: int) -> list[list[int]]:
        classes = len(self.protocol.options.classes)
        first = balanced_classes(count, classes, self.random)
        mixed = (self.random.random(count) < 0.7) & self.protocol.fuzzy
        second = np.where(mixed, (first + self.random.integers(1, classes, count)) % classes, first)
        return [list(dict.fromkeys(pair)) for pair in zip(first.tolist(), second.tolist(), strict=True)]

    def answers(self, truths: Sequence[list[int]], method: Method) -> list[Floats]:
        alone = np.eye(len(self.protocol.options.classes))
        first, second = ([codes[place] for codes in truths] for place in (0, -1))
        return list(class_weights(np.maximum(alone[first], 0.8 * alone[second]), method, self.random))

    def truth_files(self, truths: Mapping[str, list[int]]) -> Files:
        header = ["FILENAME", "SCRIPT_TYPE1", "SCRIPT_TYPE2"] if self.protocol.fuzzy else ["FILENAME", "SCRIPT_TYPE"]
        rows = [[name, *(code + 1 for code in codes)] for name, codes in truths.items()]
        return {"truth.csv": write_table([header, *rows])}

    def result_files(self, answers: Mapping[str, Floats]) -> Files:
        """Classes are given by name, which means the same under any numbering."""
        names, weights, classes = list(answers), np.array(list(answers.values())), self.protocol.options.classes
        if self.sends_weights or self.protocol.fuzzy:
            files = {"belonging.csv": self._matrix(["FILENAME", *classes], names, weights)}
        else:
            labels = [classes[code] for code in weights.argmax(axis=1).tolist()]
            files = {"labels.csv": write_table([("FILENAME", "SCRIPT_TYPE"), *zip(names, labels, strict=True)])}
        if self.sends_distances:
            distances = np.array([np.linalg.norm(weights - row, axis=1) for row in weights])
            distances /= distances.sum() or 1
            files["distances.csv"] = self._matrix(["N/A", *names], names, distances)
        return files

    def sample_files(self, names: Sequence[str]) -> Files:
        """Random guesses: with few classes, a good method's distances could be refused as lopsided."""
        generator = replace(self, sends_distances=2 <= len(names) <= MOST_SAMPLE_MATRIX_IMAGES, number_format="%.7g")
        guesses = self.answers([[0]] * len(names), CLASSIFIERS[-1])
        return generator.result_files(dict(zip(names, guesses, strict=True)))

    def picture(self, truth: list[int]) -> Image:
        hands = [list(HANDS.values())[code % len(HANDS)] for code in truth]
        lines = np.vstack([write_line(hands, 184, self.random, spaces=True) for _ in range(4)])
        return picture(np.pad(lines, ((8, 0), (4, 4))), PARCHMENT_AND_INK, self.random)

    def _matrix(self, header: list[str], names: list[str], values: Floats) -> bytes:
        pattern = (self.delimiter + self.number_format) * values.shape[1] + "\n"
        file = io.BytesIO()
        file.write(write_table([header]).replace(b",", self.delimiter.encode()))
        for name, row in zip(names, values, strict=True):
            numbers = pattern % tuple(row.tolist())
            cell = '"' + name.replace('"', '""') + '"' if self.delimiter in name or '"' in name else name
            file.write((cell + (numbers.replace(".", ",") if self.delimiter == ";" else numbers)).encode())
        return file.getvalue()


class FuzzyGenerator(CrispGenerator):
    protocol_type = Fuzzy
    demo_tasks = (PAGES,)
    benchmarks = (MATRIX,)
