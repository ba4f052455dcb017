"""A family's generator invents the data for the demo, the sample file, the benchmarks and the tests."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from PIL.Image import Image

from evaluation.synthetic.files import Files, image_file

# A sample file repeats this many answers, so that a long one costs only its writing.
DISTINCT_SAMPLE_ANSWERS = 50


@dataclass(frozen=True)
class Method:
    """A simulated method. `error_rate` is roughly the share that it gets wrong, from 0 to 1."""

    name: str
    description: str
    error_rate: float


METHODS = (
    Method("Simulated strong method", "The truth with few errors.", 0.03),
    Method("Simulated good method", "The truth with some errors.", 0.1),
    Method("Simulated fair method", "The truth with many errors.", 0.2),
    Method("Simulated weak method", "The truth with very many errors.", 0.35),
    Method("Simulated baseline", "More wrong than right.", 0.6),
)


@dataclass(frozen=True)
class DemoTask:
    """A task of the demo. It takes its title, text and options from the family's starter."""

    # The slug of a task in the starter. By default, the first one that has the protocol.
    starter_task: str = ""
    samples: int = 40
    # Values for the generator's fields.
    settings: Mapping[str, Any] = field(default_factory=dict)
    # Whether it is in a competition made from the starter, rather than in the one that all families share.
    own_competition: bool = False
    # A file beside the generator's module. It makes the task a closed one, and is its sample entry.
    program: str = ""
    # So many samples, from 2 to 6, get each other's truth, for the audit to find.
    wrong_truths: int = 0


@dataclass(frozen=True)
class Benchmark:
    """An input of `make bench` at full size, such as 100,000 "lines". Its small and tenfold sizes follow from it."""

    size: int
    unit: str
    # How many of the unit one sample holds, where the unit is not the sample.
    per_sample: float = 0
    settings: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, str] = field(default_factory=dict)
    # By default, the generator's second best.
    method: Method | None = None
    # Whether the results list the samples in another order than the truth.
    shuffled: bool = False
    # Whether the input grows with the square of `size`.
    is_matrix: bool = False
    # Names an unusual input, which is timed beside the typical one of the same unit.
    shape: str = ""
    # The targets for `rubric score`.
    seconds: float = 3
    megabytes: int = 1024
    # The target for the intervals of the ranked metrics.
    interval_seconds: float = 5


@dataclass(frozen=True)
class Dataset:
    truth: Files
    pictures: Files
    # From the best method to the worst.
    results: dict[Method, Files]


ProtocolT = TypeVar("ProtocolT")
TruthT = TypeVar("TruthT")
AnswerT = TypeVar("AnswerT")


@dataclass
class DataGenerator(ABC, Generic[ProtocolT, TruthT, AnswerT]):
    """Invents data that fits a protocol's options. `TruthT` and `AnswerT` are about one sample, and lack its name.

    Take all chance from `self.random`. A subclass that is a dataclass may add fields, as settings for other inputs.
    """

    protocol_type: ClassVar[type]
    # From the best to the worst.
    methods: ClassVar[Sequence[Method]] = METHODS
    demo_tasks: ClassVar[Sequence[DemoTask]] = (DemoTask(),)
    benchmarks: ClassVar[Sequence[Benchmark]] = (Benchmark(1_000, "samples"),)
    name_pattern: ClassVar[str] = "img_{number}"

    protocol: ProtocolT
    seed: int = 0
    picture_format: str = "jpg"
    # The mean number of objects in a sample that a benchmark asks for, or else 0.
    per_sample: float = 0

    def __post_init__(self) -> None:
        self.random = np.random.default_rng(self.seed)

    @abstractmethod
    def truths(self, count: int) -> list[TruthT]:
        """The truth of so many samples. The first six should differ from each other."""

    @abstractmethod
    def answers(self, truths: Sequence[TruthT], method: Any) -> list[AnswerT]:
        """What one of `methods` answers for each of these samples."""

    @abstractmethod
    def truth_files(self, truths: Mapping[str, TruthT]) -> Files:
        """The organizer's upload, from each sample's name and truth."""

    @abstractmethod
    def result_files(self, answers: Mapping[str, AnswerT]) -> Files:
        """A participant's upload, from each sample's name and answer."""

    def picture(self, truth: TruthT) -> Image | None:
        return None

    def names(self, count: int) -> list[str]:
        return [self.name_pattern.format(number=number, suffix=self.picture_format) for number in range(1, count + 1)]

    def dataset(self, samples: int | Sequence[str], *, pictures: bool = False, wrong_truths: int = 0) -> Dataset:
        """For so many samples, or for those with these names. The first `wrong_truths` swap their truth."""
        names = self.names(samples) if isinstance(samples, int) else samples
        truths = self.truths(len(names))
        named = dict(zip(names, truths, strict=True))
        results = {
            method: self.result_files(dict(zip(names, self.answers(truths, method), strict=True)))
            for method in self.methods
        }
        swapped = {names[row]: truths[(row + 1) % wrong_truths] for row in range(wrong_truths)}
        return Dataset(self.truth_files(named | swapped), self._picture_files(named) if pictures else {}, results)

    def sample_files(self, names: Sequence[str]) -> Files:
        """Answers to invented truth, under the names of real samples."""
        answers = self.answers(self.truths(min(len(names), DISTINCT_SAMPLE_ANSWERS)), self.methods[0])
        return self.result_files(dict(zip(names, cycle(answers))))

    def _picture_files(self, truths: Mapping[str, TruthT]) -> Files:
        suffix = f".{self.picture_format}"
        return {
            name.removesuffix(suffix) + suffix: image_file(picture, self.picture_format)
            for name, truth in truths.items()
            if (picture := self.picture(truth))
        }


AnyGenerator = DataGenerator[Any, Any, Any]
