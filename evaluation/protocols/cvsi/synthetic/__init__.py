"""Synthetic video captions for CVSI's six tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL.Image import Image

from evaluation.arrays import Floats
from evaluation.protocols.cvsi.protocol import Cvsi
from evaluation.protocols.cvsi.reading import TASKS, scripts_of
from evaluation.synthetic.classifiers import CLASSIFIERS, balanced_classes, class_weights
from evaluation.synthetic.files import Files
from evaluation.synthetic.generator import Benchmark, DataGenerator, DemoTask, Method
from evaluation.synthetic.strokes import Hand, picture, write_line

BANNERS = ((18, 42, 110), (128, 22, 30), (16, 70, 60), (30, 30, 38), (72, 32, 104))
LETTERING = ((255, 255, 255), (255, 232, 120), (214, 240, 255))
HANDS = {
    "Eng": Hand(2.0, 0.0, 10, 12),
    "Hin": Hand(2.0, 0.0, 11, 7, headline=True),
    "Ben": Hand(1.5, 0.2, 11, 3, headline=True),
    "Ori": Hand(1.5, 0.0, 14, 16),
    "Guj": Hand(2.0, 0.3, 11, 10),
    "Pun": Hand(3.0, 0.0, 13, 5, headline=True),
    "Kan": Hand(2.75, -0.15, 14, 14),
    "Tam": Hand(1.25, 0.4, 12, 5),
    "Tel": Hand(2.0, -0.3, 13, 15),
    "Arb": Hand(1.25, -0.45, 10, 9),
    "Mam": Hand(2.75, 0.3, 15, 16),
    "Chi": Hand(1.25, 0.0, 12, 4, headline=True),
    "Tha": Hand(1.25, 0.0, 8, 7),
    "Jap": Hand(2.0, 0.5, 13, 3),
    "Kor": Hand(3.0, 0.0, 12, 4),
}
CAPTIONS = DemoTask(samples=210, settings={"by_triplet": True}, own_competition=True)
LINES = Benchmark(100_000, "lines", settings={"folder": "D:\\CVSI 2017\\ TestImages \\"}, shuffled=True)

# The true script, which decides the triplets that a caption is asked about in, and a weight for each script.
Answer = tuple[int, Floats]


@dataclass
class CvsiGenerator(DataGenerator[Cvsi, int, Answer]):
    """A caption's truth is the position of its script among those of the task."""

    protocol_type = Cvsi
    name_pattern = "Test{number}.{suffix}"
    methods = CLASSIFIERS
    demo_tasks = (
        *(replace(CAPTIONS, starter_task=f"task-{number}") for number in TASKS),
        replace(CAPTIONS, starter_task="task-6", settings={"picture_format": "bmp"}, program="classify_scripts.py"),
    )
    # Of 11 scripts, two are in all nine triplets and nine are in one.
    benchmarks = (
        LINES,
        replace(
            LINES,
            shape="triplets",
            per_sample=27 / 11,
            settings={**LINES.settings, "by_triplet": True},
            options={"task": "1"},
        ),
    )

    # Whether a task with triplets has a file for each.
    by_triplet: bool = False
    # What results put before each name.
    folder: str = ""

    @property
    def scripts(self) -> tuple[str, ...]:
        return self.protocol.options.allowed_scripts()

    def truths(self, count: int) -> list[int]:
        return list(balanced_classes(count, len(self.scripts), self.random).tolist())

    def answers(self, truths: Sequence[int], method: Method) -> list[Answer]:
        weights = class_weights(np.eye(len(self.scripts))[list(truths)], method, self.random)
        return list(zip(truths, weights, strict=True))

    def truth_files(self, truths: Mapping[str, int]) -> Files:
        certain = np.eye(len(self.scripts))
        return self._files({name: (script, certain[script]) for name, script in truths.items()}, "truth", "")

    def result_files(self, answers: Mapping[str, Answer]) -> Files:
        return self._files(answers, f"Task{self.protocol.options.task or ''}Result", self.folder)

    def picture(self, truth: int) -> Image:
        random = self.random
        word = write_line([HANDS[self.scripts[truth]]], int(random.integers(110, 160)), random, spaces=False)
        colours = BANNERS[random.integers(len(BANNERS))], LETTERING[random.integers(len(LETTERING))]
        return picture(np.pad(word, ((8, 0), (4, 4))), colours, random)

    def _files(self, answers: Mapping[str, Answer], single_name: str, folder: str) -> Files:
        """Each file has its triplet's captions, with the heaviest of the triplet's scripts."""
        scripts, names = np.array(self.scripts), np.array(list(answers), dtype=object)
        true, weights = map(np.array, zip(*answers.values(), strict=True))
        triplets = TASKS[self.protocol.options.task].triplets if self.by_triplet else ()
        groups = {triplet: np.isin(scripts, list(scripts_of(triplet))) for triplet in triplets}
        files = {}
        for group, allowed in (groups or {single_name: np.ones(len(scripts), dtype=bool)}).items():
            inside = allowed[true]
            lines = zip(names[inside], scripts[(weights * allowed).argmax(axis=1)[inside]].tolist(), strict=True)
            files[f"{group}.txt"] = "".join(f"{folder}{name} | {script}\n" for name, script in lines).encode()
        return files
