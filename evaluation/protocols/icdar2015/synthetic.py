"""Synthetic street pictures, with a text file of quadrilaterals for each."""

from evaluation.protocols.icdar2015.protocol import EndToEnd, Localization
from evaluation.synthetic.generator import Benchmark
from evaluation.synthetic.scenes import BENCHMARK_READER, Detection, SceneLinesGenerator


class LocalizationGenerator(SceneLinesGenerator[Localization]):
    protocol_type = Localization
    demo_tasks = ()
    benchmarks = (Benchmark(100_000, "words", 34, settings={"vocabulary": 50_000}, method=BENCHMARK_READER),)

    def fields(self, detection: Detection) -> str:
        confidence = f",{detection.confidence}" if self.protocol.options.confidences else ""
        text = f",{detection.transcription}" if self.protocol.transcribed else ""
        return confidence + text


class EndToEndGenerator(LocalizationGenerator):
    protocol_type = EndToEnd
