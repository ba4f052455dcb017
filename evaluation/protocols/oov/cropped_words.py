"""Read words that are already cut out of their pictures."""

from collections.abc import Sequence

import numpy as np

from evaluation.arrays import Bools, Floats, Ints, ratio
from evaluation.bases.values import ValueProtocol, clusters_of
from evaluation.findings import Findings
from evaluation.formats.files import InputFile
from evaluation.formats.rows import report_long_texts
from evaluation.formats.table import TEXT_SUFFIXES
from evaluation.protocol import Metric, Part, Ranking, Scored, Truth
from evaluation.protocols.oov.cropped_files import WORDS
from evaluation.protocols.oov.subsets import SUBSETS, SubsetOptions, balanced, classify, members, subset_sizes
from evaluation.tallies import Tallies, Totals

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


class CroppedTruth(Truth, kw_only=True):
    texts: list[str]
    dont_care: Bools
    oov: Bools


class CroppedScored(Scored):
    """Each sample's answer ("" where none was given), and its edit distance from the truth."""

    answers: list[str]
    distances: Ints


class CroppedWords(ValueProtocol[SubsetOptions, CroppedTruth, str, CroppedScored]):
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

    def score(self, truth: CroppedTruth, answers: list[str]) -> CroppedScored:
        from rapidfuzz.distance import Levenshtein
        from rapidfuzz.process import cpdist

        distances = np.asarray(cpdist(truth.texts, answers, scorer=Levenshtein.distance), dtype=np.int64)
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

    def summarize(self, truth: CroppedTruth) -> dict[str, int | str]:
        words, dont_care = len(truth.samples), int(truth.dont_care.sum())
        sizes = subset_sizes(truth.dont_care, truth.oov)
        return {"Words": words, "Scored words": words - dont_care, "Don't-care words": dont_care, **sizes}

    def labels(self, truth: CroppedTruth) -> Sequence[str]:
        return truth.texts
