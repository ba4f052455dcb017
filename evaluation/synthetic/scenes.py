"""Words in photographs, and simulated methods that find and read them."""

import string
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from msgspec import Struct
from PIL.Image import Image

from evaluation.arrays import Floats
from evaluation.synthetic import signs
from evaluation.synthetic.files import Files
from evaluation.synthetic.generator import DataGenerator, Method, ProtocolT
from evaluation.synthetic.words import COMMON_WORDS, invented_name, misread, random_words

# Of scattered words, and the share of an image that they cover.
WORD_WIDTH, WORD_HEIGHT, DENSITY = 90, 24, 0.1

Outline = list[list[float]]


class Word(Struct, gc=False):
    text: str
    oov: bool
    legible: bool = True


class Scene(Struct):
    """`outlines` has each word's points, clockwise from its top left corner."""

    width: int
    height: int
    words: list[Word]
    outlines: Floats


class Detection(Struct, gc=False):
    transcription: str
    confidence: float
    vertices: Outline


@dataclass(frozen=True)
class Reader(Method):
    """It misses `error_rate` of the words, misplaces as many, and rightly reads these shares of the IV and OOV ones."""

    reads_iv: float
    reads_oov: float


# The first leads a ranking on all words, and the second leads on words that are out of vocabulary.
READERS = (
    Reader("Simulated all-rounder", "Reads most words of both kinds.", 0.02, 0.97, 0.76),
    Reader("Simulated letter reader", "Has no language model, so common words get no help.", 0.02, 0.68, 0.97),
    Reader("Simulated dictionary reader", "Leans on its vocabulary and stumbles on other words.", 0.05, 0.97, 0.35),
    Reader("Simulated small model", "Middling at finding and at reading.", 0.1, 0.72, 0.58),
    Reader("Simulated baseline", "Misses many words and misreads many more.", 0.2, 0.55, 0.3),
)
BENCHMARK_READER = Reader("Typical", "", 0.1, 0.75, 0.75)


def invent_words(count: int, random: np.random.Generator, vocabulary: int = 0, letters: str = "") -> list[Word]:
    """Common words and invented names or, with a size of `vocabulary`, strings of random letters."""
    if vocabulary:
        texts = random_words(count, letters or string.ascii_letters, vocabulary, random)
        return list(map(Word, texts, (random.random(count) < 0.15).tolist()))
    common = random.choice(COMMON_WORDS, count).tolist()
    return [Word(invented_name(random), True) if random.random() < 0.4 else Word(text, False) for text in common]


def readings(words: Sequence[Word], reader: Reader, random: np.random.Generator) -> list[str]:
    """Misreads an exact share of each subset, so that the methods keep their order under any seed."""
    texts = [word.text for word in words]
    oov = np.array([word.oov for word in words], dtype=bool)
    for rows, accuracy in ((np.flatnonzero(~oov), reader.reads_iv), (np.flatnonzero(oov), reader.reads_oov)):
        for row in random.permutation(rows)[: round(len(rows) * (1 - accuracy))].tolist():
            texts[row] = misread(texts[row], random)
    return texts


@dataclass
class SceneGenerator(DataGenerator[ProtocolT, Scene, list[Detection]]):
    """A few signs on a wall or, with `per_sample`, words that are scattered and may overlap. Subclasses write files."""

    methods = READERS

    # More than four points bend the words into arcs.
    points: int = 4
    vocabulary: int = 0
    letters: str = ""

    def truths(self, count: int) -> list[Scene]:
        return self._scattered(count) if self.per_sample else [self._street(number) for number in range(count)]

    def answers(self, truths: Sequence[Scene], method: Reader) -> list[list[Detection]]:
        random, counts = self.random, [len(scene.words) for scene in truths]
        words = [word for scene in truths for word in scene.words]
        outlines = np.concatenate([np.empty((0, self.points, 2)), *(scene.outlines for scene in truths)])
        outlines += random.normal(0, 2, (len(words), 1, 2)) + random.normal(0, 0.5, outlines.shape)
        strays = random.random(len(words)) < method.error_rate
        sizes = np.repeat([(scene.width, scene.height) for scene in truths], counts, axis=0).reshape(-1, 1, 2)[strays]
        outlines[strays] += sizes * random.uniform(0.1, 0.9, sizes.shape) - outlines[strays].mean(axis=1, keepdims=True)
        # A method is less sure where it is wrong.
        confidences = (random.uniform(0.3, 1, len(words)) - 0.3 * strays).round(4).tolist()
        detections = list(map(Detection, readings(words, method, random), confidences, outlines.round(1).tolist()))
        found = (random.random(len(words)) >= method.error_rate).tolist()
        spans = pairwise(np.cumsum([0, *counts]).tolist())
        return [[detections[row] for row in range(*span) if found[row]] for span in spans]

    def sample_files(self, names: Sequence[str]) -> Files:
        """One word in each image keeps the file small."""
        [found] = self.answers([self._street(0)], Reader("", "", error_rate=0, reads_iv=1, reads_oov=1))
        return self.result_files(dict.fromkeys(names, found[:1]))

    def picture(self, truth: Scene) -> Image:
        picture = signs.facade(self.random)
        for word, outline in zip(truth.words, truth.outlines, strict=True):
            signs.paint_sign(picture, word.text, outline, self.random, blurred=not word.legible)
        return picture

    def _street(self, number: int) -> Scene:
        """Each sign has its own cell of a grid. Some pictures have a sign that is too blurred to read, or no sign."""
        random = self.random
        count = 0 if number % 50 == 3 else int(random.integers(3, 7))
        words = invent_words(count, random, self.vocabulary, self.letters)
        if words and number % 3 == 1:
            words[0] = Word("notice", False, legible=False)
        centres = random.permutation(signs.CELLS)[:count] + random.uniform((-20, -6), (20, 6), (count, 2))
        sizes = np.array([signs.word_mask(word.text).size for word in words]).reshape(-1, 2)
        outlines = self._outlines(centres, sizes, random.uniform(-0.2, 0.2, count), random.uniform(-2.5, 2.5, count))
        return Scene(signs.WIDTH, signs.HEIGHT, words, outlines)

    def _scattered(self, images: int) -> list[Scene]:
        random, count = self.random, round(images * self.per_sample)
        side = round(np.sqrt(self.per_sample * WORD_WIDTH * WORD_HEIGHT / DENSITY))
        words = invent_words(count, random, self.vocabulary, self.letters)
        for row in np.flatnonzero(random.random(count) < 0.1).tolist():
            words[row].legible = False
        sizes = np.column_stack([WORD_WIDTH * random.uniform(0.5, 1.5, count), np.full(count, WORD_HEIGHT)])
        centres = random.uniform(0, side, (count, 2))
        outlines = self._outlines(centres, sizes, random.normal(0, 0.15, count), random.normal(0, 2, count))
        spans = pairwise([0, *random.multinomial(count, np.full(images, 1 / images)).cumsum().tolist()])
        return [Scene(side, side, words[start:stop], outlines[start:stop]) for start, stop in spans]

    def _outlines(self, centres: Floats, sizes: Floats, slants: Floats, bends: Floats) -> Floats:
        """Positions are complex numbers here, so that a slant is a product."""
        along = np.linspace(-0.5, 0.5, self.points // 2)
        x, y = np.concatenate((along, along[::-1])), np.repeat([-0.5, 0.5], self.points // 2)
        level = x * sizes[:, :1] + 1j * (y + bends[:, None] * (x**2 - 0.25)) * sizes[:, 1:]
        slanted = level * np.exp(1j * slants[:, None])
        outlines: Floats = np.stack((slanted.real, slanted.imag), axis=-1) + centres[:, None]
        return outlines.round(1)


class SceneLinesGenerator(SceneGenerator[ProtocolT]):
    """A text file for each image, with a line for each word: its coordinates, and then the other fields."""

    text_prefix = ""

    @abstractmethod
    def fields(self, detection: Detection) -> str:
        """What follows its coordinates, from the first comma on."""

    def truth_files(self, truths: Mapping[str, Scene]) -> Files:
        return {
            f"gt_{name}.txt": "".join(
                f"{_coordinates(outline)},{self.text_prefix}{word.text if word.legible else '###'}\n"
                for word, outline in zip(scene.words, scene.outlines.tolist(), strict=True)
            ).encode()
            for name, scene in truths.items()
        }

    def result_files(self, answers: Mapping[str, list[Detection]]) -> Files:
        return {
            f"res_{name}.txt": "".join(f"{_coordinates(each.vertices)}{self.fields(each)}\n" for each in found).encode()
            for name, found in answers.items()
        }


def _coordinates(outline: Outline) -> str:
    return ",".join([f"{x:z.0f},{y:z.0f}" for x, y in outline])
