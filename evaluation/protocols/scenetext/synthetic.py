"""Synthetic street pictures with bent signs, and a text file of outlines for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from evaluation.protocols.scenetext.protocol import TextLocalization, TextSpotting
from evaluation.synthetic.files import Files
from evaluation.synthetic.generator import Benchmark, DemoTask
from evaluation.synthetic.scenes import BENCHMARK_READER, Detection, Outline, Scene, SceneGenerator

CURVED = Benchmark(340_000, "words", 34, settings={"vocabulary": 50_000}, method=BENCHMARK_READER, seconds=10)


@dataclass
class LocalizationGenerator(SceneGenerator[TextLocalization | TextSpotting]):
    protocol_type: ClassVar[type] = TextLocalization
    demo_tasks = (DemoTask(samples=24),)
    benchmarks: ClassVar[Sequence[Benchmark]] = (CURVED,)

    # As in CTW1500.
    points: int = 14

    def truth_files(self, truths: Mapping[str, Scene]) -> Files:
        return {
            f"gt_{name}.txt": "".join(
                f"{_coordinates(outline)},####{word.text if word.legible else '###'}\n"
                for word, outline in zip(scene.words, scene.outlines.tolist(), strict=True)
            ).encode()
            for name, scene in truths.items()
        }

    def result_files(self, answers: Mapping[str, list[Detection]]) -> Files:
        return {f"res_{name}.txt": "".join(map(self._line, found)).encode() for name, found in answers.items()}

    def _line(self, detection: Detection) -> str:
        end = f"####{detection.transcription}" if self.protocol.is_spotting else detection.confidence
        return f"{_coordinates(detection.vertices)},{end}\n"


class SpottingGenerator(LocalizationGenerator):
    protocol_type = TextSpotting
    benchmarks = (CURVED, replace(CURVED, shape="quads", settings={**CURVED.settings, "points": 4}))


def _coordinates(outline: Outline) -> str:
    return ",".join([f"{x:z.0f},{y:z.0f}" for x, y in outline])
