"""Synthetic pages, about five by each writer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from PIL.Image import Image

from evaluation.arrays import Floats
from evaluation.formats.table import write_table
from evaluation.protocols.retrieval.distances import cosine_distances
from evaluation.protocols.retrieval.protocol import Retrieval
from evaluation.synthetic.files import Files
from evaluation.synthetic.generator import Benchmark, DataGenerator, DemoTask, Method
from evaluation.synthetic.strokes import Hand, picture, write_line

PAGES_BY_WRITER = 5
FEWEST_WRITERS = 6
HANDS = [
    Hand(pen, slant, width, corners)
    for (width, corners), pen, slant in product(((8, 12), (12, 5)), (1.0, 2.5), (-0.2, 0.1, 0.45))
]
PAPER_AND_INK = ((246, 240, 224), (34, 36, 72))
# A matrix of more samples would be too large a download.
MOST_SAMPLE_MATRIX_IMAGES = 2_000


@dataclass
class RetrievalGenerator(DataGenerator[Retrieval, int, Floats]):
    """A page's truth is its writer's number, and an answer is a vector near that writer's own."""

    protocol_type = Retrieval
    name_pattern = "page_{number:03}.{suffix}"
    methods = (
        Method("Simulated strong descriptor", "Each writer's own vector under light noise.", 0.32),
        Method("Simulated good descriptor", "Each writer's own vector under some noise.", 0.39),
        Method("Simulated fair descriptor", "Each writer's own vector under much noise.", 0.46),
        Method("Simulated weak descriptor", "Each writer's own vector under heavy noise.", 0.56),
        Method("Simulated random vectors", "Noise alone.", 1),
    )
    demo_tasks = (DemoTask(samples=60),)
    benchmarks = (
        Benchmark(
            20_000,
            "distances, from vectors of 512",
            settings={"length": 512},
            options={"answers": "vectors"},
            # Classmates far down the lists cost the most.
            method=methods[-2],
            shuffled=True,
            is_matrix=True,
            seconds=15,
            megabytes=2048,
        ),
    )

    picture_format: str = "png"
    length: int = 16

    def truths(self, count: int) -> list[int]:
        writers = max(count // PAGES_BY_WRITER, FEWEST_WRITERS)
        first = np.arange(min(count, FEWEST_WRITERS))
        return [*first.tolist(), *(self.random.permutation(np.arange(len(first), count)) % writers).tolist()]

    def answers(self, truths: Sequence[int], method: Method) -> list[Floats]:
        writers = self.random.normal(size=(max(truths) + 1, self.length))
        # Long vectors need more noise to be confused as often.
        noise = self.random.normal(size=(len(truths), self.length)) * (self.length / 8) ** 0.25
        return list((1 - method.error_rate) * writers[list(truths)] + method.error_rate * noise)

    def truth_files(self, truths: Mapping[str, int]) -> Files:
        rows = [(name, f"W{writer + 1:02}") for name, writer in truths.items()]
        return {"truth.csv": write_table([("filename", "writer"), *rows])}

    def result_files(self, answers: Mapping[str, Floats]) -> Files:
        values, header = np.array(list(answers.values())), []
        if self.protocol.options.answers == "distances":
            values, header = np.vstack([*cosine_distances(values, np.arange(len(values)))]), [["id", *answers]]
        pattern = ",%.6g" * values.shape[1] + "\n"
        rows = (
            write_table([[name]])[:-1] + (pattern % tuple(row.tolist())).encode()
            for name, row in zip(answers, values, strict=True)
        )
        return {f"{self.protocol.options.answers}.csv": write_table(header) + b"".join(rows)}

    def sample_files(self, names: Sequence[str]) -> Files:
        if self.protocol.options.answers == "distances" and len(names) > MOST_SAMPLE_MATRIX_IMAGES:
            return {}
        return super().sample_files(names)

    def picture(self, truth: int) -> Image:
        lines = np.vstack([write_line([HANDS[truth % len(HANDS)]], 184, self.random, spaces=True) for _ in range(4)])
        return picture(np.pad(lines, ((8, 0), (4, 4))), PAPER_AND_INK, self.random)
