"""The plug-in interface. Forms, help, leaderboards, the API and the command line all derive from it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from msgspec import Struct

from evaluation.arrays import Bools, Floats, Ints
from evaluation.findings import Findings, Problem, Refusal
from evaluation.formats.files import InputFile
from evaluation.limits import Limits
from evaluation.options import Options
from evaluation.sample_truths import SampleTruth, from_fields
from evaluation.tallies import SplitTallies, Tallies, Totals


class Metric(Struct, frozen=True):
    """One number. `group` is the heading above neighbouring columns; `decimals` is all that the public sees.

    With `significant`, `decimals` counts significant digits, for a metric whose scale depends on the data.
    Where its formula gives NaN or infinity, it is `if_undefined`. With None it has no value there, and no rank.
    `counted_by` names a column of the tallies: a sample with 0 there has no score of its own.
    Without `can_rank` it only describes entries, as it must if an empty one would do best.
    A dot in `key` marks a breakdown's entry, unless `is_nested` says that it is a path into a scorer's output.
    """

    key: str
    label: str
    group: str = ""
    decimals: int = 4
    higher_is_better: bool = True
    on_leaderboard: bool = True
    significant: bool = False
    if_undefined: float | None = None
    counted_by: str = ""
    can_rank: bool = True
    is_nested: bool = False

    @property
    def is_breakdown(self) -> bool:
        return "." in self.key and not self.is_nested

    @property
    def full_label(self) -> str:
        return f"{self.group} {self.label}".strip()

    def rounded(self, value: float) -> float:
        shown = float(format(value, self._format)) if self.significant else round(float(value), self.decimals)
        # Adding 0.0 turns -0.0 into 0.0.
        return shown + 0.0

    def formatted(self, value: float) -> str:
        return format(value, "z," + self._format)

    @property
    def _format(self) -> str:
        return f".{self.decimals - 1}e" if self.significant else f".{self.decimals}f"


class Ranking(Struct, frozen=True):
    metric: str
    label: str


class Part(Struct, frozen=True):
    """A kind of file that a protocol reads. With no suffixes, it reads any file."""

    label: str
    suffixes: tuple[str, ...]


class Invocation(Struct, frozen=True):
    """One start of a participant's program.

    `arguments` may hold {images} (a folder), {list} (a file of image paths, named `list_name`), {output} (the
    working folder) and {result} (a file in it, named `result_name`). `command` picks the executable where an
    upload has several. `samples` are the indexes of the images to show, or None for all.
    """

    command: str
    arguments: tuple[str, ...]
    list_name: str = "images.txt"
    result_name: str = "result.txt"
    samples: tuple[int, ...] | None = None


class SandboxNeeds(Struct, frozen=True):
    """What a protocol's scorer asks of the sandbox. The portal refuses more than its operator allows."""

    seconds: int
    memory_megabytes: int
    runtime: str


class Ingestion(Struct, frozen=True):
    """Programs follow Codabench's convention: they read all files of the phase's set, under their own names."""

    # The path of the organizer's ingestion program. Without one, a submission states its own command.
    program: str
    runtime: str
    during_scoring: bool


class ExampleReport(Struct, frozen=True):
    """What an organizer's scorer made of their example submission."""

    samples: list[str] = []
    totals: dict[str, float] = {}
    warnings: list[str] = []


class Truth(Struct, kw_only=True):
    """Base of a protocol's parsed truth. Subclasses add arrays, lists and structs, which are cached as they are.

    Other fields refer to samples by index only, so that the names can be swapped for aliases in a closed run.
    `clusters` numbers the samples that stand or fall together (words of one image) from 0.
    The portal fills `dropped_samples` with the names that an earlier version had. Answers for them are ignored.
    `set_aside` has the samples that a file of corrections takes out of every score.
    """

    samples: list[str]
    clusters: Ints | None = None
    dropped_samples: list[str] = []
    set_aside: list[int] = []

    def counted(self) -> Bools:
        counted = np.ones(len(self.samples), dtype=bool)
        counted[self.set_aside] = False
        return counted

    def sample_names(self) -> list[str]:
        """All that a later version can drop."""
        return self.samples


class Scored(Struct):
    """Tallies for the metrics. Subclasses add what result pages need, which is stored as it is."""

    tallies: Tallies


class ScorerFault(Exception):
    """Scoring broke through no fault of the submission. The text is for organizers alone."""


class CapPassed(ScorerFault):
    """Scoring took more time or memory than it may. The text names the cap, and a participant may read it."""


class ScorerRefusal(Refusal):
    """An organizer's scorer cannot score the submission. `log` is for organizers alone."""

    def __init__(self, problems: Sequence[Problem], log: str) -> None:
        super().__init__(problems)
        self.log = log


OptionsT = TypeVar("OptionsT", bound=Options)
TruthT = TypeVar("TruthT", bound=Truth)
AnswersT = TypeVar("AnswersT")
ScoredT = TypeVar("ScoredT", bound=Scored)


class Protocol(ABC, Generic[OptionsT, TruthT, AnswersT, ScoredT]):
    """Scoring rules, registered under the entry point group `rubric.protocols`."""

    title: ClassVar[str]
    # Raise it when scores or the fields of the truth change.
    version: ClassVar[int] = 1
    # Markdown, shown beside the upload forms.
    submission_help: ClassVar[str] = ""
    truth_help: ClassVar[str] = ""
    options_type: ClassVar[type[Options]] = Options
    # A subclass adds limits of the protocol's own. A task's page states them all.
    limits_type: ClassVar[type[Limits]] = Limits
    truth_type: ClassVar[type[Truth]]
    scored_type: ClassVar[type[Scored]] = Scored
    # The class that fills the result pages. It is given by name, so that scoring alone never imports it.
    explanation: ClassVar[str] = "evaluation.reports.explanation:Explanation"
    parts: ClassVar[tuple[Part, ...]]
    # None where truth comes in the same kinds of file as submissions.
    truth_parts: ClassVar[tuple[Part, ...] | None] = None
    # The limits that its readers apply besides those on files. A task's page states these, and no others.
    content_limits: ClassVar[tuple[str, ...]] = ()
    metrics: tuple[Metric, ...]
    rankings: tuple[Ranking, ...]
    # For a protocol whose parts have no suffixes: tar and gzip files reach it unopened.
    opens_zips_only: bool = False
    # Set by a protocol that scores by running an organizer's code in the sandbox.
    sandbox_needs: SandboxNeeds | None = None
    # Set where programs are started as on Codabench, and not by `invocations`.
    ingestion: Ingestion | None = None
    # Whether truth comes with an example submission, for `try_example` and `with_example`.
    takes_example: ClassVar[bool] = False
    # False if only scoring finds out whether a submission is in the right format.
    checks_format: ClassVar[bool] = True
    # The defaults that options had when bundles were of format 1, where they have changed since.
    format_1_defaults: ClassVar[Mapping[str, Any]] = {}
    # The encoding that was stated for the file of a FileOption, by the option's name. `load_protocol` sets it.
    option_encodings: Mapping[str, str] = {}

    def __init__(self, options: OptionsT, limits: Limits) -> None:
        self.options = options
        self.limits = limits

    @abstractmethod
    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> TruthT: ...

    @abstractmethod
    def read_submission(self, files: Sequence[InputFile], truth: TruthT | None, findings: Findings) -> AnswersT:
        """With no truth, check the format alone. No finding may depend on a hidden label."""

    @abstractmethod
    def score(self, truth: TruthT, answers: AnswersT) -> ScoredT:
        """Tally every sample. A sample's tallies depend on no other sample's truth."""

    @abstractmethod
    def compute(self, totals: Totals) -> dict[str, Floats]:
        """The metrics of a split, of a block of resamples or of single samples. A part that was left out has none."""

    def check_truth(self, truth: TruthT, findings: Findings) -> None:
        """Checks that are too slow for `read_truth`, which each host repeats. They run once, on new truth."""

    def try_example(self, truth: TruthT, files: Sequence[InputFile], findings: Findings) -> ExampleReport:
        """Score the organizer's example, and refuse it if that fails. It runs once, where there is a sandbox."""
        raise NotImplementedError

    def with_example(self, truth: TruthT, files: Sequence[InputFile], report: ExampleReport) -> TruthT:
        """The truth with what the example adds to it, such as its samples."""
        raise NotImplementedError

    def why_no_split(self) -> str:
        """What keeps it from scoring some of the samples alone, if anything."""
        return ""

    def score_split(self, truth: TruthT, answers: AnswersT, chosen: Bools) -> SplitTallies | None:
        """Further columns for `compute`, where a sample's tallies depend on which other samples are chosen."""
        return None

    def read_and_score(self, files: Sequence[InputFile], truth: TruthT, findings: Findings) -> tuple[AnswersT, ScoredT]:
        """Override it where doing both at once saves reading large files twice."""
        answers = self.read_submission(files, truth, findings)
        findings.refuse_if_any()
        return answers, self.score(truth, answers)

    def compute_whole(self, truth: TruthT, answers: AnswersT, chosen: Bools) -> dict[str, float]:
        """The metrics that no tallies can give, on the chosen samples alone. They get no interval."""
        return {}

    def breakdowns(self, totals: Totals) -> dict[str, dict[str, float]]:
        return {}

    def breakdowns_whole(self, truth: TruthT, answers: AnswersT, chosen: Bools) -> dict[str, dict[str, float]]:
        """The breakdowns that do not add up over samples, on the chosen samples alone."""
        return {}

    def summarize(self, truth: TruthT) -> dict[str, int | str]:
        """What an organizer should check after uploading truth."""
        return {"Samples": len(truth.samples)}

    def options_from_truth(self, truth: TruthT, public: Bools) -> dict[str, Any]:
        """The options that a new task takes from its first truth. They must tell nothing of the private samples."""
        return {}

    def labels(self, truth: TruthT) -> Sequence[str] | None:
        """Each sample's hidden label, to warn of sample names that give it away."""
        return None

    def correct(self, truth: TruthT, sample: int, word: int, value: str) -> None:
        """Put an answer of `Explanation.votes` in the truth, or raise ValueError. `word` counts from 1, or is 0."""
        raise ValueError("this protocol takes no such correction; correct the truth's own files")

    def correct_field(self, truth: TruthT, sample: int, field: str, value: str) -> None:
        """As `correct`, for votes on the fields of samples."""
        raise ValueError("this protocol's samples have no fields; leave out field")

    def sample_truths(self, truth: TruthT) -> Sequence[SampleTruth]:
        """What identifies each sample's truth. With none, truth files are compared line by line."""
        labels = self.labels(truth)
        return from_fields(truth, sample_count=len(truth.samples)) if labels is None else list(map(SampleTruth, labels))

    def breakdown_columns(self, truth: TruthT) -> tuple[Metric, ...]:
        """Breakdown entries that the leaderboard shows too, keyed `<breakdown>.<entry>`."""
        return ()

    def sample_files(self, samples: Sequence[str]) -> dict[str, bytes]:
        """A valid submission with invented answers for these samples. The family's generator makes it, if any."""
        # Imported here, so that scoring alone never loads a generator.
        from evaluation import families

        return families.sample_files(self, samples)

    def sample_files_for(self, truth: TruthT) -> dict[str, bytes]:
        """Override it where a valid answer needs more than the names, such as an image's size. Use no hidden label."""
        # Sorted, because the truth's own order may follow its labels.
        return self.sample_files(sorted(truth.samples))

    def sample_files_like(self, truth: TruthT, samples: Sequence[str]) -> dict[str, bytes]:
        """For those who may not know the real names. Override it where the truth's form decides the answer's."""
        return self.sample_files(samples)

    def invocations(self, truth: TruthT) -> list[Invocation]:
        """How a participant's program is started."""
        return [Invocation("run", ("{images}", "{output}"))]

    def prompts(self, truth: TruthT) -> Sequence[str]:
        """What a program is told of each sample, such as its question. It finds that in a text file by the image."""
        return ()

    def report_files(self, truth: TruthT, scored: ScoredT, chosen: Bools) -> Iterator[tuple[str, bytes]]:
        """Files in the protocol's own report format, on the chosen samples."""
        return iter(())

    def detailed_results(self, scored: ScoredT) -> bytes:
        """A scorer's own HTML page on all samples. It is shown apart from the site, and trusted with nothing."""
        return b""


class ReadsAhead(ABC, Generic[TruthT, AnswersT]):
    """A protocol whose `read_submission` can be done in two steps, so that the first runs beside `read_truth`.

    It holds only for a class that names it among its own bases, since a subclass may read in another way.
    """

    @abstractmethod
    def read_ahead(self, files: Sequence[InputFile], findings: Findings) -> Any:
        """What can be read with no truth, in a form that pickles. None if these files need the truth."""

    @abstractmethod
    def finish_reading(self, ahead: Any, truth: TruthT | None, findings: Findings) -> AnswersT: ...


AnyProtocol = Protocol[Any, Any, Any, Any]
