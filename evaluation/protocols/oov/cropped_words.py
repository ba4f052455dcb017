"""Read words that are already cut out of their pictures."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from evaluation.arrays import Bools, Floats, Ints, ratio
from evaluation.bases.values import ValueProtocol, clusters_of
from evaluation.findings import Findings, counted, first_few
from evaluation.formats.files import InputFile
from evaluation.formats.json_entries import Identifier, JsonEntries, names_of
from evaluation.formats.names import SampleIndex
from evaluation.formats.rows import report_long_texts, report_rows
from evaluation.formats.table import NAME_HEADINGS, TEXT_SUFFIXES, shown, whole_number_plain
from evaluation.formats.table_pairs import PairFormat, Pairs
from evaluation.formats.text import all_cleaned
from evaluation.labels.labelling import LABEL_HEADINGS
from evaluation.matching.json_words import Flag, Transcription
from evaluation.protocol import Metric, Part, Ranking, ReadsAhead, Scored, Truth
from evaluation.protocols.oov.subsets import (
    SUBSETS,
    SubsetOptions,
    balanced,
    classify,
    members,
    reclassify,
    subset_sizes,
)
from evaluation.tallies import Tallies, Totals

CAUSES = {"text": "this looks like a file for the end-to-end task"}
FLAGS = ("legible", "oov")
FLAG_CELLS = {"true": 1, "1": 1, "false": 0, "0": 0, "": None}
# RapidFuzz goes over the words several times, which is twice as fast while they stay in the processor's cache.
WORDS_A_BLOCK = 1024

SUBMISSION_HELP = """\
Upload a JSON file, bare or zipped, with one entry for each cropped word:

```json
[
  {"text_id": "4711", "transcription": "PARK"},
  {"text_id": "4712", "transcription": "Taronga"}
]
```

- `text_id` is the crop's file name without its extension.
- `transcription` must equal the true word, letter case included. A word that you leave out is read as empty.
- JSON Lines, an object such as `{"4711": "PARK"}`, and a CSV or `.xlsx` table with these two columns will do as well.
"""

TRUTH_HELP = """\
A JSON list with one entry for each cropped word:

```json
[{"text_id": "4711", "transcription": "PARK", "oov": false, "image_id": "17"}]
```

`image_id` is optional, and keeps the words of one picture together. A word is don't-care if it has `"legible": false`,
is empty or `###`, or has a character outside the alphabet. Each other word needs `oov`, unless you give a vocabulary.
A CSV or `.xlsx` table with these keys as its headings will do as well.
"""


class WordAnswer(Struct, gc=False):
    text_id: Identifier
    transcription: Transcription


class TrueWord(WordAnswer, gc=False):
    oov: Flag = None
    legible: Flag = None
    image_id: Annotated[str | int | float | None, Meta(description="an id, as text or a number")] = None


class WordsFormat(PairFormat):
    """In truth, the extra columns of `FLAGS` hold 1, 0 or None."""

    def read(
        self, files: Sequence[InputFile], index: SampleIndex | None, findings: Findings, *, as_truth: bool = False
    ) -> Pairs:
        if in_json := [file for file in files if file.suffix == ".json"]:
            if tables := [file.name for file in files if file.suffix != ".json"]:
                findings.warn(f"Skipped {counted(len(tables), 'file')} beside the JSON: {first_few(tables)}.")
            return _read_json(in_json, findings, as_truth=as_truth)
        pairs = super().read(files, index, findings, as_truth=as_truth)
        if as_truth:
            pairs.extras |= {heading: _flags(pairs, heading, findings) for heading in FLAGS}
            pairs.extras["image_id"] = list(map(whole_number_plain, pairs.extras["image_id"]))
        elif pairs.names and not any(pairs.values):
            findings.problem(pairs.files[0], "", f"has no transcription in any row; expected {self.expected}")
        return pairs


WORDS = WordsFormat(
    name_headings=("text_id", *NAME_HEADINGS),
    value_headings=("transcription", "text", "word", *LABEL_HEADINGS),
    expected="a text_id and a transcription",
    blanks=True,
    extra_headings=(*FLAGS, "image_id", "confidence", "score"),
)


def _read_json(files: Sequence[InputFile], findings: Findings, *, as_truth: bool) -> Pairs:
    declared: type[Any] = TrueWord if as_truth else WordAnswer
    entries = JsonEntries(declared, findings, CAUSES, keyed_as=("text_id", "transcription"))
    pairs = Pairs(extras={key: [] for key in (*FLAGS, "image_id") if as_truth})
    # The entries know their places, so no file and line is kept for each word.
    pairs.place = entries.place  # type: ignore[method-assign]
    for words in entries.batches(files):
        texts = [word.transcription for word in words]
        findings.add_to_total("total_characters", sum(map(len, texts)), entries.place(len(pairs.names))[0])
        pairs.names += names_of([word.text_id for word in words])
        pairs.values += all_cleaned(texts)
        if as_truth:
            pairs.extras["legible"] += [word.legible for word in words]
            pairs.extras["oov"] += [word.oov for word in words]
            pairs.extras["image_id"] += [word.image_id for word in words]
    return pairs


def _flags(pairs: Pairs, heading: str, findings: Findings) -> list[int | None]:
    cells = [whole_number_plain(cell).lower() for cell in pairs.extras[heading]]
    wrong = np.flatnonzero([cell not in FLAG_CELLS for cell in cells])
    report_rows(wrong, pairs.place, lambda row: f"{heading} is {shown(cells[row])}; expected true or false", findings)
    return [FLAG_CELLS.get(cell, 0) for cell in cells]


class CroppedTruth(Truth, kw_only=True):
    texts: list[str]
    dont_care: Bools
    oov: Bools


class CroppedScored(Scored):
    """Each sample's answer ("" where none was given), and its edit distance from the truth."""

    answers: list[str]
    distances: Ints


class CroppedWords(ValueProtocol[SubsetOptions, CroppedTruth, str, CroppedScored], ReadsAhead[CroppedTruth, list[str]]):
    title = "Out-of-Vocabulary: cropped word recognition"
    version = 2
    submission_help = SUBMISSION_HELP
    truth_help = TRUTH_HELP
    options_type = SubsetOptions
    value_format = WORDS
    missing_answers = "are read as empty"
    truth_type = CroppedTruth
    content_limits = ("transcription_characters", *ValueProtocol.content_limits)
    scored_type = CroppedScored
    explanation = "evaluation.protocols.oov.explanation:CroppedExplanation"
    parts = (Part("Transcriptions", (".json", *TEXT_SUFFIXES, ".xlsx")),)
    metrics = (
        Metric("balanced_crw", "CRW", "Balanced", decimals=2),
        Metric("oov_crw", "CRW", "OOV", decimals=2),
        Metric("oov_ed", "ED", "OOV", decimals=0, higher_is_better=False),
        Metric("iv_crw", "CRW", "IV", decimals=2),
        Metric("iv_ed", "ED", "IV", decimals=0, higher_is_better=False),
    )
    rankings = (Ranking("balanced_crw", "Balanced"), Ranking("oov_crw", "OOV only"))

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> CroppedTruth:
        """In the file's order, which stored results follow."""
        words = WORDS.read(files, None, findings, as_truth=True)
        words.locate(None, findings)
        texts, legible, flags = words.values, words.extras["legible"], words.extras["oov"]
        report_long_texts(texts, words.place, self.limits, findings)
        dont_care, oov = classify(texts, legible, flags, words.place, self.options, findings, self.option_encodings)
        clusters = clusters_of(words.extras["image_id"])
        return CroppedTruth(samples=words.names, clusters=clusters, texts=texts, dont_care=dont_care, oov=oov)

    def read_ahead(self, files: Sequence[InputFile], findings: Findings) -> Pairs | None:
        # A table's header is told from its rows by the names of the samples.
        return _read_json(files, findings, as_truth=False) if all(file.suffix == ".json" for file in files) else None

    def finish_reading(self, ahead: Pairs, truth: CroppedTruth | None, findings: Findings) -> list[str]:
        index = SampleIndex(truth.samples, truth.dropped_samples) if truth else None
        return self._answers(ahead, WORDS, index, findings)

    def score(self, truth: CroppedTruth, answers: list[str]) -> CroppedScored:
        from rapidfuzz.distance import Levenshtein
        from rapidfuzz.process import cpdist

        distances = np.empty(len(answers), np.int64)
        for start in range(0, len(answers), WORDS_A_BLOCK):
            rows = slice(start, start + WORDS_A_BLOCK)
            distances[rows] = cpdist(truth.texts[rows], answers[rows], scorer=Levenshtein.distance)
        columns = {}
        for subset, chosen in members(truth.dont_care, truth.oov).items():
            words = chosen.astype(np.float64)
            columns[f"{subset}_words"] = words
            columns[f"{subset}_correct"] = words * (distances == 0)
            columns[f"{subset}_ed"] = words * distances
        return CroppedScored(Tallies(columns), answers, distances)

    def compute(self, totals: Totals) -> dict[str, Floats]:
        values = {}
        for subset in SUBSETS:
            values[f"{subset}_crw"] = ratio(100 * totals[f"{subset}_correct"], totals[f"{subset}_words"])
            values[f"{subset}_ed"] = totals[f"{subset}_ed"]
        return values | {"balanced_crw": balanced(totals, values["oov_crw"], values["iv_crw"])}

    def correct(self, truth: CroppedTruth, sample: int, word: int, value: str) -> None:
        truth.texts[sample] = value
        reclassify(value, sample, truth.dont_care, truth.oov, self.options, self.option_encodings)

    def summarize(self, truth: CroppedTruth) -> dict[str, int | str]:
        words, dont_care = len(truth.samples), int(truth.dont_care.sum())
        sizes = subset_sizes(truth.dont_care, truth.oov)
        return {"Words": words, "Scored words": words - dont_care, "Don't-care words": dont_care, **sizes}

    def labels(self, truth: CroppedTruth) -> Sequence[str]:
        return truth.texts
