"""The base of protocols that take a file for each sample. Only a few files are in memory at a time."""

import hashlib
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Generic, TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from evaluation.findings import Findings, Refusal, counted, first_few, quoted
from evaluation.formats.each_file import FileError, ResultT, map_files
from evaluation.formats.files import FileReference, InputFile
from evaluation.formats.masks import Size
from evaluation.formats.per_image import bare_name, match_files, truth_samples, words_in
from evaluation.protocol import OptionsT, Protocol, Scored, ScorerFault, Truth
from evaluation.sample_truths import SampleTruth
from evaluation.tallies import Grouping, Tallies

ContentT = TypeVar("ContentT")
# By sample. Those with no answer are left out.
Answers = dict[int, InputFile]


class FileFacts(Struct):
    """What the organizer is told of one true file."""

    warning: str
    counts: dict[str, int]


class FileTruth(Truth, kw_only=True):
    """`sizes` has each image's width and height, and is empty for other files. `facts` grows as files are read."""

    files: list[FileReference]
    sizes: dict[int, Size]
    facts: dict[int, FileFacts] = {}


class FileScored(Scored):
    files: dict[int, FileReference]


class FileProtocol(Protocol[OptionsT, FileTruth, Answers, FileScored], Generic[OptionsT, ContentT]):
    """A subclass writes `read_file`, `tally` and `compute`. The first two are called from several threads."""

    truth_type = FileTruth
    scored_type = FileScored
    # Ends the warning "No answer for 3 of 50 samples: ... They ...".
    missing_answers: ClassVar[str] = "score as wrong"

    @abstractmethod
    def read_file(self, file: InputFile, findings: Findings) -> ContentT:
        """The content of a true file or of an answer. Raises FileError."""

    @abstractmethod
    def tally(self, true: ContentT, given: ContentT | None) -> Mapping[str, ArrayLike]:
        """One sample's counts, by column: numbers, or arrays of one length for several rows."""

    def groupings(self) -> Mapping[str, Sequence[str]]:
        """The columns of `tally` that give each row's group, such as its class, with the groups' names."""
        return {}

    def warning(self, content: ContentT) -> str:
        """What looks like a mistake in a valid file, as a sentence. The files' names are added."""
        return ""

    def answer_warning(self, given: ContentT) -> str:
        """Override it for what is a mistake only in an answer."""
        return self.warning(given)

    def counts(self, true: ContentT) -> dict[str, int]:
        """What a true file adds to the organizer's summary, by label."""
        return {}

    def sample_name(self, file: InputFile) -> str:
        return bare_name(file)

    def digest(self, file: InputFile, content: ContentT) -> str:
        """Tells that two test sets share this sample."""
        return hashlib.sha256(file.read()).hexdigest()

    def read_sizes(self, files: Answers, expected: Mapping[int, Size], findings: Findings) -> dict[int, Size]:
        """For images: checks all headers before any file is read in full."""
        return {}

    def true_content(self, truth: FileTruth, sample: int) -> ContentT:
        try:
            return self.read_file(truth.files[sample].open(), Findings())
        except (FileError, Refusal) as error:
            # A participant must not be blamed, nor be told the file's name in a closed run.
            raise ScorerFault(f"The truth {quoted(truth.files[sample].name)} can no longer be read: {error}") from error

    def given_content(self, scored: FileScored, sample: int) -> ContentT | None:
        return self.read_file(scored.files[sample].open(), Findings()) if sample in scored.files else None

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> FileTruth:
        samples = truth_samples(files, findings, self.sample_name)
        sizes = self.read_sizes(dict(enumerate(files)), {}, findings)
        return FileTruth(samples=samples, files=list(map(FileReference.to, files)), sizes=sizes)

    def check_truth(self, truth: FileTruth, findings: Findings) -> None:
        unread = {sample: file.open() for sample, file in enumerate(truth.files) if sample not in truth.facts}
        truth.facts.update(map_files(lambda at: self._facts(self.read_file(unread[at], findings)), unread, findings))
        _warn([(truth.files[at].name, truth.facts[at].warning) for at in sorted(truth.facts)], findings)

    def summarize(self, truth: FileTruth) -> dict[str, int | str]:
        counts: Counter[str] = Counter()
        for facts in truth.facts.values():
            counts.update(facts.counts)
        return super().summarize(truth) | counts

    def read_submission(self, files: Sequence[InputFile], truth: FileTruth | None, findings: Findings) -> Answers:
        answers = self._paired(files, truth, findings)
        self._map(answers, lambda sample, content: None, findings)
        return answers

    def read_and_score(
        self, files: Sequence[InputFile], truth: FileTruth, findings: Findings
    ) -> tuple[Answers, FileScored]:
        # Reading each file only once passes by both of these, which a subclass may have changed.
        if (type(self).read_submission, type(self).score) != (FileProtocol.read_submission, FileProtocol.score):
            return super().read_and_score(files, truth, findings)
        answers = self._paired(files, truth, findings)
        return answers, self._scored(truth, answers, findings)

    def score(self, truth: FileTruth, answers: Answers) -> FileScored:
        return self._scored(truth, answers, Findings())

    def sample_truths(self, truth: FileTruth) -> list[SampleTruth]:
        files = {sample: file.open() for sample, file in enumerate(truth.files)}
        return self._map(files, lambda sample, content: SampleTruth(self.digest(files[sample], content)), Findings())

    def _facts(self, true: ContentT) -> FileFacts:
        return FileFacts(self.warning(true), self.counts(true))

    def _paired(self, files: Sequence[InputFile], truth: FileTruth | None, findings: Findings) -> Answers:
        samples, dropped = (truth.samples, truth.dropped_samples) if truth else (None, [])
        found = match_files(files, samples, self.missing_answers, findings, dropped, self.sample_name, words_in)
        count = len(samples or files)
        answers = {sample: file for sample, file in zip(found.tolist(), files, strict=True) if 0 <= sample < count}
        self.read_sizes(answers, truth.sizes if truth else {}, findings)
        return answers

    def _scored(self, truth: FileTruth, answers: Answers, findings: Findings) -> FileScored:
        def tally(sample: int, given: ContentT | None) -> Mapping[str, ArrayLike]:
            true = self.true_content(truth, sample)
            if sample not in truth.facts:
                truth.facts[sample] = self._facts(true)
            return self.tally(true, given)

        answered = dict(zip(answers, self._map(answers, tally, findings), strict=True))
        counts = [answered.get(sample) or tally(sample, None) for sample in range(len(truth.samples))]
        columns = {name: np.hstack([each[name] for each in counts]).astype(np.float64) for name in counts[0]}
        groupings = {
            name: Grouping(list(groups), columns.pop(name).astype(np.int64))
            for name, groups in self.groupings().items()
        }
        samples = np.arange(len(counts)).repeat([np.size(next(iter(each.values()))) for each in counts])
        references = {sample: FileReference.to(file) for sample, file in answers.items()}
        return FileScored(Tallies(columns, groupings, samples), references)

    def _map(self, files: Answers, use: Callable[[int, ContentT], ResultT], findings: Findings) -> list[ResultT]:
        """What `use` makes of each file's content, which is then let go. Raises Refusal."""

        def step(sample: int) -> tuple[ResultT, str]:
            content = self.read_file(files[sample], findings)
            return use(sample, content), self.answer_warning(content)

        findings.refuse_if_any()
        done = dict(map_files(step, files, findings))
        findings.refuse_if_any()
        _warn([(files[sample].name, warning) for sample, (_, warning) in done.items()], findings)
        return [result for result, _ in done.values()]


def _warn(warnings: Sequence[tuple[str, str]], findings: Findings) -> None:
    """From each file's name and its warning, if any."""
    warned = defaultdict(list)
    for name, warning in warnings:
        if warning:
            warned[warning].append(name)
    for warning, names in warned.items():
        findings.warn(f"{warning} This concerns {counted(len(names), 'file')}: {first_few(names)}.")
