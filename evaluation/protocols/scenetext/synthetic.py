"""Synthetic street pictures with bent signs, and a text file of outlines for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from evaluation.protocols.scenetext.protocol import TextLocalization, TextSpotting
from evaluation.synthetic.generator import Benchmark, DemoTask
from evaluation.synthetic.scenes import BENCHMARK_READER, Detection, SceneLinesGenerator

CURVED = Benchmark(340_000, "words", 34, settings={"vocabulary": 50_000}, method=BENCHMARK_READER, seconds=10)


@dataclass
class LocalizationGenerator(SceneLinesGenerator[TextLocalization | TextSpotting]):
    protocol_type: ClassVar[type] = TextLocalization
    demo_tasks = (DemoTask(samples=24),)
    benchmarks: ClassVar[Sequence[Benchmark]] = (CURVED,)
    text_prefix = "####"

    # As in CTW1500.
    points: int = 14

    def fields(self, detection: Detection) -> str:
        return f",####{detection.transcription}" if self.protocol.is_spotting else f",{detection.confidence}"


class SpottingGenerator(LocalizationGenerator):
    protocol_type = TextSpotting
    benchmarks = (CURVED, replace(CURVED, shape="quads", settings={**CURVED.settings, "points": 4}))
