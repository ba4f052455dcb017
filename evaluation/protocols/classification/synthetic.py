"""Synthetic pages of six kinds of document."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL.Image import Image

from evaluation.formats.table import write_table
from evaluation.protocols.classification.protocol import Classification
from evaluation.synthetic.classifiers import CLASSIFIERS, balanced_classes
from evaluation.synthetic.drawing import text_page
from evaluation.synthetic.files import Files
from evaluation.synthetic.generator import Benchmark, DataGenerator, DemoTask, Method
from evaluation.synthetic.words import sentences

# Each kind's first lines, and how many lines of how many words follow.
LAYOUTS = {
    "letter": (["Dear friend,", ""], 9, 5),
    "invoice": (["INVOICE", "Item and amount", ""], 6, 2),
    "memo": (["To: all staff", "From: the office", ""], 3, 5),
    "report": (["ANNUAL REPORT", "", "1. Summary"], 10, 5),
    "form": (["Name: ____________", "Date: ____________", ""], 2, 3),
    "receipt": (["Thank you", ""], 4, 1),
}
MANY_CLASSES = tuple(f"écriture 문서 {number}" for number in range(1_000))


@dataclass
class ClassificationGenerator(DataGenerator[Classification, str, str]):
    protocol_type = Classification
    methods = CLASSIFIERS
    demo_tasks = (DemoTask(samples=90, wrong_truths=4),)
    benchmarks = (Benchmark(100_000, "labels", settings={"classes": MANY_CLASSES}, shuffled=True),)

    classes: Sequence[str] = tuple(LAYOUTS)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.classes = self.protocol.options.classes or self.classes

    def names(self, count: int) -> list[str]:
        """In no order, which is the slower case to read."""
        return list(map(str, np.random.default_rng(0).permutation(count).tolist()))

    def truths(self, count: int) -> list[str]:
        return [self.classes[code] for code in balanced_classes(count, len(self.classes), self.random).tolist()]

    def answers(self, truths: Sequence[str], method: Method) -> list[str]:
        guessed = self.random.random(len(truths)) < method.error_rate
        return list(np.where(guessed, self.random.choice(self.classes, len(truths)), truths).tolist())

    def truth_files(self, truths: Mapping[str, str]) -> Files:
        return {"truth.csv": self._table(truths)}

    def result_files(self, answers: Mapping[str, str]) -> Files:
        return {"labels.csv": self._table(answers)}

    def picture(self, truth: str) -> Image:
        opening, lines, words = LAYOUTS.get(truth, ([truth], 6, 4))
        return text_page([*opening, *sentences(lines, self.random, words=words)], width=280, height=340, size=13)[0]

    def _table(self, labels: Mapping[str, str]) -> bytes:
        return write_table([(self.protocol.options.id_column, self.protocol.options.label_column), *labels.items()])
