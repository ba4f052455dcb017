"""Find and read every word of a picture."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from evaluation.arrays import Bools, Floats
from evaluation.findings import Findings
from evaluation.formats.files import InputFile
from evaluation.formats.json_entries import names_of
from evaluation.formats.names import SampleIndex, require_distinct
from evaluation.limits import ON_WORDS
from evaluation.matching.json_words import DetectedImage, TrueImage, read_images
from evaluation.matching.matcher import MeasuredMatches, Strategy, match
from evaluation.matching.spotting import Spotting, SpottingTruth, rate_metrics, rates
from evaluation.matching.words import ListedWords, Words, checked_words
from evaluation.protocol import Metric, Part, Ranking, ReadsAhead
from evaluation.protocols.oov.subsets import SubsetOptions, balanced, classify, members, reclassify, subset_sizes
from evaluation.tallies import Totals

SUBMISSION_HELP = """\
Upload a JSON file, bare or zipped, with one entry for each image:

```json
[
  {"image_id": "17", "text": [
    {"transcription": "PARK", "confidence": 0.9,
     "vertices": [[10, 10], [90, 10], [90, 30], [10, 30]]}
  ]},
  {"image_id": "18", "text": []}
]
```

- `image_id` is the image's file name without its extension. An image that you leave out has no detections.
- `vertices` are 3 or more points in pixels, in order around the word.
- `transcription` must equal the true word, letter case included.
- `confidence` is optional. Where detections compete for a word, the higher one goes first.
"""

TRUTH_HELP = """\
A JSON list with one entry for each image:

```json
[
  {"image_id": "17", "image_name": "17.jpg", "image_width": 640, "image_height": 480, "text": [
    {"transcription": "PARK", "oov": false,
     "vertices": [[10, 10], [90, 10], [90, 30], [10, 30]]}
  ]}
]
```

The image's name and size are optional. A word is don't-care if it has `"legible": false`, is empty or `###`, or has a
character outside the alphabet. Each other word needs `oov`, unless you give a vocabulary.
"""

# The name of each image, and their words.
NamedWords = tuple[list[str], ListedWords]


class EndToEndOptions(SubsetOptions, frozen=True):
    matching: Annotated[
        Strategy,
        Meta(
            title="Matching",
            description=(
                "With text-first, only a detection that reads a word rightly can claim it. With geometry-first, "
                "the most confident detection on a word claims it, whatever its text."
            ),
        ),
    ] = "text-first"


class EndToEndTruth(SpottingTruth, kw_only=True):
    oov: Bools
    # Each image's file name, or "" where it is unknown.
    image_names: list[str]


class EndToEnd(Spotting[EndToEndOptions, EndToEndTruth], ReadsAhead[EndToEndTruth, Words]):
    title = "Out-of-Vocabulary: end-to-end recognition"
    version = 2
    submission_help = SUBMISSION_HELP
    truth_help = TRUTH_HELP
    options_type = EndToEndOptions
    truth_type = EndToEndTruth
    content_limits = (*ON_WORDS, "total_points", "total_overlaps")
    explanation = "evaluation.protocols.oov.explanation:EndToEndExplanation"
    parts = (Part("Detections", (".json",)),)
    metrics = (
        Metric("balanced_hmean", "H-mean", "Balanced"),
        *rate_metrics("all_", "All"),
        *rate_metrics("oov_", "OOV"),
        *rate_metrics("iv_", "IV"),
    )
    rankings = (Ranking("balanced_hmean", "Balanced"), Ranking("oov_hmean", "OOV only"))

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> EndToEndTruth:
        images, listed, (legible, flags) = read_images(files, TrueImage, ("legible", "oov"), self.limits, findings)
        names = names_of([image.image_id for image in images])
        require_distinct(names, listed.image_place, findings)
        dont_care, oov = classify(
            listed.texts, legible, flags, listed.word_place, self.options, findings, self.option_encodings
        )
        return EndToEndTruth(
            samples=names,
            words=checked_words(listed, np.arange(len(names)), len(names), self.limits, findings),
            dont_care=dont_care,
            oov=oov,
            image_names=[image.image_name or "" for image in images],
            image_sizes=np.array([(image.image_width or 0, image.image_height or 0) for image in images], np.int64),
        )

    def read_submission(self, files: Sequence[InputFile], truth: EndToEndTruth | None, findings: Findings) -> Words:
        return self.finish_reading(self.read_ahead(files, findings), truth, findings)

    def read_ahead(self, files: Sequence[InputFile], findings: Findings) -> NamedWords:
        images, listed, [confidences] = read_images(files, DetectedImage, ("confidence",), self.limits, findings)
        return names_of([image.image_id for image in images]), replace(listed, confidences=np.array(confidences))

    def finish_reading(self, ahead: NamedWords, truth: EndToEndTruth | None, findings: Findings) -> Words:
        names, listed = ahead
        if truth is None:
            require_distinct(names, listed.image_place, findings)
            return checked_words(listed, np.arange(len(names)), len(names), self.limits, findings)
        index = SampleIndex(truth.samples, truth.dropped_samples)
        found = index.locate(names, listed.image_place, findings)
        index.warn_of_missing(found, "count as having no detections", findings)
        return checked_words(listed, found, len(truth.samples), self.limits, findings)

    def match(self, truth: EndToEndTruth, answers: Words) -> MeasuredMatches:
        return match(truth.words, truth.dont_care, answers, self.options.matching, np.equal)

    def subsets(self, truth: EndToEndTruth) -> dict[str, Bools]:
        subsets = {"all": ~truth.dont_care, **members(truth.dont_care, truth.oov)}
        return {f"{subset}_": chosen for subset, chosen in subsets.items()}

    def compute(self, totals: Totals) -> dict[str, Floats]:
        values = rates(totals, "all_") | rates(totals, "oov_") | rates(totals, "iv_")
        return values | {"balanced_hmean": balanced(totals, values["oov_hmean"], values["iv_hmean"])}

    def replace_text(self, truth: EndToEndTruth, row: int, value: str) -> None:
        truth.words.texts[row] = value
        reclassify(value, row, truth.dont_care, truth.oov, self.options, self.option_encodings)

    def summarize(self, truth: EndToEndTruth) -> dict[str, int | str]:
        return super().summarize(truth) | subset_sizes(truth.dont_care, truth.oov)
