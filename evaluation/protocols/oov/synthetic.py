"""Synthetic street pictures and cropped words for the two Out-of-Vocabulary tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from PIL.Image import Image

from evaluation.protocols.oov.cropped_words import CroppedWords
from evaluation.protocols.oov.end_to_end import EndToEnd
from evaluation.synthetic import scenes, signs
from evaluation.synthetic.files import Files, json_file, json_id
from evaluation.synthetic.generator import Benchmark, DataGenerator, DemoTask
from evaluation.synthetic.scenes import BENCHMARK_READER, Detection, Reader, Scene, SceneGenerator, Word

TYPICAL = {"vocabulary": 50_000}
NOT_ASCII = TYPICAL | {"letters": "가나다라마바사아자차카타파하éüñçøßαβγδжзий漢字"}
SCENES = Benchmark(340_000, "words", per_sample=34, settings=TYPICAL, method=BENCHMARK_READER)
CROPS = Benchmark(313_000, "words", settings=TYPICAL | {"words_per_image": 34}, method=BENCHMARK_READER, shuffled=True)


class EndToEndGenerator(SceneGenerator[EndToEnd]):
    protocol_type = EndToEnd
    demo_tasks = (DemoTask(samples=200, own_competition=True),)
    benchmarks = (
        SCENES,
        replace(SCENES, shape="sparse", per_sample=3),
        replace(SCENES, shape="crowded", per_sample=5_000),
        replace(SCENES, shape="curved", settings=TYPICAL | {"points": 14}),
        replace(SCENES, shape="equal-words", per_sample=1_000, settings={"vocabulary": 3}),
        replace(SCENES, shape="non-ascii", settings=NOT_ASCII, options={"alphabet": ""}),
    )

    def names(self, count: int) -> list[str]:
        return [str(number) for number in range(count)]

    def truth_files(self, truths: Mapping[str, Scene]) -> Files:
        images = (
            {
                "image_id": json_id(name),
                "image_name": f"{name}.{self.picture_format}",
                "image_width": scene.width,
                "image_height": scene.height,
                "text": [
                    _true_word(word) | {"legible": word.legible, "vertices": vertices}
                    for word, vertices in zip(scene.words, scene.outlines.tolist(), strict=True)
                ],
            }
            for name, scene in truths.items()
        )
        return {"truth.json": json_file(images)}

    def result_files(self, answers: Mapping[str, list[Detection]]) -> Files:
        return {"results.json": json_file({"image_id": name, "text": found} for name, found in answers.items())}


@dataclass
class CroppedGenerator(DataGenerator[CroppedWords, Word, str]):
    protocol_type = CroppedWords
    methods = scenes.READERS
    demo_tasks = (DemoTask(samples=200, own_competition=True),)
    benchmarks = (
        CROPS,
        replace(CROPS, shape="equal-words", settings={"vocabulary": 3, "words_per_image": 1_000}),
        replace(CROPS, shape="non-ascii", settings={**CROPS.settings, **NOT_ASCII}, options={"alphabet": ""}),
    )

    vocabulary: int = 0
    letters: str = ""
    # With 0, the truth does not say which picture a word is from.
    words_per_image: int = 0

    def names(self, count: int) -> list[str]:
        return [str(number) for number in range(count)]

    def truths(self, count: int) -> list[Word]:
        words = scenes.invent_words(count, self.random, self.vocabulary, self.letters)
        for word in words[4::100]:
            word.legible = False
        return words

    def answers(self, truths: Sequence[Word], method: Reader) -> list[str]:
        return scenes.readings(truths, method, self.random)

    def truth_files(self, truths: Mapping[str, Word]) -> Files:
        words = [{"text_id": json_id(name), **_true_word(word)} for name, word in truths.items()]
        for row, word in enumerate(words if self.words_per_image else ()):
            word["image_id"] = row // self.words_per_image
        return {"truth.json": json_file(words)}

    def result_files(self, answers: Mapping[str, str]) -> Files:
        return {"results.json": json_file({"text_id": name, "transcription": text} for name, text in answers.items())}

    def picture(self, truth: Word) -> Image:
        return signs.cropped_word(truth.text, self.random, blurred=not truth.legible)


def _true_word(word: Word) -> dict[str, Any]:
    return {"transcription": word.text if word.legible else "###", "oov": word.oov}
