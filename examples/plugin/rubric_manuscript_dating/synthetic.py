"""Invented manuscripts, for the sample file, the demo, the benchmarks and the tests."""

from collections.abc import Mapping, Sequence

import numpy as np

from evaluation.formats.table import write_table
from evaluation.synthetic.files import Files
from evaluation.synthetic.generator import DataGenerator, Method
from rubric_manuscript_dating.protocol import ManuscriptDating


class DatingGenerator(DataGenerator[ManuscriptDating, int, int]):
    protocol_type = ManuscriptDating

    def truths(self, count: int) -> list[int]:
        return list(self.random.integers(800, 1600, count).tolist())

    def answers(self, truths: Sequence[int], method: Method) -> list[int]:
        errors = self.random.uniform(-400, 400, len(truths)) * method.error_rate
        return list(np.add(truths, errors).astype(int).tolist())

    def truth_files(self, truths: Mapping[str, int]) -> Files:
        return {"truth.csv": write_table([("id", "year"), *truths.items()])}

    def result_files(self, answers: Mapping[str, int]) -> Files:
        return {"years.csv": write_table([("id", "year"), *answers.items()])}
