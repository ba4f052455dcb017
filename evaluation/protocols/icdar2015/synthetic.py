"""Synthetic street pictures, with a text file of quadrilaterals for each."""

from collections.abc import Mapping

from evaluation.protocols.icdar2015.protocol import EndToEnd, Localization
from evaluation.synthetic.files import Files
from evaluation.synthetic.generator import Benchmark
from evaluation.synthetic.scenes import BENCHMARK_READER, Detection, Outline, Scene, SceneGenerator


class LocalizationGenerator(SceneGenerator[Localization]):
    protocol_type = Localization
    demo_tasks = ()
    benchmarks = (Benchmark(100_000, "words", 34, settings={"vocabulary": 50_000}, method=BENCHMARK_READER),)

    def truth_files(self, truths: Mapping[str, Scene]) -> Files:
        return {
            f"gt_{name}.txt": "".join(
                f"{_corners(outline)},{word.text if word.legible else '###'}\n"
                for word, outline in zip(scene.words, scene.outlines.tolist(), strict=True)
            ).encode()
            for name, scene in truths.items()
        }

    def result_files(self, answers: Mapping[str, list[Detection]]) -> Files:
        return {f"res_{name}.txt": "".join(map(self._line, found)).encode() for name, found in answers.items()}

    def _line(self, detection: Detection) -> str:
        confidence = f",{detection.confidence}" if self.protocol.options.confidences else ""
        text = f",{detection.transcription}" if self.protocol.transcribed else ""
        return f"{_corners(detection.vertices)}{confidence}{text}\n"


class EndToEndGenerator(LocalizationGenerator):
    protocol_type = EndToEnd


def _corners(outline: Outline) -> str:
    return ",".join([f"{x:z.0f},{y:z.0f}" for x, y in outline])
