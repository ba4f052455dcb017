"""The base of protocols that take a value for each sample: in a table, in JSON, as lines, or as a file each."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from math import isfinite
from pathlib import PurePosixPath
from typing import Any, ClassVar, Generic, TypeVar, cast

import msgspec
import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import Findings, counted, first_few, quoted
from evaluation.formats import printed
from evaluation.formats.file_kinds import is_note_name
from evaluation.formats.files import InputFile
from evaluation.formats.json_entries import names_of
from evaluation.formats.names import AMBIGUOUS, UNKNOWN, SampleIndex
from evaluation.formats.per_image import bare_name
from evaluation.formats.rows import report_long_texts
from evaluation.formats.table import SUFFIXES, shown
from evaluation.formats.table_pairs import PairFormat, Pairs
from evaluation.formats.text import cleaned
from evaluation.limits import ON_TABLES
from evaluation.protocol import OptionsT, Part, Protocol, ScoredT, Truth, TruthT

ValueT = TypeVar("ValueT")
# Before three digits, a comma may mark thousands.
DECIMAL_COMMA = re.compile(r"-?\d+,(?!\d{3}$)\d+")
# A sample's name, its place in the file, and its value to parse. A fourth item is for `make_truth`.
FileSample = tuple[str, str, Any] | tuple[str, str, Any, Any]
# The key in `Pairs.extras` of those fourth items, with None where there is none.
FROM_FILE = "from file"


class ValueTruth(Truth, Generic[ValueT], kw_only=True):
    """`layout` tells the organizer how the files were understood."""

    values: list[ValueT]
    layout: str = ""


class ValueProtocol(Protocol[OptionsT, TruthT, list[ValueT], ScoredT]):
    """A subclass declares `value_format` and `value_type`, and writes `score` and `compute`."""

    value_format: ClassVar[PairFormat]
    # Any type that msgspec converts to.
    value_type: ClassVar[Any] = str
    # The answer for a sample that is left out, and the end of the warning "No answer for ... They ...".
    missing_value: ClassVar[Any] = ""
    missing_answers: ClassVar[str] = "score as wrong"
    # The types of file that are named after their sample, and go to `read_file`.
    file_suffixes: ClassVar[tuple[str, ...]] = ()
    truth_type: ClassVar[type[Truth]] = ValueTruth[str]
    parts: ClassVar[tuple[Part, ...]] = (Part("Answers", SUFFIXES),)
    content_limits: ClassVar[tuple[str, ...]] = (*ON_TABLES, "total_characters")

    def __init_subclass__(cls, **keywords: Any) -> None:
        """Derives `truth_type` and `parts`, unless the subclass gives its own."""
        super().__init_subclass__(**keywords)
        declared = vars(cls)
        if "truth_type" not in declared and "value_type" in declared:
            cls.truth_type = cast(Any, ValueTruth)[cls.value_type]
        if "parts" not in declared and "file_suffixes" in declared:
            cls.parts = (Part("Answers", tuple(dict.fromkeys((*SUFFIXES, *cls.file_suffixes)))),)

    def parse(self, given: Any) -> ValueT:
        """A value of truth or an answer, from its text or JSON. A ValueError says what was expected instead."""
        with suppress(msgspec.ValidationError):
            value = msgspec.convert(given, self.value_type, strict=False)
            items = value if isinstance(value, list) else [value]
            if all(isfinite(item) for item in items if isinstance(item, float)):
                return cast(ValueT, value)
        if isinstance(given, str) and DECIMAL_COMMA.fullmatch(given):
            return self.parse(given.replace(",", "."))
        raise ValueError(f"expected {self.value_format.expected}")

    def format_for(self, truth: TruthT | None) -> PairFormat:
        """For headings that depend on the options, or on the truth once it is read."""
        return self.value_format

    def read_file(self, file: InputFile, name: str, findings: Findings) -> Iterable[FileSample]:
        """The samples in a file that is named after `name`."""
        return [(name, "", cleaned(file.text()))]

    def make_truth(self, pairs: Pairs, findings: Findings) -> TruthT:
        """From parsed values, sorted by name. Override it for a `truth_type` with other fields."""
        return cast(TruthT, ValueTruth(samples=pairs.names, values=pairs.values, layout=pairs.layout))

    def check_answers(self, pairs: Pairs, findings: Findings) -> None:
        """Further limits and warnings, once every answer is parsed. The names are not matched to samples yet."""

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> TruthT:
        pair_format = replace(self.format_for(None), list_headings=())
        pairs = self._read(files, pair_format, None, findings, as_truth=True)
        return self.make_truth(self._parsed(pairs, findings).sorted(findings), findings)

    def read_submission(self, files: Sequence[InputFile], truth: TruthT | None, findings: Findings) -> list[ValueT]:
        index = SampleIndex(truth.samples, truth.dropped_samples) if truth else None
        pair_format = self.format_for(truth)
        pairs = self._read(files, pair_format, index, findings, as_truth=False)
        return self._answers(pairs, pair_format, index, findings)

    def _answers(
        self, pairs: Pairs, pair_format: PairFormat, index: SampleIndex | None, findings: Findings
    ) -> list[ValueT]:
        if pair_format.blanks:
            printed.report_if_all_printed(pairs.values, pairs.place, findings)
        pairs = self._parsed(pairs, findings)
        if not findings.problem_count:
            self.check_answers(pairs, findings)
        return pairs.answers(index, findings, self.missing_value, self.missing_answers)

    def summarize(self, truth: TruthT) -> dict[str, int | str]:
        return super().summarize(truth) | ({"Read as": truth.layout} if isinstance(truth, ValueTruth) else {})

    def labels(self, truth: TruthT) -> Sequence[str] | None:
        return list(map(_as_text, truth.values)) if isinstance(truth, ValueTruth) else None

    def _parsed(self, pairs: Pairs, findings: Findings) -> Pairs:
        if "transcription_characters" in self.content_limits:
            report_long_texts(pairs.values, pairs.place, self.limits, findings)
        # Plain text needs no parsing.
        if self.value_type is str and type(self).parse is ValueProtocol.parse and not self.value_format.nested:
            return pairs
        for row, given in enumerate(pairs.values):
            try:
                pairs.values[row] = self.parse(given)
            except ValueError as error:
                found = shown(given) if isinstance(given, str) else quoted(_as_text(given))
                findings.problem(*pairs.place(row), f"found {found}; {error}")
        return pairs

    def _read(
        self,
        files: Sequence[InputFile],
        pair_format: PairFormat,
        index: SampleIndex | None,
        findings: Findings,
        *,
        as_truth: bool,
    ) -> Pairs:
        own = [file for file in files if file.suffix in self.file_suffixes and not is_note_name(file.stem)]
        tables = [file for file in files if file.suffix in SUFFIXES]
        # A lone `results.txt` lists the samples, and a lone `about.md` beside a table is a note.
        may_list_samples = tables or (pair_format.lines and own and own[0].suffix == ".md")
        if len(own) == 1 and may_list_samples and not _is_named_after_sample(own[0], index):
            own = []
        names = {file.name for file in own or tables or files}
        if skipped := [file.name for file in files if file.name not in names]:
            findings.warn(f"Skipped {counted(len(skipped), 'file')} taken for notes: {first_few(skipped)}.")
        if not own:
            return pair_format.read(tables or files, index, findings, as_truth=as_truth)
        pairs = Pairs(layout="files named after their samples")
        for file, name in zip(own, _sample_names(own, index), strict=True):
            samples = list(self.read_file(file, name, findings))
            characters = sum(len(sample[2]) for sample in samples if isinstance(sample[2], str))
            findings.add_to_total("total_characters", characters, file.name)
            pairs.add_values(file.name, [sample[:3] for sample in samples])
            pairs.extras.setdefault(FROM_FILE, []).extend(sample[3] if len(sample) > 3 else None for sample in samples)
        if not pairs.names:
            findings.refuse_if_any()
            findings.refuse(own[0].name, "", f"names no sample; expected {pair_format.expected}")
        return pairs


def clusters_of(ids: Sequence[Any]) -> Ints | None:
    """`Truth.clusters` from each sample's page or document. A sample with none stands alone."""
    distinct = [key for key in dict.fromkeys(ids) if key not in (None, "")]
    numbers: dict[str, int] = {}
    by_id = {None: -1, "": -1}
    for key, name in zip(distinct, names_of(distinct), strict=True):
        by_id[key] = numbers.setdefault(name, len(numbers))
    clusters = np.fromiter(map(by_id.__getitem__, ids), np.int64, len(ids))
    alone = clusters < 0
    clusters[alone] = len(numbers) + np.arange(alone.sum())
    return clusters if numbers else None


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value, order="sorted").decode()


def _is_named_after_sample(file: InputFile, index: SampleIndex | None) -> bool:
    """With no samples to look among, only a name such as `a.gt.txt` or `a.pred.txt` tells."""
    return bool(index.find([bare_name(file)])[0] != UNKNOWN) if index else file.stem.lower().endswith((".gt", ".pred"))


def _sample_names(files: Sequence[InputFile], index: SampleIndex | None) -> list[str]:
    """With their folders only where files or samples share a name."""
    names = [cleaned(bare_name(file)) for file in files]
    uses = Counter(names)
    ambiguous = index.find(names) == AMBIGUOUS if index else np.zeros(len(names), dtype=bool)
    return [
        str(PurePosixPath(file.name).parent / name) if uses[name] > 1 or is_ambiguous else name
        for file, name, is_ambiguous in zip(files, names, ambiguous, strict=True)
    ]
